//! The memory that several processes hold between them.

use std::collections::HashMap;

use crate::measure::ProcStatus;
use crate::measure::detail::{as_user_of, fair_share};
use crate::usage::Usage;

/// The usage of each of these processes that has not ended.
pub fn usages(pids: &[i32]) -> HashMap<i32, Usage> {
    let usage = |&pid: &i32| Some((pid, ProcStatus::open(pid).ok()?.read().ok()??));
    pids.iter().filter_map(usage).collect()
}

#[derive(Default)]
pub struct JointMemory {
    /// The process that all the others descend from, if there is one.
    leader: Option<i32>,
    /// For each of those others, the least that it has been seen to hold. It may share that much with its parent.
    inherited: HashMap<i32, u64>,
    /// For each process, nothing but the most file pages that it has been seen with.
    idle: HashMap<i32, Usage>,
    /// The sum of the processes' memory was past the limit at the last sample.
    was_over: bool,
}

impl JointMemory {
    pub fn led_by(leader: i32) -> Self {
        Self { leader: Some(leader), ..Self::default() }
    }

    /// The memory in use, if that is past `limit`.
    pub fn excess(&mut self, usages: &HashMap<i32, Usage>, limit: u64) -> Option<u64> {
        self.idle.retain(|pid, _| usages.contains_key(pid));
        self.inherited.retain(|pid, _| usages.contains_key(pid));
        let mut largest = 0;
        for (&pid, usage) in usages {
            if self.leader.is_some_and(|leader| leader != pid) {
                let least = self.inherited.entry(pid).or_insert(usage.held);
                *least = usage.held.min(*least);
            }
            let idle = self.idle.entry(pid).or_default();
            largest = largest.max(usage.sample_beyond(idle));
        }
        if largest > limit {
            return Some(largest);
        }

        // A fork shares its parent's pages, so the plain sum only says when the true one is worth asking for.
        let mut total: u64 = usages.values().map(|usage| usage.held).sum();
        if total > limit {
            total = usages.iter().map(|(&pid, usage)| self.share_of(pid, usage)).sum();
        }
        // Between `vfork` and exec, one memory shows in two processes. So one sample is not enough.
        let is_over = total > limit;
        let over_twice = is_over && self.was_over;
        self.was_over = is_over;
        over_twice.then_some(total)
    }

    /// Where the kernel does not say, as under gVisor, a child is charged for what it has added.
    fn share_of(&self, pid: i32, usage: &Usage) -> u64 {
        let added = usage.held - self.inherited.get(&pid).copied().unwrap_or_default();
        as_user_of(pid, || fair_share(pid)).unwrap_or(added)
    }
}
