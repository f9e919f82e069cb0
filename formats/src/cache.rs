//! The user's cache folder, which saves a run from repeating what an earlier one found out.
//!
//! Any entry may be missing, and the folder may be deleted at any time. Nothing of a student's is ever put there.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use serde::{Deserialize, Serialize};

/// Writing an entry removes those of its kind that are older than this.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// One file of the cache, which may not exist yet.
pub struct Entry {
    folder: PathBuf,
    key: String,
}

impl Entry {
    /// `None` if there is no folder that this user alone can write to.
    pub fn new(kind: &str, key: String) -> Option<Self> {
        let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let root = named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("sealmark");
        DirBuilder::new().recursive(true).mode(0o700).create(root.join(kind)).ok()?;
        let found = fs::metadata(&root).ok()?;
        let is_private = found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0;
        is_private.then(|| Self { folder: root.join(kind), key })
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        fs::read(self.folder.join(&self.key)).ok()
    }

    /// A cache that cannot be written only costs time, so this never fails.
    pub fn write(&self, content: &[u8]) {
        let _ = self.put_in_place(content, |draft, path| fs::rename(draft, path));
    }

    /// Like [`Self::write`], but an entry that is already there stays.
    pub fn write_if_absent(&self, content: &[u8]) {
        let _ = self.put_in_place(content, |draft, path| fs::hard_link(draft, path));
    }

    fn put_in_place(&self, content: &[u8], place: impl Fn(&Path, &Path) -> io::Result<()>) -> io::Result<()> {
        self.remove_old_entries()?;
        let draft = self.folder.join(format!("{}.{}.draft", self.key, process::id()));
        let written = fs::File::create(&draft).and_then(|mut file| file.write_all(content));
        let placed = written.and_then(|()| place(&draft, &self.folder.join(&self.key)));
        let _ = fs::remove_file(&draft);
        placed
    }

    fn remove_old_entries(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let age = entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

/// Changes whenever a file is replaced or written, or a folder gains or loses a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// `None` if there is nothing there.
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        Some(Self { inode: found.ino(), size: found.size(), changed: (found.ctime(), found.ctime_nsec()) })
    }
}
