//! Measures what a process keeps on disk, in its folder and out of sight.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::overrun::Overrun;
use crate::proc_status::threads;

/// A folder, and how much may be in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    pub folder: PathBuf,
    pub bytes: u64,
    /// Folders count as files.
    pub files: u64,
}

#[derive(Default)]
struct Tally {
    bytes: u64,
    files: u64,
    /// So that a file which is renamed or unlinked during the count is counted once.
    inodes: HashSet<u64>,
}

impl Tally {
    fn add(&mut self, inode: u64, bytes: u64) {
        if self.inodes.insert(inode) {
            self.files += 1;
            self.bytes = self.bytes.saturating_add(bytes);
        }
    }

    /// Length, not blocks: it is the same on every file system, and a sparse file can be filled at any moment.
    fn add_file(&mut self, file: &Metadata) {
        self.add(file.ino(), if file.is_file() { file.len() } else { 0 });
    }
}

impl Disk {
    /// The limit that is passed, if any. With a `pid`, the files that it has unlinked but still holds count too.
    pub fn overrun(&self, pid: Option<i32>) -> Option<Overrun> {
        self.overrun_with_unlinked(pid.as_slice())
    }

    /// The limit that is passed, if any, counting the unlinked files that any of these processes holds.
    pub(crate) fn overrun_with_unlinked(&self, pids: &[i32]) -> Option<Overrun> {
        let mut tally = Tally::default();
        self.walk(&mut tally);
        // The threads share their descriptors and memory, but one that has exited shows neither.
        let is_alive = |thread: &PathBuf| fs::read_link(thread.join("cwd")).is_ok();
        for thread in pids.iter().filter_map(|&pid| threads(pid).find(is_alive)) {
            self.count_unlinked(&thread, &mut tally);
        }
        if tally.bytes > self.bytes {
            return Some(Overrun::DiskBytes { used: tally.bytes });
        }
        (tally.files > self.files).then_some(Overrun::DiskFiles { count: tally.files })
    }

    /// Follows no link, and stops once there are too many files.
    fn walk(&self, tally: &mut Tally) {
        let mut waiting = vec![self.folder.clone()];
        while let Some(folder) = waiting.pop() {
            let entries = match fs::read_dir(&folder) {
                Ok(entries) => entries,
                // Folders nested past the longest path could hold anything.
                Err(error) if error.kind() == ErrorKind::InvalidFilename => {
                    tally.files = self.files.saturating_add(1);
                    return;
                }
                Err(_) => continue,
            };
            for entry in entries.flatten() {
                let Ok(file) = entry.metadata() else { continue };
                tally.add_file(&file);
                if tally.files > self.files {
                    return;
                }
                if file.is_dir() {
                    waiting.push(entry.path());
                }
            }
        }
    }

    fn count_unlinked(&self, thread: &Path, tally: &mut Tally) {
        let Ok(folder) = self.folder.canonicalize() else { return };
        let mapped = unlinked_mappings(thread, &folder);
        let Ok(device) = fs::metadata(&folder).map(|folder| folder.dev()) else { return };
        for entry in fs::read_dir(thread.join("fd")).into_iter().flatten().flatten() {
            let Ok(file) = fs::metadata(entry.path()) else { continue };
            let is_ours = || fs::read_link(entry.path()).map_or(file.dev() == device, |it| it.starts_with(&folder));
            if file.nlink() == 0 && file.is_file() && is_ours() {
                tally.add_file(&file);
            }
        }
        // The size of a file that is only mapped cannot be asked. Python keeps a mapped file open, so honest code is
        // seen like this only in the act of closing one, and half the allowance apiece lets that pass.
        if !mapped.is_empty() {
            for &inode in mapped.intersection(&unlinked_mappings(thread, &folder)) {
                tally.add(inode, self.bytes / 2);
            }
        }
    }
}

/// The inodes of the files from `folder` that are unlinked and still mapped.
///
/// `procfs` gives up on the whole list at a name that is not UTF-8, which would be a way to hide them all.
fn unlinked_mappings(thread: &Path, folder: &Path) -> HashSet<u64> {
    let maps = fs::read(thread.join("maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(|line| unlinked_inode(line, folder)).collect()
}

/// A line of `maps` is: addresses, permissions, offset, device, inode, path.
fn unlinked_inode(line: &str, folder: &Path) -> Option<u64> {
    let line = line.strip_suffix(" (deleted)")?;
    let path = Path::new(&line[line.find('/')?..]);
    if !path.starts_with(folder) {
        return None;
    }
    line.split(' ').nth(4)?.parse().ok()
}
