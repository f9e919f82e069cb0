//! Runs a command, and watches it and all that it starts as one.

use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use sealmark_confine::Supervisor;
use sealmark_formats::terminal::say;
use tracing::debug;

use crate::TICK;
use crate::joint_memory::{self, JointMemory};

const MIB: u64 = 1 << 20;

/// For the command and all that it starts, together.
#[derive(Debug)]
pub struct TreeLimits {
    pub memory_mb: u64,
    pub threads: u64,
    pub deadline: Option<Duration>,
}

/// Runs `words`, and returns its status as a shell gives it. Nothing that it started is left.
pub fn run(words: &[OsString], limits: &TreeLimits) -> io::Result<u8> {
    let program = &words[0];
    debug!(?program, ?limits, "starting the command");
    let mut supervisor = Supervisor::new()?;
    supervisor
        .spawn(Command::new(program).args(&words[1..]), Signal::SIGKILL)
        .map_err(|error| io::Error::other(format!("cannot run {}: {error}", program.display())))?;

    let mut tree = Tree { limits, started: Instant::now(), memory: JointMemory::default() };
    loop {
        if let Some(status) = supervisor.wait_briefly(TICK)? {
            debug!(status, "the command ended");
            return Ok(status);
        }
        if let Some(reason) = tree.overrun(&supervisor.processes()) {
            supervisor.kill_all();
            say(format_args!("sealmark-watchdog: ended the command, which {reason}"));
            return supervisor.wait();
        }
    }
}

struct Tree<'a> {
    limits: &'a TreeLimits,
    started: Instant,
    memory: JointMemory,
}

impl Tree<'_> {
    /// The limit that the processes have passed, in words.
    fn overrun(&mut self, pids: &[i32]) -> Option<String> {
        let usages = joint_memory::usages(pids);
        let threads: u64 = usages.values().map(|usage| usage.threads).sum();
        if threads > self.limits.threads {
            return Some(format!("had {threads} processes and threads, past its limit of {}", self.limits.threads));
        }
        let memory_mb = self.limits.memory_mb;
        if let Some(used) = self.memory.excess(&usages, memory_mb * MIB) {
            return Some(format!("used {} MiB of memory, past its limit of {memory_mb} MiB", used.div_ceil(MIB)));
        }
        let passed = self.limits.deadline.filter(|&deadline| self.started.elapsed() > deadline)?;
        Some(format!("timed out at its deadline of {} s", passed.as_secs_f64()))
    }
}
