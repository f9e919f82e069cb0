//! The command line of `sealmark-watchdog`.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, value_parser};

use crate::{serve, tree};

/// Runs a command, and ends it and all that it started when together they pass a limit.
#[derive(Parser)]
#[command(
    name = "sealmark-watchdog",
    version,
    after_help = r#"The exit status is the command's, or 128 plus the signal that ended it: 137 after an overrun. It is 125 if the command could not be started.

With no command, it watches the processes that JSON lines on stdin name, and ends them when stdin closes:
  {"watch": {"ticket": 1, "limits": {"pid": 4242, "memory_bytes": 67108864, "threads": 64}}}
  {"ask": {"ticket": 1}}
  {"release": {"ticket": 1}}
With "processes": N among the limits, they cover the process group that the pid leads, which may hold N others.
It writes "overrun", "answer" and "peak" lines to stdout."#
)]
struct Args {
    /// The most anonymous, shared and swapped memory, in MiB
    #[arg(long, value_name = "N", requires = "command", value_parser = value_parser!(u64).range(1..=1 << 30))]
    memory_mb: Option<u64>,
    /// The most processes and threads
    #[arg(long, value_name = "N", requires = "command", default_value_t = 2048)]
    threads: u64,
    /// The most time by the clock
    #[arg(long, value_name = "SECONDS", requires = "command", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The program and its arguments
    #[arg(trailing_var_arg = true, requires = "memory_mb", value_name = "CMD")]
    command: Vec<OsString>,
}

/// The entry point of `sealmark-watchdog`.
pub fn main() -> ExitCode {
    sealmark_formats::log::init();
    sealmark_confine::wrapper_main(|Args { memory_mb, threads, timeout, command }| match memory_mb {
        Some(memory_mb) => tree::run(&command, &tree::TreeLimits { memory_mb, threads, deadline: timeout }),
        None => serve::serve().map(|()| 0),
    })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a number of seconds above zero")
}
