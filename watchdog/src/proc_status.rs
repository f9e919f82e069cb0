//! Reads a process's memory and threads from `/proc/PID/status`.
//!
//! This happens twice for every unit, so it keeps the file open and parses only the lines that it needs.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

/// What a process uses at one moment. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Anonymous, shared and swapped memory.
    pub held: u64,
    /// Resident pages of files, which differ with how the process was started.
    pub file: u64,
    /// The kernel's record of the most that was ever resident, file pages included.
    pub high_water: u64,
    pub threads: u64,
}

impl Usage {
    /// The most memory that the process is known to have held beyond `idle`, now or in a spike since then.
    pub fn peak_beyond(&self, idle: &Usage) -> u64 {
        let rose = self.high_water > idle.high_water;
        let spike = if rose { self.high_water.saturating_sub(self.file.max(idle.file)) } else { 0 };
        self.held.max(spike).saturating_sub(idle.held)
    }

    /// As [`Self::peak_beyond`], for one of a series: `idle` remembers the most file pages seen, so that a file which
    /// was mapped and let go is not later taken for a spike.
    pub(crate) fn sample_beyond(&self, idle: &mut Usage) -> u64 {
        idle.file = idle.file.max(self.file);
        self.peak_beyond(idle)
    }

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
}

impl ProcStatus {
    pub fn open(pid: i32) -> io::Result<Self> {
        Ok(Self { pid, status: File::open(format!("/proc/{pid}/status"))? })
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
        Ok(usage.or_else(|| threads(self.pid).find_map(usage_of)))
    }
}

/// The folder in `/proc` of each of a process's threads.
pub fn threads(pid: i32) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether an error means only that the process has ended.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error().map(Errno::from_raw), Some(Errno::ESRCH | Errno::ENOENT))
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: Usage = Usage { held: 10, file: 5, high_water: 40, threads: 1 };

    #[test]
    fn a_status_is_read_whatever_the_process_calls_itself() {
        let status = b"Name:\t\xffVmHWM: 1\nVmPeak:\t 99 kB\nVmHWM:\t 20 kB\nVmRSS:\t 14 kB\nRssAnon:\t 8 kB\n\
            RssFile:\t 4 kB\nRssShmem:\t 2 kB\nVmSwap:\t 1 kB\nThreads:\t3\n";
        let expected = Usage { held: 11 << 10, file: 4 << 10, high_water: 20 << 10, threads: 3 };
        assert_eq!(Usage::parse(status), Some(expected));
        assert_eq!(Usage::parse(b"Name:\tzombie\nState:\tZ\nThreads:\t2\n"), None);
    }

    #[test]
    fn a_peak_from_before_the_idle_reading_does_not_count() {
        assert_eq!(Usage { held: 12, ..IDLE }.peak_beyond(&IDLE), 2);
    }

    #[test]
    fn a_later_peak_counts_without_its_file_pages() {
        assert_eq!(Usage { high_water: 100, file: 20, ..IDLE }.peak_beyond(&IDLE), 70);
    }
}
