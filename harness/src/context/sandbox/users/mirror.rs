//! Copies the teacher's files into the scratch folder, where their modes can be set and no folder above them is closed.
//!
//! Each copy lies under its original's whole path, so a name such as `../common/checks.py` still leads to its file.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::context::limits::{MIB, show_bytes};
use crate::error::Error;
use crate::workdir;

const MAX_BYTES: u64 = 4096 * MIB;

/// Copies the real paths `originals`, but nothing in `left_out`, and returns where each now is.
pub fn copy(originals: &[PathBuf], left_out: &[PathBuf], mirror: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut copier = Copier { originals, left_out: left_out.iter().collect(), mirror, bytes: 0 };
    // Several items may name one file.
    let mut waiting = Vec::from_iter(HashSet::<_>::from_iter(originals.iter().cloned()));
    while let Some(path) = waiting.pop() {
        waiting.extend(copier.copy_entry(&path).map_err(|source| Error::CopyTests { path, source })?);
    }
    Ok(originals.iter().map(|original| copier.place_of(original)).collect())
}

struct Copier<'a> {
    originals: &'a [PathBuf],
    left_out: HashSet<&'a PathBuf>,
    mirror: &'a Path,
    /// Copied so far.
    bytes: u64,
}

impl Copier<'_> {
    fn place_of(&self, original: &Path) -> PathBuf {
        self.mirror.join(original.strip_prefix("/").unwrap_or(original))
    }

    /// For a folder, returns the entries that are still to be copied.
    fn copy_entry(&mut self, path: &Path) -> io::Result<Vec<PathBuf>> {
        let copy = self.place_of(path);
        let found = fs::symlink_metadata(path)?;
        if found.is_dir() {
            workdir::create(&copy)?;
            let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            entries.retain(|entry| !self.left_out.contains(entry));
            return Ok(entries);
        }
        if let Some(folder) = copy.parent() {
            workdir::create(folder)?;
        }
        if found.is_file() {
            self.bytes += found.len();
            if self.bytes > MAX_BYTES {
                let reason = format!("the tests come to more than {}", show_bytes(MAX_BYTES));
                return Err(io::Error::other(reason));
            }
            fs::copy(path, copy)?;
        } else if found.is_symlink()
            && let Ok(target) = path.canonicalize()
        {
            let is_copied =
                self.originals.iter().any(|original| original.starts_with(&target) || target.starts_with(original));
            symlink(if is_copied { self.place_of(&target) } else { target }, copy)?;
        }
        Ok(Vec::new())
    }
}
