//! What can go wrong in intake: with an input as a whole, which stops the run, or with one file, which does not.

use std::io;
use std::path::{Path, PathBuf};

use super::limits::{self, mib};
use crate::spreadsheet;

/// Why the class cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {reason}", path.display())]
    Input { path: PathBuf, reason: String },
    #[error(transparent)]
    Table(#[from] spreadsheet::Error),
    #[error("{}: {reason}", path.display())]
    Roster { path: PathBuf, reason: String },
    #[error("{} changed after the plan was made: grade again", .0.display())]
    Changed(PathBuf),
}

impl Error {
    pub(super) fn input(path: &Path, reason: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), reason: reason.to_string() }
    }
}

/// Why a file cannot be read. Each reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("is not a regular file")]
    Special,
    #[error("is larger than the limit of {}", mib(*.0))]
    TooLarge(u64),
    #[error("unpacks to more than the limit of {}", mib(limits::UNPACKED))]
    UnpacksTooLarge,
    #[error("is damaged ({0})")]
    Damaged(String),
    #[error("is encrypted with a password")]
    Encrypted,
    #[error("is in an unsupported format ({0}): unpack it by hand")]
    Unsupported(String),
    #[error("holds two files of the same name: unpack it by hand")]
    DuplicateNames,
    #[error("is not a readable notebook ({0})")]
    Notebook(String),
    #[error("{}", crate::text::NOT_TEXT)]
    NotText,
}
