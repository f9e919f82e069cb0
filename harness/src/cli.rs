//! The entry point of `sealmark-harness`.

use std::process::ExitCode;

use clap::Parser;

use crate::context::shutdown;
use crate::error::Error;
use crate::options::Options;
use crate::{prepare, run};

/// The entry point of `sealmark-harness`.
pub fn main() -> ExitCode {
    sealmark_formats::log::init();
    match execute(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => shutdown::fail(&error),
    }
}

fn execute(options: &Options) -> Result<(), Error> {
    shutdown::on_signals()?;
    sealmark_formats::portable::follow_leader(|| shutdown::now(shutdown::FAILURE));
    if options.prepare { prepare::run(options) } else { run::run(options) }
}
