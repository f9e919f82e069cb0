//! Runs a command, and watches it and all that it starts as one.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use procfs::process::Process;
use sealmark_confine::Supervisor;
use sealmark_formats::terminal::say;
use tracing::debug;

use crate::TICK;
use crate::proc_status::{ProcStatus, Usage};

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

    let mut tree = Tree { limits, started: Instant::now(), idle: HashMap::new(), was_over: false };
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
    /// For each process, nothing but the most file pages that it has been seen with.
    idle: HashMap<i32, Usage>,
    /// The sum of the processes' memory was past the limit at the last sample.
    was_over: bool,
}

impl Tree<'_> {
    /// The limit that the processes have passed, in words.
    fn overrun(&mut self, pids: &[i32]) -> Option<String> {
        let mut usages = HashMap::new();
        for &pid in pids {
            if let Ok(Some(usage)) = ProcStatus::open(pid).and_then(|status| status.read()) {
                usages.insert(pid, usage);
            }
        }

        let threads: u64 = usages.values().map(|usage| usage.threads).sum();
        if threads > self.limits.threads {
            return Some(format!("had {threads} processes and threads, past its limit of {}", self.limits.threads));
        }
        let memory_mb = self.limits.memory_mb;
        if let Some(used) = self.excess_memory(&usages, memory_mb * MIB) {
            return Some(format!("used {} MiB of memory, past its limit of {memory_mb} MiB", used.div_ceil(MIB)));
        }
        let passed = self.limits.deadline.filter(|&deadline| self.started.elapsed() > deadline)?;
        Some(format!("timed out at its deadline of {} s", passed.as_secs_f64()))
    }

    /// The memory in use, if that is past `limit`.
    fn excess_memory(&mut self, usages: &HashMap<i32, Usage>, limit: u64) -> Option<u64> {
        self.idle.retain(|pid, _| usages.contains_key(pid));
        let mut largest = 0;
        for (&pid, usage) in usages {
            let idle = self.idle.entry(pid).or_default();
            largest = largest.max(usage.sample_beyond(idle));
        }
        if largest > limit {
            return Some(largest);
        }

        // A fork shares its parent's pages, so the plain sum only says when the true one is worth asking for.
        let mut total: u64 = usages.values().map(|usage| usage.held).sum();
        if total > limit {
            total = usages.iter().map(|(&pid, usage)| fair_share(pid).unwrap_or(usage.held)).sum();
        }
        // Between `vfork` and exec, one memory shows in two processes. So one sample is not enough.
        let is_over = total > limit;
        let over_twice = is_over && self.was_over;
        self.was_over = is_over;
        over_twice.then_some(total)
    }
}

/// What a process holds, with each page that it shares divided among its holders. Slow, as the kernel walks its pages.
fn fair_share(pid: i32) -> Option<u64> {
    let rollup = Process::new(pid).ok()?.smaps_rollup().ok()?;
    let sizes = &rollup.memory_map_rollup.iter().next()?.extension.map;
    Some(sizes.get("Pss_Anon")? + sizes.get("Pss_Shmem")? + sizes.get("SwapPss")?)
}
