//! Measures a process on macOS.

use std::io;
use std::time::Duration;

pub use sealmark_confine::group_members as in_group;
use sealmark_confine::resource_use;

use super::is_gone;
use crate::usage::Usage;

/// A view of one process. Its pid stays its own until it is reaped, and a watch is released before that.
#[derive(Debug)]
pub struct ProcStatus {
    pid: i32,
}

impl ProcStatus {
    pub fn open(pid: i32) -> io::Result<Self> {
        resource_use(pid).map(|_| Self { pid })
    }

    /// The present usage, or `None` once the process has ended.
    pub fn read(&self) -> io::Result<Option<Usage>> {
        let used = match resource_use(self.pid) {
            Ok(used) => used,
            Err(error) if is_gone(&error) => return Ok(None),
            Err(error) => return Err(error),
        };
        Ok(used.threads.map(|threads| Usage {
            held: used.footprint,
            file: 0,
            high_water: used.peak_footprint,
            threads,
        }))
    }
}

/// The CPU time of one process, without its children's. It can be read until the process is reaped.
pub fn cpu_time(pid: i32) -> io::Result<Duration> {
    Ok(resource_use(pid)?.cpu)
}
