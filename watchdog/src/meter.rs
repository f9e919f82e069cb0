//! The one comparison of a process's memory, threads and disk with its limits.

use std::io;

use serde::{Deserialize, Serialize};

use crate::disk::{Disk, Strays};
use crate::group;
use crate::joint_memory::{self, JointMemory};
use crate::measure::{ProcStatus, is_gone};
use crate::overrun::Overrun;
use crate::usage::Usage;

/// A process that has ended holds its pid until it is reaped, so a group may keep only so many.
const MAX_UNREAPED: usize = 1024;

/// A process and its limits.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub pid: i32,
    /// What the process used before its own work began.
    #[serde(default)]
    pub idle: Usage,
    /// How much it may hold beyond `idle`.
    pub memory_bytes: u64,
    pub threads: u64,
    pub disk: Option<Disk>,
    /// How many others its process group may hold. Above 0, every limit is for the whole group.
    #[serde(default)]
    pub processes: u64,
    /// At an overrun it gets SIGKILL, with no SIGABRT before that. A group always does.
    #[serde(default)]
    pub kill_at_once: bool,
    /// Further files that count against `disk`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strays: Option<Strays>,
}

impl Watch {
    /// The limit that a process had passed by its end, given the most memory that the kernel saw it hold.
    pub fn overrun_at_end(&self, peak_bytes: u64) -> Option<Overrun> {
        let used = peak_bytes.saturating_sub(self.idle.held);
        if used > self.memory_bytes {
            return Some(Overrun::Memory { used });
        }
        self.disk_overrun(&[])
    }

    /// The unlinked files that any of these processes holds count too.
    fn disk_overrun(&self, pids: &[i32]) -> Option<Overrun> {
        self.disk.as_ref()?.overrun_with(pids, self.strays.as_ref())
    }
}

/// How much of the disk a sample covers. The disk costs far more to measure than memory does.
#[derive(Clone, Copy)]
pub enum DiskScan {
    None,
    Folder,
    /// Also the files that the process has unlinked and still holds.
    FolderAndUnlinked,
}

pub enum Sample {
    Within,
    Over(Overrun),
    /// The process has ended.
    Ended,
}

/// Takes samples of one process, and remembers its peak.
pub struct Meter {
    pub watch: Watch,
    /// Opened at the first sample, as most processes end before it.
    status: Option<ProcStatus>,
    /// The most memory seen beyond the idle share, once there has been a sample.
    pub peak_bytes: Option<u64>,
    group_memory: JointMemory,
}

impl Meter {
    pub fn new(watch: Watch, status: Option<ProcStatus>) -> Self {
        let group_memory = JointMemory::led_by(watch.pid);
        Self { watch, status, peak_bytes: None, group_memory }
    }

    pub fn sample(&mut self, scan: DiskScan) -> io::Result<Sample> {
        let own = self.sample_process(scan)?;
        if self.watch.processes == 0 || matches!(own, Sample::Over(_)) {
            return Ok(own);
        }
        // The others are measured even once their leader has ended.
        Ok(self.group_overrun(scan).map_or(own, Sample::Over))
    }

    fn group_overrun(&mut self, scan: DiskScan) -> Option<Overrun> {
        let Watch { pid, idle, processes, .. } = self.watch;
        let members = group::members(pid);
        let usages = joint_memory::usages(&members);
        let others = usages.keys().filter(|&&member| member != pid).count() as u64;
        if others > processes {
            return Some(Overrun::Processes { count: others });
        }
        if members.len() - usages.len() > MAX_UNREAPED {
            return Some(Overrun::Processes { count: members.len() as u64 - 1 });
        }
        if others == 0 {
            return None;
        }
        // Each of the others has one thread as a process.
        let threads = usages.values().map(|usage| usage.threads).sum::<u64>().saturating_sub(others);
        if threads > self.watch.threads {
            return Some(Overrun::Threads { count: threads });
        }
        if let Some(held) = self.group_memory.excess(&usages, self.watch.memory_bytes.saturating_add(idle.held)) {
            return Some(Overrun::Memory { used: held - idle.held });
        }
        match scan {
            DiskScan::None | DiskScan::Folder => None,
            DiskScan::FolderAndUnlinked => self.watch.disk_overrun(&members),
        }
    }

    fn sample_process(&mut self, scan: DiskScan) -> io::Result<Sample> {
        let Some(usage) = self.read()? else {
            return Ok(Sample::Ended);
        };
        let used = usage.sample_beyond(&mut self.watch.idle);
        self.peak_bytes = self.peak_bytes.max(Some(used));

        if usage.threads > self.watch.threads {
            return Ok(Sample::Over(Overrun::Threads { count: usage.threads }));
        }
        if used > self.watch.memory_bytes {
            return Ok(Sample::Over(Overrun::Memory { used }));
        }
        let on_disk = match scan {
            DiskScan::None => None,
            DiskScan::Folder => self.watch.disk_overrun(&[]),
            DiskScan::FolderAndUnlinked => self.watch.disk_overrun(&[self.watch.pid]),
        };
        Ok(on_disk.map_or(Sample::Within, Sample::Over))
    }

    fn read(&mut self) -> io::Result<Option<Usage>> {
        if let Some(status) = &self.status {
            return status.read();
        }
        match ProcStatus::open(self.watch.pid) {
            Ok(status) => self.status.insert(status).read(),
            Err(error) if is_gone(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
