//! Measures what a process keeps on disk, in its folder and out of sight.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::measure::detail::{as_user_of, threads};
use crate::overrun::Overrun;

/// A folder, and how much may be in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disk {
    pub folder: PathBuf,
    pub bytes: u64,
    /// Folders count as files.
    pub files: u64,
}

/// What one user keeps in folders that every user can write to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Strays {
    /// Real paths.
    pub folders: Vec<PathBuf>,
    pub user: u32,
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
        self.overrun_with(pid.as_slice(), None)
    }

    /// The limit that is passed, if any, counting the strays, and the unlinked files that these processes hold.
    pub(crate) fn overrun_with(&self, pids: &[i32], strays: Option<&Strays>) -> Option<Overrun> {
        let mut tally = Tally::default();
        self.walk(self.folder.clone(), &mut tally);
        if let Some(strays) = strays {
            self.count_strays(strays, &mut tally);
        }
        for &pid in pids {
            self.count_unlinked(pid, strays, &mut tally);
        }
        if tally.bytes > self.bytes {
            return Some(Overrun::DiskBytes { used: tally.bytes });
        }
        (tally.files > self.files).then_some(Overrun::DiskFiles { count: tally.files })
    }

    /// Follows no link, and stops once there are too many files.
    fn walk(&self, top: PathBuf, tally: &mut Tally) {
        let mut waiting = vec![top];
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

    fn count_strays(&self, strays: &Strays, tally: &mut Tally) {
        for entry in strays.folders.iter().flat_map(fs::read_dir).flatten().flatten() {
            let Some(file) = entry.metadata().ok().filter(|file| file.uid() == strays.user) else { continue };
            tally.add_file(&file);
            if tally.files > self.files {
                return;
            }
            if file.is_dir() {
                self.walk(entry.path(), tally);
            }
        }
    }

    fn count_unlinked(&self, pid: i32, strays: Option<&Strays>, tally: &mut Tally) {
        let (Ok(own), Ok(found)) = (self.folder.canonicalize(), fs::metadata(&self.folder)) else { return };
        let mut folders = vec![own];
        folders.extend(strays.iter().flat_map(|strays| strays.folders.iter().cloned()));
        // The threads share their descriptors and memory, but one that has exited shows neither.
        let has_descriptors = |thread: &Path| fs::read_dir(thread.join("fd")).is_ok_and(|mut all| all.next().is_some());
        let is_alive = |thread: &PathBuf| fs::read_link(thread.join("cwd")).is_ok() || has_descriptors(thread);
        as_user_of(pid, || {
            if let Some(thread) = threads(pid).find(is_alive) {
                self.count_held_by(&thread, &folders, found.dev(), tally);
            }
        });
    }

    /// `device` is that of the first of `folders`.
    fn count_held_by(&self, thread: &Path, folders: &[PathBuf], device: u64, tally: &mut Tally) {
        let mapped = unlinked_mappings(thread, folders);
        for entry in fs::read_dir(thread.join("fd")).into_iter().flatten().flatten() {
            let Ok(file) = fs::metadata(entry.path()) else { continue };
            let is_ours = || fs::read_link(entry.path()).map_or(file.dev() == device, |it| is_in_any(&it, folders));
            if file.nlink() == 0 && file.is_file() && is_ours() {
                tally.add_file(&file);
            }
        }
        // The size of a file that is only mapped cannot be asked. Python keeps a mapped file open, so honest code is
        // seen like this only in the act of closing one, and half the allowance apiece lets that pass.
        if !mapped.is_empty() {
            for &inode in mapped.intersection(&unlinked_mappings(thread, folders)) {
                tally.add(inode, self.bytes / 2);
            }
        }
    }
}

/// The inodes of the files from `folders` that are unlinked and still mapped.
///
/// `procfs` gives up on the whole list at a name that is not UTF-8, which would be a way to hide them all.
fn unlinked_mappings(thread: &Path, folders: &[PathBuf]) -> HashSet<u64> {
    let maps = fs::read(thread.join("maps")).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().filter_map(|line| unlinked_inode(line, folders)).collect()
}

/// A line of `maps` is: addresses, permissions, offset, device, inode, path.
fn unlinked_inode(line: &str, folders: &[PathBuf]) -> Option<u64> {
    let line = line.strip_suffix(" (deleted)")?;
    let path = Path::new(&line[line.find('/')?..]);
    if !is_in_any(path, folders) {
        return None;
    }
    line.split(' ').nth(4)?.parse().ok()
}

fn is_in_any(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
