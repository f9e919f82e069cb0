//! Tries an item's `solution` before any student. A case that it fails is the teacher's fault, whoever is graded.
//!
//! The solution runs as a submission does, so this holds for every kind of unit. Each unit is tried once a run, by
//! whichever worker comes to it first, and not at all if every student's result for it is reused.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use sealmark_formats::blame::{Event, Fact, Origin};
use sealmark_formats::plan::{Submission, UnitKind};
use sealmark_planner::solution;
use tracing::{debug, debug_span};

use crate::error::Error;
use crate::job::Job;
use crate::job::item::LoadedItem;
use crate::job::outcome::{CaseOutcome, Failure, Judgement, UnitReport};
use crate::job::submission::LoadedSubmission;
use crate::job::trace::place;
use crate::worker::Worker;

pub struct Trial {
    /// As the spec names it.
    file: String,
    solution: LoadedSubmission,
    /// One for each of the item's units.
    reports: Vec<OnceLock<UnitReport>>,
    /// The first unit that [`Self::run_remaining`] has not given to a worker.
    next_unit: AtomicUsize,
}

impl Trial {
    /// `None` if the item names no solution.
    pub fn new(bundle: &Path, item: &LoadedItem) -> Result<Option<Self>, Error> {
        let Some(file) = item.spec.solution.clone() else { return Ok(None) };
        let submission = solution::submission(bundle, &item.spec, &file);
        let submission = submission.map_err(|source| Error::Read { path: bundle.join(&file), source })?;
        let solution = LoadedSubmission::load(item, &submission).map_err(Error::Prepare)?;
        let reports = item.spec.units.iter().map(|_| OnceLock::new()).collect();
        Ok(Some(Self { file, solution, reports, next_unit: AtomicUsize::new(0) }))
    }

    pub fn is_of(&self, submission: &Submission) -> bool {
        self.solution.digest == submission.digest
    }

    /// Tries units until each has been started. Workers that all begin with this share the work, and do not wait.
    pub fn run_remaining(&self, worker: &mut Worker<'_>, item: &LoadedItem) {
        loop {
            let index = self.next_unit.fetch_add(1, Ordering::Relaxed);
            if index >= self.reports.len() {
                return;
            }
            self.report(worker, item, index);
        }
    }

    /// What the solution did in the unit with this index. It has no outcomes for the rules or the linter, which bind
    /// students alone.
    pub fn report(&self, worker: &mut Worker<'_>, item: &LoadedItem, index: usize) -> &UnitReport {
        self.reports[index].get_or_init(|| {
            let unit = &item.spec.units[index];
            if matches!(unit.kind, UnitKind::Rules | UnitKind::Lint) {
                return UnitReport::default();
            }
            let _span = debug_span!("solution", item = ?item.spec.name, name = ?unit.name).entered();
            let report = worker.run_unit(Job { item, submission: &self.solution }, index);
            debug!(cpu = ?report.cpu_by_case, "tried the solution");
            report
        })
    }

    /// Runs a student's unit, but for the cases that the solution fails.
    pub fn run_unit(&self, worker: &mut Worker<'_>, job: Job<'_>, index: usize) -> UnitReport {
        let tried = self.report(worker, job.item, index);
        if let Some(error) = &tried.error {
            return error.clone().into();
        }
        let is_hopeless = !tried.outcomes.is_empty() && tried.outcomes.iter().all(CaseOutcome::is_failure);
        let mut report = if is_hopeless {
            UnitReport { outcomes: tried.outcomes.clone(), ..UnitReport::default() }
        } else {
            worker.run_unit(job, index)
        };
        for (students, solutions) in report.outcomes.iter_mut().zip(&tried.outcomes) {
            if let Judgement::Failed(fact) = solutions.judgement {
                *students = self.teachers_failure(fact, solutions).into();
            }
        }
        report
    }

    /// What everyone gets for a case that the solution failed in this way.
    fn teachers_failure(&self, fact: Fact, outcome: &CaseOutcome) -> Failure {
        let detail = &outcome.detail;
        // The message names the solution's line as one of the student's file.
        let why = detail.message.as_deref().unwrap_or_default();
        let why = why.strip_suffix(&place(detail.trace.last())).unwrap_or(why);
        let message = match fact.event {
            Event::Mistake => why.to_owned(),
            _ => format!("the solution {} fails this case, as `sealmark check` shows: {why}", self.file),
        };
        let mut failure = Failure::of(fact.event, Origin::Solution, message);
        failure.detail.call.clone_from(&detail.call);
        failure
    }
}
