//! A process and all that it starts, which the sandbox keeps in one process group.

use std::collections::HashMap;
use std::time::Duration;

use crate::joint_memory;
use crate::measure::detail::reaped_cpu;
use crate::measure::{cpu_time, in_group};

/// The processes of the group that `leader` leads, with those that have ended and are not yet reaped.
pub fn members(leader: i32) -> Vec<i32> {
    // The leader is named by itself, as it may not have made its group yet.
    let mut members = vec![leader];
    members.extend(in_group(leader).into_iter().filter(|&pid| pid != leader));
    members
}

/// Whether any process of the group, other than its leader, has not ended.
pub fn has_living_followers(leader: i32) -> bool {
    joint_memory::usages(&in_group(leader)).into_keys().any(|pid| pid != leader)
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
            let Ok(cpu) = cpu_time(pid) else { continue };
            with_reaped += cpu;
            self.cpu_by_member.insert(pid, cpu);
        }
        // A parent that ignores SIGCHLD is not charged for its children, so they count for as long as they were seen.
        self.cpu = self.cpu.max(with_reaped).max(self.cpu_by_member.values().sum());
    }
}
