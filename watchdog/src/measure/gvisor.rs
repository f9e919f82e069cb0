//! gVisor gives one figure for a process's memory, with the files that it has mapped. It maps far more of a file than
//! is read, such as all 130 MiB of Java's classes. So the process's own part is added up from its mappings.

use std::fs;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Listing the mappings is slow, so their sum stands for this long, unless the kernel's one figure changes.
const KEPT_FOR: Duration = Duration::from_millis(100);

/// Whether the kernel's figures for memory, and so for its peak, are of that kind.
pub fn counts_mapped_files() -> bool {
    static ANSWER: LazyLock<bool> =
        LazyLock::new(|| fs::read_to_string("/proc/self/status").is_ok_and(|status| !status.contains("\nRssAnon:")));
    *ANSWER
}

/// The memory of one process, without the pages of files.
#[derive(Debug, Default)]
pub struct OwnMemory {
    last: Mutex<Option<Reading>>,
}

#[derive(Clone, Copy, Debug)]
struct Reading {
    taken: Instant,
    resident: u64,
    own: u64,
}

impl OwnMemory {
    /// `resident` is the kernel's one figure, which stands if the mappings cannot be listed.
    pub fn within(&self, pid: i32, resident: u64) -> u64 {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(reading) = last.filter(|last| last.resident == resident && last.taken.elapsed() < KEPT_FOR) {
            return reading.own;
        }
        let mappings = fs::read(format!("/proc/{pid}/smaps")).unwrap_or_default();
        let own = match own_bytes(&String::from_utf8_lossy(&mappings)) {
            Some(own) => own,
            // It has just ended, or its main thread has.
            None => resident.saturating_sub(last.map_or(0, |last| last.resident.saturating_sub(last.own))),
        };
        *last = Some(Reading { taken: Instant::now(), resident, own });
        own
    }
}

/// Of a file's mapping only the pages that were written count. Shared memory is named as a device or a deleted file.
fn own_bytes(smaps: &str) -> Option<u64> {
    let mut kilobytes = None;
    let mut counted_label = "Rss:";
    for line in smaps.lines() {
        let mut words = line.split_ascii_whitespace();
        let first = words.next()?;
        if first == counted_label {
            // A file's name can pass for such a line, so the number may be anything.
            kilobytes = Some(words.next()?.parse::<u64>().ok()?.checked_add(kilobytes.unwrap_or(0))?);
        } else if !first.ends_with(':') {
            let name = words.nth(4).unwrap_or_default();
            let is_file = name.starts_with('/') && !name.starts_with("/dev/") && !line.ends_with("(deleted)");
            counted_label = if is_file { "Anonymous:" } else { "Rss:" };
        }
    }
    kilobytes.and_then(|kilobytes| u32::try_from(kilobytes).ok()).map(|kilobytes| u64::from(kilobytes) * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_unwritten_pages_of_files_are_left_out() {
        let own = |name| own_bytes(&format!("10-20 rw-p 00 00:00 7   {name}\nRss:  8 kB\nAnonymous:  2 kB\n"));
        assert_eq!(own("/usr/lib/jvm/modules"), Some(2 << 10));
        for name in ["", "[heap]", "/dev/zero (deleted)", "/dev/shm/a", "/tmp/a b (deleted)"] {
            assert_eq!(own(name), Some(8 << 10), "{name}");
        }
        assert_eq!(own_bytes(""), None);
    }
}
