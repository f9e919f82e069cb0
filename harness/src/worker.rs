//! One thread, which runs one unit at a time, and runs it again if what went wrong may have been the machine's doing.

mod retry;
mod test_file;

use std::io;

use rustix::fs::statvfs;
use sealmark_formats::frame::Isolation;
use sealmark_formats::plan::{Item, UnitKind};
use tracing::debug;

use self::retry::{Decision, Ending, decide};
use crate::context::{RunContext, limits};
use crate::error::Error;
use crate::job::judges::Judges;
use crate::job::outcome::{CaseOutcome, UnitReport};
use crate::job::{Job, Sides};
use crate::process::ProcessError;

/// Its processes die with the thread that started them, so a worker stays on one thread.
pub struct Worker<'a> {
    context: &'a RunContext,
    sides: Sides<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(context: &'a RunContext, number: usize) -> Result<Self, Error> {
        Ok(Self { context, sides: Sides::new(context, number)? })
    }

    /// Starts one interpreter, which shows that a side can start at all.
    pub fn warm_up(&mut self, first_item: Option<&Item>) -> io::Result<()> {
        self.sides.warm_up(first_item)
    }

    /// The report of the item's unit with this index.
    pub fn run_unit(&mut self, job: Job<'_>, index: usize) -> UnitReport {
        match job.item.spec.units[index].kind {
            UnitKind::Test { .. } => self.run_test(job, index),
            _ => self.run_alone(job, index),
        }
    }

    /// The same, with no other test of its file before it.
    pub fn run_alone(&mut self, job: Job<'_>, index: usize) -> UnitReport {
        self.run_with_retries(job, &[index]).remove(0)
    }

    /// Returns the reports of the last attempt. Only the first unit's trouble is a reason for another.
    fn run_with_retries(&mut self, job: Job<'_>, indices: &[usize]) -> Vec<UnitReport> {
        let mut endings = Vec::new();
        loop {
            let mut reports = self.sides.run_units(job, indices);
            let report = &mut reports[0];
            if self.ran_out_of_disk(report) {
                let message = "the disk of the scratch folder is full: set TMPDIR to one with room";
                return vec![ProcessError::NotStarted(message.to_owned()).into()];
            }
            // Without a sandbox, student code can end any of the processes around it.
            if report.student_ran && self.context.sandbox.isolation() == Isolation::Unisolated {
                report.error = report.error.take().map(|error| ProcessError::JudgeLost(error.to_string()));
            }
            endings.push(Ending::of_report(report));
            match decide(&endings) {
                Decision::Keep => return reports,
                Decision::RetryWithoutStatement => {
                    let stopped = report.stopped_statement.take();
                    if !stopped.is_some_and(|stopped| job.submission.stopped_statements.add(stopped)) {
                        return reports;
                    }
                }
                Decision::Retry => {}
                Decision::RetryWithoutPreloading => job.submission.stop_preloading(),
            }
            debug!(?endings, error = ?report.error, "running a unit again");
        }
    }

    /// Does work that needs no student side, under the same rules for trying again.
    pub fn with_judges<T>(
        &mut self,
        mut work: impl FnMut(&mut Judges<'a>) -> Result<T, ProcessError>,
    ) -> Result<T, ProcessError> {
        let mut endings = Vec::new();
        loop {
            let result = work(&mut self.sides.judges);
            endings.push(Ending::of(result.as_ref().err(), false));
            if decide(&endings) == Decision::Keep {
                return result;
            }
            debug!(?endings, "asking the teacher side again");
        }
    }

    /// Whether a failure may be down to the disk having less room than the student is allowed.
    fn ran_out_of_disk(&self, report: &UnitReport) -> bool {
        let says_so = |outcome: &CaseOutcome| {
            outcome.detail.message.as_ref().is_some_and(|message| message.contains("No space left"))
        };
        let failures = report.outcomes.iter().filter(|outcome| outcome.is_failure());
        let needed_bytes = failures.map(|outcome| if says_so(outcome) { limits::DISK_BYTES } else { 1 }).max();
        needed_bytes.is_some_and(|needed| self.free_bytes().is_some_and(|free| free < needed))
    }

    /// `None` for a file system that has no fixed size, which reports no blocks at all.
    fn free_bytes(&self) -> Option<u64> {
        let disk = statvfs(&self.sides.unit_folder).ok()?;
        (disk.f_blocks > 0).then(|| disk.f_bavail * disk.f_frsize)
    }
}
