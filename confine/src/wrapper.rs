//! The exit status of a wrapper: a program that runs a command and passes on that command's status.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// The exit status for a failure of the wrapper itself, as opposed to one of its command.
pub const OWN_FAILURE: u8 = 125;

/// The `main` of a wrapper. `run` returns the command's status. Any error, usage included, gives [`OWN_FAILURE`].
pub fn wrapper_main<A: Parser, E: Display>(run: impl FnOnce(A) -> Result<u8, E>) -> ExitCode {
    let args = match A::try_parse() {
        Ok(args) => args,
        Err(usage) => {
            let _ = usage.print();
            // `--help` and `--version` arrive here too, and they alone print to stdout.
            return if usage.use_stderr() { ExitCode::from(OWN_FAILURE) } else { ExitCode::SUCCESS };
        }
    };
    match run(args) {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            let _ = writeln!(io::stderr(), "{}: {error}", A::command().get_name());
            ExitCode::from(OWN_FAILURE)
        }
    }
}
