//! The results folder: one run at a time, and the earlier record stays until the new one is whole.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sealmark_formats::record;
use tracing::debug;

use crate::error::Error;

const JOURNAL: &str = "journal.jsonl";
const DRAFT_RECORD: &str = ".record.draft";
const SKIP_LIST: &str = ".skip.draft";
const DRAFT_BUFFER_BYTES: usize = 64 << 10;

/// A results folder that this run has to itself. Dropping it removes the run's temporary files.
pub(crate) struct ResultsFolder {
    path: PathBuf,
    /// The folder itself, open and locked.
    handle: File,
    made_by_this_run: bool,
}

/// The record while it is being written.
pub(crate) struct DraftRecord {
    file: BufWriter<File>,
    folder: PathBuf,
}

impl ResultsFolder {
    /// Makes the folder if need be, and locks it. It may not be one of the run's `inputs`.
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self, Error> {
        if is_among(path, inputs) {
            return Err(Error::FolderIsInput(path.to_owned()));
        }
        let made_by_this_run = !path.exists();
        fs::create_dir_all(path).map_err(unusable(path))?;
        let handle = File::open(path).map_err(unusable(path))?;
        // Some cluster file systems have no locks at all, and a run there goes on without one.
        if let Err(TryLockError::WouldBlock) = handle.try_lock() {
            return Err(Error::FolderInUse(path.to_owned()));
        }
        let folder = Self { path: path.to_owned(), handle, made_by_this_run };
        if folder.record().is_dir() {
            let source = io::Error::other(format!("its {} is a folder", record::FILE_NAME));
            return Err(Error::UnusableFolder { path: path.to_owned(), source });
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn record(&self) -> PathBuf {
        self.path.join(record::FILE_NAME)
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join(JOURNAL)
    }

    pub fn create_draft(&self) -> Result<DraftRecord, Error> {
        let file = File::create(self.path.join(DRAFT_RECORD)).map_err(unusable(&self.path))?;
        Ok(DraftRecord { file: BufWriter::with_capacity(DRAFT_BUFFER_BYTES, file), folder: self.path.clone() })
    }

    /// Writes the keys of the units that need not run, for `sealmark-harness --skip`, and returns the file.
    pub fn write_skip_list(&self, keys: &HashSet<String>) -> Result<PathBuf, Error> {
        let path = self.path.join(SKIP_LIST);
        let lines: String = keys.iter().map(|key| format!("{key}\n")).collect();
        fs::write(&path, lines).map_err(unwritable(&self.path))?;
        Ok(path)
    }

    /// Puts the finished draft in the record's place, and removes the journal, which has then served.
    pub fn commit(&self) -> Result<(), Error> {
        fs::rename(self.path.join(DRAFT_RECORD), self.record()).map_err(unwritable(&self.path))?;
        // The record is in place, so neither of these is worth failing the run for.
        let _ = self.handle.sync_all();
        let _ = fs::remove_file(self.journal());
        debug!(path = ?self.record(), "put the record in place");
        Ok(())
    }
}

impl Drop for ResultsFolder {
    fn drop(&mut self) {
        for name in [DRAFT_RECORD, SKIP_LIST] {
            let _ = fs::remove_file(self.path.join(name));
        }
        sealmark_gradebook::remove_unfinished_reports(&self.path);
        if self.made_by_this_run {
            // This fails unless the run has left nothing.
            let _ = fs::remove_dir(&self.path);
        }
    }
}

impl DraftRecord {
    pub fn write(&mut self, line: &[u8]) -> Result<(), Error> {
        self.file.write_all(line).map_err(unwritable(&self.folder))
    }

    /// Returns once all of the draft is on the disk.
    pub fn sync(mut self) -> Result<(), Error> {
        self.file.flush().map_err(unwritable(&self.folder))?;
        self.file.get_ref().sync_all().map_err(unwritable(&self.folder))
    }
}

/// Reports among the submissions would be graded next time, and a merged record would replace its own shard.
fn is_among(folder: &Path, inputs: &[PathBuf]) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    let record = folder.join(record::FILE_NAME);
    inputs.iter().filter_map(|input| input.canonicalize().ok()).any(|input| input == folder || input == record)
}

/// For `map_err`.
fn unusable(folder: &Path) -> impl FnOnce(io::Error) -> Error {
    |source| Error::UnusableFolder { path: folder.to_owned(), source }
}

/// For `map_err`.
fn unwritable(folder: &Path) -> impl FnOnce(io::Error) -> Error {
    |source| Error::WriteResults { path: folder.to_owned(), source }
}
