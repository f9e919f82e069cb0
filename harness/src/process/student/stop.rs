//! Why the student side was stopped, or ended by itself, in words for the student.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::sys::signal::Signal;
use sealmark_formats::blame::Event;
use sealmark_watchdog::{Expiry, Overrun};

use crate::context::limits::{self, show_bytes, show_time};

/// How the message starts when a call has used up its CPU time.
pub const TOOK_TOO_LONG: &str = "took more than";

/// The student side is gone, so no later call of its unit can run.
#[derive(Clone, Debug)]
pub struct Stop {
    pub event: Event,
    pub message: String,
}

/// The CPU time that the student's code has for one piece of work.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub cpu_seconds: f64,
    /// The file whose top level is running, if that is the work.
    pub loading: Option<&'a str>,
}

impl Budget<'_> {
    pub fn seconds(cpu_seconds: f64) -> Self {
        Self { cpu_seconds, loading: None }
    }
}

impl Stop {
    pub fn timeout(expiry: Expiry, budget: Budget<'_>) -> Self {
        let limit = limits::student_time(budget.cpu_seconds);
        let what = match expiry {
            Expiry::Cpu => format!("{TOOK_TOO_LONG} {} of CPU time", show_time(limit.cpu)),
            Expiry::Wall => format!("was still waiting or sleeping after {}", show_time(limit.wall)),
        };
        let message = match budget.loading {
            Some(path) => format!("loading {path} {what}"),
            None => what,
        };
        Self { event: Event::Timeout, message }
    }

    pub fn too_much_output(limit: u64) -> Self {
        Self { event: Event::TooMuchOutput, message: format!("printed more than {} MiB", limit / limits::MIB) }
    }

    /// `memory_limit` says what the limit is, and where it came from.
    pub fn overrun(overrun: Overrun, memory_limit: &str) -> Self {
        let (event, message) = match overrun {
            Overrun::Memory { used } => (Event::OutOfMemory, format!("used {}, and {memory_limit}", show_bytes(used))),
            Overrun::Threads { count } => {
                (Event::TooManyThreads, format!("had {count} threads, and the limit is {}", limits::THREADS))
            }
            Overrun::Processes { count } => {
                (Event::TooManyThreads, format!("had {count} other processes at once, which is past the limit"))
            }
            Overrun::DiskBytes { .. } => {
                (Event::TooMuchDisk, format!("wrote more than {} to disk", show_bytes(limits::DISK_BYTES)))
            }
            Overrun::DiskFiles { .. } => {
                (Event::TooMuchDisk, format!("made more than {} files and folders", limits::DISK_FILES))
            }
        };
        Self { event, message }
    }

    pub fn garbled(how: &str) -> Self {
        Self { event: Event::Garbled, message: format!("the program interfered with the grader: {how}") }
    }

    /// The process ended by itself, or by a signal that sealmark did not send.
    pub fn death(status: ExitStatus) -> Self {
        let Some(number) = status.signal() else {
            let code = status.code().unwrap_or_default();
            let message = format!("the program ended its process (status {code}) instead of finishing");
            return Self { event: Event::ProcessExited, message };
        };
        let name = Signal::try_from(number).map_or_else(|_| format!("signal {number}"), |signal| signal.to_string());
        Self { event: Event::Signalled, message: format!("the program was ended by {name}") }
    }
}
