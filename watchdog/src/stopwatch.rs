//! Times a process from outside, so that nothing in it can stop the clock.

use std::io;
use std::time::{Duration, Instant};

use crate::group::GroupTimes;
use crate::measure::cpu_time;
use crate::queueing::Queueing;

/// The longest time between two checks. With several threads, CPU time passes faster than time on the wall.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
/// Finding a group's members costs too much to do at every check.
const GROUP_LOOK_EVERY: Duration = Duration::from_millis(20);
/// A longer gap between two checks means that the whole run was suspended, and the rest of it does not count.
const LONGEST_GAP: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLimit {
    pub cpu: Duration,
    /// For code that sleeps or blocks. Time spent queueing for a core does not count.
    pub wall: Duration,
}

/// Which of the two limits was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Cpu,
    Wall,
}

/// One piece of work by one process. Its owner calls [`Stopwatch::check`] at least every [`Stopwatch::next_check`].
pub struct Stopwatch {
    pid: i32,
    limit: TimeLimit,
    /// The process's CPU time at the start, and at the last check.
    cpu_at_start: Duration,
    cpu_now: Duration,
    wall_used: Duration,
    last_check: Instant,
    /// From when the work turned out not to be quick.
    queueing: Option<Queueing>,
    /// Where the whole group is timed: its times, and when they were last read.
    group: Option<(GroupTimes, Instant)>,
}

impl Stopwatch {
    pub fn start(pid: i32, limit: TimeLimit) -> io::Result<Self> {
        let cpu_now = cpu_time(pid)?;
        Ok(Self {
            pid,
            limit,
            cpu_at_start: cpu_now,
            cpu_now,
            wall_used: Duration::ZERO,
            last_check: Instant::now(),
            queueing: None,
            group: None,
        })
    }

    /// Times the process together with the others of the group that it leads.
    pub fn start_for_group(leader: i32, limit: TimeLimit) -> io::Result<Self> {
        let stopwatch = Self::start(leader, limit)?;
        let mut times = GroupTimes::default();
        times.look(leader);
        Ok(Self { cpu_at_start: times.cpu, cpu_now: times.cpu, group: Some((times, Instant::now())), ..stopwatch })
    }

    fn read_cpu(&mut self) {
        match &mut self.group {
            Some((_, last_look)) if last_look.elapsed() < GROUP_LOOK_EVERY => {}
            Some((times, last_look)) => {
                times.look(self.pid);
                *last_look = Instant::now();
                self.cpu_now = times.cpu;
            }
            // A process that has gone has no clock, and its owner learns of that from its pipes.
            None => self.cpu_now = cpu_time(self.pid).unwrap_or(self.cpu_now),
        }
    }

    /// The CPU time used since the start, as of the last check.
    pub fn cpu_used(&self) -> Duration {
        self.cpu_now.saturating_sub(self.cpu_at_start)
    }

    /// How long the process has been seen to wait for a core.
    pub fn queued(&self) -> Duration {
        self.queueing.as_ref().map_or(Duration::ZERO, Queueing::total)
    }

    /// How long the owner may wait before the next check.
    pub fn next_check(&self) -> Duration {
        let cpu_left = self.limit.cpu.saturating_sub(self.cpu_used());
        LONGEST_WAIT.min(cpu_left.saturating_add(Duration::from_millis(1)))
    }

    /// Raises both limits, to make up for work that the process did on someone else's account.
    pub fn extend(&mut self, extra: TimeLimit) {
        self.limit.cpu = self.limit.cpu.saturating_add(extra.cpu);
        self.limit.wall = self.limit.wall.saturating_add(extra.wall);
    }

    /// Leaves the wall time since the last check uncounted, because the process was waiting for its turn.
    pub fn skip_wait(&mut self) {
        self.last_check = Instant::now();
    }

    /// Counts wall time that [`Self::skip_wait`] has left out, and that turns out to have been the process's own.
    pub fn add_wait(&mut self, waited: Duration) {
        self.wall_used = self.wall_used.saturating_add(waited);
    }

    /// Leaves uncounted all the time since `other` was started, on the same process.
    pub fn leave_out(&mut self, mut other: Self) {
        other.check();
        self.cpu_at_start += other.cpu_used();
        self.cpu_now = other.cpu_now;
        self.skip_wait();
    }

    pub fn check(&mut self) -> Option<Expiry> {
        self.read_cpu();
        if self.cpu_used() > self.limit.cpu {
            return Some(Expiry::Cpu);
        }

        let now = Instant::now();
        self.wall_used += LONGEST_GAP.min(now - self.last_check);
        self.last_check = now;
        if self.wall_used < LONGEST_WAIT {
            return None;
        }
        // Queueing for a core is the machine's doing, so that time is given back.
        let queueing =
            self.queueing.get_or_insert_with(|| Queueing::start(self.pid, self.group.is_some(), self.cpu_now));
        queueing.sample_every(LONGEST_WAIT, self.cpu_now);
        (self.wall_used.saturating_sub(queueing.total()) > self.limit.wall).then_some(Expiry::Wall)
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::thread;

    use super::*;

    const SHORT: Duration = Duration::from_millis(100);
    const ENDLESS: Duration = Duration::from_secs(600);

    fn expiry_of(script: &str, limit: TimeLimit) -> Expiry {
        let mut child = Command::new("sh").args(["-c", script]).spawn().unwrap();
        let mut stopwatch = Stopwatch::start(child.id() as i32, limit).unwrap();
        let expiry = loop {
            thread::sleep(stopwatch.next_check());
            if let Some(expiry) = stopwatch.check() {
                break expiry;
            }
        };
        child.kill().unwrap();
        child.wait().unwrap();
        expiry
    }

    #[test]
    fn a_loop_passes_the_cpu_limit_and_a_sleep_the_wall_limit() {
        assert_eq!(expiry_of("while :; do :; done", TimeLimit { cpu: SHORT, wall: ENDLESS }), Expiry::Cpu);
        assert_eq!(expiry_of("exec sleep 600", TimeLimit { cpu: SHORT, wall: 3 * SHORT }), Expiry::Wall);
    }

    #[test]
    fn a_skipped_wait_does_not_count() {
        let mut stopwatch =
            Stopwatch::start(std::process::id() as i32, TimeLimit { cpu: ENDLESS, wall: SHORT }).unwrap();
        thread::sleep(2 * SHORT);
        stopwatch.skip_wait();
        assert_eq!(stopwatch.check(), None);
    }
}
