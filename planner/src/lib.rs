//! Turns a test bundle and a class's submissions into unit plans.

#![forbid(unsafe_code)]

mod args;
mod bundle;
pub mod intake;
mod memory;
pub mod python;
pub mod solution;
mod spec;
mod stage;
mod suite_files;
pub mod table;
pub mod text;

use std::io::ErrorKind;
use std::process::ExitCode;

pub use args::{Args, BundleArgs};
use clap::Parser;
// These moved to `sealmark-formats`, and keep their released paths.
pub use sealmark_formats::{plan, prepare, stage_exe as sibling};

/// The entry point of `sealmark-planner`.
pub fn main() -> ExitCode {
    match stage::run(stage::Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(stage::Error::Write(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(stage::Error::Prepare(bundle::prepared::Error::Refused)) => ExitCode::from(2),
        Err(error) => {
            stage::say(&format!("sealmark-planner: {error}"));
            ExitCode::from(2)
        }
    }
}
