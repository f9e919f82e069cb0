//! The one comparison of a process's memory, threads and disk with its limits.

use std::io;

use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::overrun::Overrun;
use crate::proc_status::{ProcStatus, Usage, is_gone};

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
}

impl Meter {
    pub fn new(watch: Watch, status: Option<ProcStatus>) -> Self {
        Self { watch, status, peak_bytes: None }
    }

    pub fn sample(&mut self, scan: DiskScan) -> io::Result<Sample> {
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
        let on_disk = match (&self.watch.disk, scan) {
            (None, _) | (_, DiskScan::None) => None,
            (Some(disk), DiskScan::Folder) => disk.overrun(None),
            (Some(disk), DiskScan::FolderAndUnlinked) => disk.overrun(Some(self.watch.pid)),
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
