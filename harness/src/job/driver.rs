//! The seam between running a unit and the language that the submission is written in.

use std::io;
use std::sync::Arc;

use super::Job;
use super::analysis::Analysis;
use crate::process::ProcessError;
use crate::process::student::StudentProcess;

/// Prepares and starts submissions for one worker.
pub trait Driver<'a> {
    /// Does what is needed once a job, before any of its units. It is where a submission is built.
    fn analyse(&mut self, job: Job<'_>) -> Result<Arc<Analysis>, ProcessError>;

    /// Puts the job's files in the unit's folder, and starts a confined process there for its first case.
    /// A Python one has run no student code, and waits for requests. A built one is the program itself.
    fn start(&mut self, job: Job<'_>, index: usize) -> io::Result<StudentProcess<'a>>;

    /// Starts a process for a later case of a unit of programs, in the folder as the earlier cases have left it.
    fn start_next(&mut self, job: Job<'_>, index: usize, case: usize) -> io::Result<StudentProcess<'a>>;

    /// Ends any process that [`Self::analyse`] kept for [`Self::start`].
    fn discard_spare(&mut self) -> io::Result<()>;
}
