//! A process and all that it starts, which the sandbox keeps in one process group.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::{Pid, getpgid};
use procfs::process::Process;

/// The processes of the group that `leader` leads, with those that have ended and are not yet reaped.
pub fn members(leader: i32) -> Vec<i32> {
    let group = Ok(Pid::from_raw(leader));
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // The leader is named by itself, as it may not have made its group yet.
    let mut members = vec![leader];
    members.extend(pids.filter(|&pid| pid != leader && getpgid(Some(Pid::from_raw(pid))) == group));
    members
}

/// The CPU time of one process, without its children's. `None` once it has been reaped.
pub fn own_cpu(pid: i32) -> Option<Duration> {
    Some(clock_getcpuclockid(Pid::from_raw(pid)).ok()?.now().ok()?.into())
}

/// The CPU time of the children that a process has waited for.
fn reaped_cpu(pid: i32) -> Option<Duration> {
    let stat = Process::new(pid).ok()?.stat().ok()?;
    let ticks = u32::try_from(stat.cutime + stat.cstime).ok()?;
    Some(Duration::from_secs(1) * ticks / u32::try_from(procfs::ticks_per_second()).ok()?)
}

/// Adds up the times of a group whose members come and go.
#[derive(Default)]
pub struct GroupTimes {
    /// Each member's own CPU time, as last seen.
    cpu_by_member: HashMap<i32, Duration>,
    /// The CPU time of the whole group, as of the last look.
    pub cpu: Duration,
}

impl GroupTimes {
    pub fn look(&mut self, leader: i32) {
        let mut with_reaped = Duration::ZERO;
        for pid in members(leader) {
            // Read first, so that a child which is reaped during this look is not counted twice.
            with_reaped += reaped_cpu(pid).unwrap_or_default();
            let Some(cpu) = own_cpu(pid) else { continue };
            with_reaped += cpu;
            self.cpu_by_member.insert(pid, cpu);
        }
        // A parent that ignores SIGCHLD is not charged for its children, so they count for as long as they were seen.
        self.cpu = self.cpu.max(with_reaped).max(self.cpu_by_member.values().sum());
    }
}
