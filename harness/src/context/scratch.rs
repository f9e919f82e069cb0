//! The run's private folder: the Python sides' code, the canary, and the workers' folders.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use nix::unistd::geteuid;
use tempfile::TempDir;

use super::shutdown;
use crate::error::Error;
use crate::workdir;

const NAME: &str = "sealmark-scratch";
/// Within a worker's folder, the one that both sides can write.
pub const UNIT_FOLDER: &str = "unit";

pub struct Scratch {
    root: TempDir,
}

fn prefix(harness: u32) -> String {
    format!("{NAME}-{harness}-")
}

/// The scratch folders that lie beside the one at `root`.
#[cfg(target_os = "linux")]
pub fn of_other_runs(root: &Path) -> Vec<PathBuf> {
    let beside = root.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let named = beside.filter(|entry| entry.file_name().to_string_lossy().starts_with(NAME));
    named.map(|entry| entry.path()).filter(|path| path != root).collect()
}

/// Removes the scratch folder of a harness with this process id, which was killed before it could do so.
pub fn remove_scratch_of(harness: u32) {
    for entry in fs::read_dir(env::temp_dir()).into_iter().flatten().flatten() {
        let own_folder = |data: fs::Metadata| data.is_dir() && data.uid() == geteuid().as_raw();
        if entry.file_name().to_string_lossy().starts_with(&prefix(harness)) && entry.metadata().is_ok_and(own_folder) {
            shutdown::remove(&entry.path());
        }
    }
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let folder = env::temp_dir();
        Self::create(&folder).map_err(|source| Error::Scratch { folder, source })
    }

    fn create(parent: &Path) -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix(&prefix(std::process::id())).tempdir_in(parent.canonicalize()?)?;
        shutdown::remove_at_end(root.path());
        let scratch = Self { root };
        fs::write(scratch.canary(), "No side can open this while the sandbox holds.\n")?;
        fs::set_permissions(scratch.canary(), fs::Permissions::from_mode(0o600))?;
        workdir::create(&scratch.recoded())?;
        workdir::create(&scratch.runtime())?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Whether it is on a tmpfs, where the pages of a mapped file look like shared memory.
    pub fn is_in_memory(&self) -> bool {
        rustix::fs::statfs(self.root()).is_ok_and(|disk| disk.f_type == 0x0102_1994)
    }

    /// The sides' own code.
    pub fn runtime(&self) -> PathBuf {
        self.root().join("runtime")
    }

    /// Holds a UTF-8 copy of each teacher's Python file that was saved otherwise, under the file's whole path.
    pub fn recoded(&self) -> PathBuf {
        self.root().join("recoded")
    }

    /// A file that each side tries to open as it starts, to show that its sandbox holds.
    pub fn canary(&self) -> PathBuf {
        self.root().join("canary")
    }

    /// Makes a new folder for one worker's use.
    pub fn folder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.root().join(name);
        workdir::create(&path).map_err(|source| Error::Scratch { folder: self.root().to_owned(), source })?;
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // `TempDir` alone would give up on what a student can leave: closed folders, and very deep ones.
        let _ = workdir::empty(self.root());
    }
}
