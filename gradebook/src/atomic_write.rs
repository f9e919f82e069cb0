//! Puts a file or a folder in place whole, or not at all.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile, TempDir};
use tracing::debug;

use crate::error::{Error, Result};
use crate::terminal;

const TEMP_PREFIX: &str = ".sealmark-";
/// How far into a file [`has_marker`] looks.
const MARKER_BYTES: usize = 200;

pub fn file(path: &Path, bytes: &[u8]) -> Result<()> {
    PendingFile::write(path, bytes)?.commit()
}

/// Writes to stdout if there is no path, or it is `-`.
pub fn file_or_stdout(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match path {
        Some(path) if path != Path::new("-") => file(path, bytes),
        _ => terminal::print(|output| output.write_all(bytes)),
    }
}

/// A file that is written, and waits beside its place. Dropping it leaves the place as it was.
pub enum PendingFile {
    /// `target` is where the user's `path` leads.
    Waiting { temp: NamedTempFile, target: PathBuf, path: PathBuf },
    /// A device or a pipe cannot be replaced, so it has its bytes already.
    Delivered,
}

impl PendingFile {
    pub fn write(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::write_with(path, |output| output.write_all(bytes))
    }

    /// For a file that is too large to be held whole.
    pub fn write_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        Self::try_write(path, write).map_err(Error::writing(path))
    }

    fn try_write(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let permissions = match fs::metadata(path) {
            Ok(existing) if existing.is_file() => existing.permissions(),
            Ok(_) => {
                write_buffered(&File::create(path)?, write)?;
                return Ok(Self::Delivered);
            }
            Err(_) => Permissions::from_mode(0o666),
        };
        let target = resolve(path)?;
        let parent = create_parent(&target)?;
        let temp = Builder::new().prefix(TEMP_PREFIX).permissions(permissions).tempfile_in(parent)?;
        write_buffered(temp.as_file(), write)?;
        Ok(Self::Waiting { temp, target, path: path.to_owned() })
    }

    pub fn commit(self) -> Result<()> {
        if let Self::Waiting { temp, target, path } = self {
            temp.persist(&target).map_err(|failure| Error::Write { path, source: failure.error })?;
            debug!(path = ?target, "put a file in place");
        }
        Ok(())
    }
}

/// A folder whose files are gathered out of sight. Dropping it leaves the place as it was.
pub struct PendingFolder {
    temp: TempDir,
    target: PathBuf,
    /// If the folder exists: the names in it, less those that have been written again.
    old_names: Option<HashSet<OsString>>,
}

impl PendingFolder {
    pub fn begin(path: &Path) -> Result<Self> {
        Self::try_begin(path).map_err(Error::writing(path))
    }

    fn try_begin(path: &Path) -> io::Result<Self> {
        let target = resolve(path)?;
        let parent = create_parent(&target)?;
        if !target.exists() {
            let temp = Builder::new().prefix(TEMP_PREFIX).tempdir_in(parent)?;
            return Ok(Self { temp, target, old_names: None });
        }
        let old_names = names_in(&target)?.into_iter().collect();
        let temp = Builder::new().prefix(TEMP_PREFIX).tempdir_in(&target)?;
        Ok(Self { temp, target, old_names: Some(old_names) })
    }

    /// A file that is there with this very content stays, which makes rescoring a large class quick.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let destination = self.target.join(name);
        let was_there = self.old_names.as_mut().is_some_and(|names| names.remove(OsStr::new(name)));
        if was_there && read_start(&destination, bytes.len() + 1).is_some_and(|old| old == bytes) {
            return Ok(());
        }
        fs::write(self.temp.path().join(name), bytes).map_err(Error::writing(&destination))
    }

    /// Puts the files in place. Of those that were there and were not written again, only the stale ones go.
    pub fn commit(self, is_stale: impl Fn(&Path) -> bool) -> Result<()> {
        self.try_commit(is_stale).map_err(Error::writing(&self.target))?;
        debug!(path = ?self.target, "put a folder in place");
        Ok(())
    }

    fn try_commit(&self, is_stale: impl Fn(&Path) -> bool) -> io::Result<()> {
        let Some(old_names) = &self.old_names else { return fs::rename(self.temp.path(), &self.target) };
        for name in names_in(self.temp.path())? {
            let destination = self.target.join(&name);
            // Renaming over a file makes ext4 write it out at once, which is slow for thousands. If this fails, the
            // rename says why.
            let _ = fs::remove_file(&destination);
            fs::rename(self.temp.path().join(&name), destination)?;
        }
        for name in old_names {
            let path = self.target.join(name);
            if is_stale(&path) {
                fs::remove_file(&path)?;
                debug!(?path, "removed a stale file");
            }
        }
        Ok(())
    }
}

/// Removes what a process that was killed had written in this folder, and not yet put in place.
pub fn remove_pending(folder: &Path) {
    let names = names_in(folder).unwrap_or_default();
    for name in names.iter().filter(|name| name.as_encoded_bytes().starts_with(TEMP_PREFIX.as_bytes())) {
        let path = folder.join(name);
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
}

/// Whether this is a file of sealmark's own: one with this extension, and this text near its start.
pub fn has_marker(path: &Path, extension: &str, marker: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
        && read_start(path, MARKER_BYTES).is_some_and(|start| String::from_utf8_lossy(&start).contains(marker))
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, file);
    write(&mut output)?;
    output.flush()
}

/// Where a path leads. It need not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)?;
    Ok(parent)
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// The first bytes of a regular file.
fn read_start(path: &Path, length: usize) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut start = Vec::with_capacity(length);
    File::open(path).ok()?.take(length as u64).read_to_end(&mut start).ok()?;
    Some(start)
}
