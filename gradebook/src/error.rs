//! Why a command was refused, or a request to Canvas failed.

use std::io;
use std::path::{Path, PathBuf};

use sealmark_formats::stage_exe::TOKEN_VARIABLE;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: {source}")]
    Write { path: PathBuf, source: io::Error },
    /// A mistake at one line of a teacher's file.
    #[error("{path}:{line}: {problem}")]
    Line { path: PathBuf, line: usize, problem: String },
    /// A mistake in a file as a whole.
    #[error("{path}: {problem}")]
    File { path: PathBuf, problem: String },
    /// The command cannot be carried out as it was given.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Table(#[from] sealmark_planner::table::Error),
    #[error(transparent)]
    Submissions(#[from] sealmark_planner::intake::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Canvas(#[from] CanvasError),
    #[error("cannot make a page: {0}")]
    Page(#[from] minijinja::Error),
    #[error("cannot make the workbook: {0}")]
    Workbook(#[from] rust_xlsxwriter::XlsxError),
    #[error("cannot make the zip: {0}")]
    Zip(#[from] zip::result::ZipError),
    #[error("cannot make JSON: {0}")]
    Json(serde_json::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// For `map_err`, as is [`Self::writing`].
    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Read { path: path.to_owned(), source }
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Write { path: path.to_owned(), source }
    }

    pub fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub fn line(path: &Path, line: usize, problem: impl ToString) -> Self {
        Self::Line { path: path.to_owned(), line, problem: problem.to_string() }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot keep a large class's results in a temporary file ({0}): set TMPDIR to a folder with room for them")]
pub struct StoreError(#[from] io::Error);

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> Self {
        Self::other(error)
    }
}

/// No text in here has the token or a URL's query, which may hold a file's key.
#[derive(Debug, thiserror::Error)]
pub enum CanvasError {
    #[error("Canvas does not accept the token: make a new one under Account, Settings, and put it in {TOKEN_VARIABLE}")]
    BadToken,
    #[error("Canvas is still throttling after {pauses} pauses: run the same command again later")]
    Throttled { pauses: u32 },
    /// The request had no effect.
    #[error("{place}: {problem}")]
    Refused { place: String, problem: String },
    /// Nor had this one.
    #[error("{place}: {problem}. The token's owner must be a teacher of this course")]
    Forbidden { place: String, problem: String },
    /// The request may or may not have had its effect.
    #[error("{place}: {problem}")]
    NoClearReply { place: String, problem: String },
}

impl CanvasError {
    /// No further request would fare better.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::BadToken | Self::Throttled { .. })
    }
}
