//! Measures how long a process is held up because no core is free.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::group;
use crate::measure::detail::{children, threads, waited};

/// Where the kernel does not say, a process is taken to have queued for at most this many times as long as it ran.
const MOST_RIVALS: u32 = 15;

/// The time that a process, and those that it has started, have lost since [`Queueing::start`].
///
/// Threads queue side by side, and behind each other, so the sum of their waits can be many times the time that has
/// passed. Between two samples, only the thread that waited longest counts.
pub struct Queueing {
    pid: i32,
    /// The process leads a group, which is how those that it has started are found.
    is_group: bool,
    /// By each thread's folder in `/proc`, as of the last sample.
    waits: HashMap<PathBuf, Duration>,
    /// Its CPU time then.
    cpu: Duration,
    last_sample: Instant,
    total: Duration,
}

impl Queueing {
    /// `cpu` is its CPU time now.
    pub fn start(pid: i32, is_group: bool, cpu: Duration) -> Self {
        Self {
            pid,
            is_group,
            waits: waits_in_family(pid, is_group),
            cpu,
            last_sample: Instant::now(),
            total: Duration::ZERO,
        }
    }

    /// Takes a sample, unless the last was less than `interval` ago.
    pub fn sample_every(&mut self, interval: Duration, cpu: Duration) {
        if self.last_sample.elapsed() < interval {
            return;
        }
        let waits = waits_in_family(self.pid, self.is_group);
        let before = |thread| self.waits.get(thread).copied().unwrap_or_default();
        let longest = waits.iter().map(|(thread, waited)| waited.saturating_sub(before(thread))).max();
        self.total += longest.unwrap_or_else(|| estimate(self.last_sample.elapsed(), cpu.saturating_sub(self.cpu)));
        self.waits = waits;
        self.cpu = cpu;
        self.last_sample = Instant::now();
    }

    pub fn total(&self) -> Duration {
        self.total
    }
}

/// For macOS and gVisor. A process that is at work has the benefit of the doubt, and its CPU limit bounds what it gains.
fn estimate(passed: Duration, ran: Duration) -> Duration {
    passed.saturating_sub(ran).min(ran.saturating_mul(MOST_RIVALS))
}

/// How long a process's living threads have been ready to run with no core free. Zero if the kernel does not say.
pub fn waited_for_cpu(pid: i32) -> Duration {
    threads(pid).filter_map(|thread| waited(&thread)).sum()
}

fn waits_in_family(pid: i32, is_group: bool) -> HashMap<PathBuf, Duration> {
    let mut waits = HashMap::new();
    let mut processes = if is_group { group::members(pid) } else { vec![pid] };
    while let Some(process) = processes.pop() {
        for thread in threads(process) {
            if !is_group {
                processes.extend(children(&thread));
            }
            if let Some(wait) = waited(&thread) {
                waits.insert(thread, wait);
            }
        }
    }
    waits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_process_at_work_is_taken_to_have_queued() {
        let of_100_ms = |ran| estimate(Duration::from_millis(100), Duration::from_millis(ran)).as_millis();
        assert_eq!([0, 1, 10, 100, 200].map(of_100_ms), [0, 15, 90, 0, 0]);
    }
}
