//! The results folder: one run at a time, and the earlier record stays until the new one is whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sealmark_recorder::record;

use crate::error::Error;

const JOURNAL: &str = "journal.jsonl";
const DRAFT: &str = ".record.draft";
const SKIP: &str = ".skip.draft";

pub(crate) struct Results {
    pub folder: PathBuf,
    /// The folder itself, locked.
    lock: File,
    created: bool,
}

/// The record while it is being written.
pub(crate) struct Draft {
    file: BufWriter<File>,
    folder: PathBuf,
}

impl Results {
    pub fn open(folder: &Path) -> Result<(Self, Draft), Error> {
        let unusable = |source| Error::Folder { path: folder.to_owned(), source };
        let created = !folder.exists();
        fs::create_dir_all(folder).map_err(unusable)?;
        let lock = File::open(folder).map_err(unusable)?;
        // Some cluster file systems have no locks at all, and a run there goes on without one.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy(folder.to_owned()));
        }
        let results = Self { folder: folder.to_owned(), lock, created };
        if results.record().is_dir() {
            return Err(unusable(io::Error::other(format!("its {} is a folder", record::FILE_NAME))));
        }
        let file = BufWriter::with_capacity(64 << 10, File::create(folder.join(DRAFT)).map_err(unusable)?);
        Ok((results, Draft { file, folder: folder.to_owned() }))
    }

    pub fn record(&self) -> PathBuf {
        self.folder.join(record::FILE_NAME)
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join(JOURNAL)
    }

    /// Writes the keys of the units that need not run, and returns the file.
    pub fn skip_list(&self, keys: &str) -> Result<PathBuf, Error> {
        let path = self.folder.join(SKIP);
        fs::write(&path, keys).map_err(unwritten(&self.folder))?;
        Ok(path)
    }

    /// Puts the finished draft in the record's place. The journal has then served.
    pub fn commit(&self) -> Result<(), Error> {
        fs::rename(self.folder.join(DRAFT), self.record()).map_err(unwritten(&self.folder))?;
        let _ = self.lock.sync_all();
        let _ = fs::remove_file(self.journal());
        Ok(())
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        for name in [DRAFT, SKIP] {
            let _ = fs::remove_file(self.folder.join(name));
        }
        if self.created {
            // This fails unless the run has left nothing.
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

impl Draft {
    pub fn write(&mut self, line: &[u8]) -> Result<(), Error> {
        self.file.write_all(line).map_err(unwritten(&self.folder))
    }

    pub fn sync(mut self) -> Result<(), Error> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_all()).map_err(unwritten(&self.folder))
    }
}

fn unwritten(folder: &Path) -> impl Fn(io::Error) -> Error {
    |source| Error::Write { path: folder.to_owned(), source }
}
