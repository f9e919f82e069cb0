//! Compares what a process uses with its limits. No other crate does.
//!
//! Memory, threads and disk can be passed at any moment, so `sealmark-watchdog` samples them from a process of its
//! own and ends the offender. A [`Client`] drives it, and gives a [`WatchedProcess`] for each process. The comparison
//! itself is in `meter.rs`. Time is counted call by call, so whoever makes the call holds a [`Stopwatch`].
//! Either can cover a whole process group. [`InputWait`] tells when a program is waiting for input.
//! Only `measure` differs by system.

#![forbid(unsafe_code)]

mod cli;
mod client;
mod disk;
mod group;
mod input_wait;
mod joint_memory;
mod measure;
mod meter;
mod overrun;
mod pidfd;
mod protocol;
mod queueing;
mod serve;
mod stopwatch;
mod tree;
mod usage;
mod watched;

pub use cli::main;
pub use client::{Client, Error, Ticket};
pub use disk::{Disk, Strays};
pub use group::has_living_followers;
pub use input_wait::{InputWait, Waiting};
/// The released name of [`ProcStatus`].
pub use measure::ProcStatus as Gauge;
#[cfg(target_os = "linux")]
pub use measure::cpu_clock;
pub use measure::{ProcStatus, cpu_time, has_true_peaks};
pub use meter::Watch;
pub use overrun::Overrun;
pub use queueing::waited_for_cpu;
pub use stopwatch::{Expiry, Stopwatch, TimeLimit};
pub use usage::Usage;
pub use watched::{Allowance, ProcessState, WatchedProcess};

/// The time between samples.
const TICK: std::time::Duration = std::time::Duration::from_millis(5);
