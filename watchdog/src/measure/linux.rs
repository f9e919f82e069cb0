//! Measures a process on Linux. Its memory and threads are in `/proc/PID/status`.
//!
//! That is read twice for every unit, so the file is kept open and only the lines that are needed are parsed.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::{Pid, getpgid};

use super::gvisor::{self, OwnMemory};
use super::is_gone;
use crate::usage::Usage;

impl Usage {
    /// `None` for the status of a thread that has no memory.
    fn parse(status: &[u8]) -> Option<Self> {
        // A process chooses its own name, on the first line, and that need not be UTF-8.
        let end_of_name = status.iter().position(|&byte| byte == b'\n')?;
        let status = str::from_utf8(&status[end_of_name..]).ok()?;
        // The labels are asked for in the file's own order, so each search goes on from the last.
        let mut rest = &status[status.find("\nVm")?..];
        let mut next = |label: &str| {
            rest = &rest[rest.find(label)? + label.len()..];
            rest.split_ascii_whitespace().next()?.parse::<u64>().ok()
        };
        let mut size = |label| next(label).map(|kilobytes| kilobytes * 1024);
        // gVisor shows a process that has ended with sizes of zero.
        if size("VmSize:") == Some(0) {
            return None;
        }
        let high_water = size("VmHWM:").unwrap_or(0);
        // Kernels that only imitate Linux give the total alone.
        let resident = size("VmRSS:")?;
        let anonymous = size("RssAnon:").unwrap_or(resident);
        let file = size("RssFile:").unwrap_or(0);
        let shared = size("RssShmem:").unwrap_or(0);
        let swapped = size("VmSwap:").unwrap_or(0);
        Some(Self { held: anonymous + shared + swapped, file, high_water, threads: next("Threads:")? })
    }
}

/// An open view of one process, which never comes to show another that is given the same pid.
#[derive(Debug)]
pub struct ProcStatus {
    pid: i32,
    status: File,
    own_memory: OwnMemory,
}

impl ProcStatus {
    pub fn open(pid: i32) -> io::Result<Self> {
        Ok(Self { pid, status: File::open(format!("/proc/{pid}/status"))?, own_memory: OwnMemory::default() })
    }

    /// The present usage, or `None` once the process has ended.
    pub fn read(&self) -> io::Result<Option<Usage>> {
        let mut buffer = [0; 4096];
        let usage = match self.status.read_at(&mut buffer, 0) {
            Ok(length) if length < buffer.len() => Usage::parse(&buffer[..length]),
            Ok(_) => None,
            Err(error) if is_gone(&error) => return Ok(None),
            Err(error) => return Err(error),
        };
        // A main thread that has exited shows no memory, while the other threads go on using it.
        let usage_of = |thread: PathBuf| Usage::parse(&fs::read(thread.join("status")).ok()?);
        let mut usage = usage.or_else(|| threads(self.pid).find_map(usage_of));
        if let Some(usage) = usage.as_mut().filter(|_| gvisor::counts_mapped_files()) {
            usage.held = self.own_memory.within(self.pid, usage.held);
        }
        Ok(usage)
    }
}

/// The processes of the group that `leader` leads, with those that have ended and are not yet reaped.
pub fn in_group(leader: i32) -> Vec<i32> {
    let group = Ok(Pid::from_raw(leader));
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| getpgid(Some(Pid::from_raw(pid))) == group).collect()
}

/// The CPU time of one process, without its children's. It can be read until the process is reaped.
pub fn cpu_time(pid: i32) -> io::Result<Duration> {
    Ok(ClockId::from_raw(cpu_clock(pid)?).now()?.into())
}

/// The id of the clock that counts a process's CPU time, which any process may pass to `clock_gettime`.
pub fn cpu_clock(pid: i32) -> io::Result<i32> {
    Ok(clock_getcpuclockid(Pid::from_raw(pid))?.as_raw())
}

/// The folder in `/proc` of each of a process's threads.
fn threads(pid: i32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_whatever_the_process_calls_itself() {
        let status = b"Name:\t\xffVmHWM: 1\nVmPeak:\t 99 kB\nVmHWM:\t 20 kB\nVmRSS:\t 14 kB\nRssAnon:\t 8 kB\n\
            RssFile:\t 4 kB\nRssShmem:\t 2 kB\nVmSwap:\t 1 kB\nThreads:\t3\n";
        let expected = Usage { held: 11 << 10, file: 4 << 10, high_water: 20 << 10, threads: 3 };
        assert_eq!(Usage::parse(status), Some(expected));
        assert_eq!(Usage::parse(b"Name:\tzombie\nState:\tZ\nThreads:\t2\n"), None);
        assert_eq!(Usage::parse(b"Name:\tzombie\nVmSize:\t0 kB\nVmRSS:\t0 kB\nThreads:\t1\n"), None);
    }
}
