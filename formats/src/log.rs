//! The diagnostic log, which `SEALMARK_LOG=debug` turns on.

use std::{env, io};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::terminal::say;

/// The environment variable that holds the level.
pub const VARIABLE: &str = "SEALMARK_LOG";

/// Sends this process's `tracing` events to stderr, if [`VARIABLE`] asks for that. Each stage calls this first.
///
/// Only sealmark's own events are shown: a library's, such as the HTTP client's, could hold a token.
pub fn init() {
    let setting = env::var(VARIABLE).unwrap_or_default();
    if setting.is_empty() {
        return;
    }
    let Ok(level) = setting.parse::<LevelFilter>() else {
        say(format_args!("warning: {VARIABLE} is {setting:?}, which is not a level: use debug, or leave it unset"));
        return;
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let own_events = Targets::new().with_target("sealmark", level);
    let subscriber = tracing_subscriber::registry().with(lines).with(own_events);
    // A program that embeds a stage may have a subscriber already, which then gets the events.
    let _ = tracing::subscriber::set_global_default(subscriber);
}
