//! The seam between running a unit and the language that the submission is written in.

use std::io;
use std::sync::Arc;

use super::Job;
use super::analysis::Analysis;
use crate::process::ProcessError;
use crate::process::student::StudentProcess;

/// Prepares and starts submissions for one worker.
pub trait Driver<'a> {
    /// Does what is needed once a job, before any of its units. It runs none of the student's code.
    fn analyse(&mut self, job: Job<'_>) -> Result<Arc<Analysis>, ProcessError>;

    /// Puts the job's files in the unit's folder, and starts a confined process there that has run no student code.
    fn start(&mut self, job: Job<'_>, index: usize) -> io::Result<StudentProcess<'a>>;

    /// Ends any process that [`Self::analyse`] kept for [`Self::start`].
    fn discard_spare(&mut self) -> io::Result<()>;
}
