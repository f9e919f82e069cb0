//! A job: one student's units of one item. This layer decides what to ask of each side, and makes the verdicts.
//!
//! [`Sides::run_units`] is the way in. The [`driver`] analyses the submission once, and starts a student side for each
//! unit. [`calls`] then runs a case or a scenario, [`program`] a whole program, and [`suite`] a file's tests.
//! Whatever fails becomes an
//! [`outcome::Failure`], which states a fact and leaves the cause to `sealmark_formats::blame`.

mod analysis;
pub mod built;
mod calls;
mod case_files;
pub mod cells;
mod driver;
mod figures;
pub mod item;
pub mod judges;
pub mod lint;
pub mod outcome;
mod program;
mod python;
pub mod requests;
mod script;
pub mod submission;
pub mod suite;
pub mod trace;
mod unit;
mod unset_names;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use sealmark_formats::plan::{Item, UnitKind};
use tracing::debug;

use self::analysis::Analysis;
use self::built::BuiltDriver;
use self::driver::Driver;
use self::item::LoadedItem;
use self::judges::Judges;
use self::outcome::UnitReport;
use self::python::PythonDriver;
use self::submission::LoadedSubmission;
use self::suite::other_grader;
use self::unit::RunningUnit;
use crate::context::RunContext;
use crate::context::scratch::UNIT_FOLDER;
use crate::context::shutdown::lock;
use crate::error::Error;
use crate::process::ProcessError;
use crate::workdir;

/// One student's files, and the item that they are graded for.
#[derive(Clone, Copy)]
pub struct Job<'j> {
    pub item: &'j LoadedItem,
    pub submission: &'j LoadedSubmission,
}

impl Job<'_> {
    /// The submission's analysis, which `analyse` makes if there is none yet.
    fn analysis_or<E>(self, analyse: impl FnOnce() -> Result<Analysis, E>) -> Result<Arc<Analysis>, E> {
        // Another worker that has a unit of the same job waits here.
        let mut slot = lock(&self.submission.analysis);
        if let Some(analysis) = &*slot {
            return Ok(Arc::clone(analysis));
        }
        let analysis = Arc::new(analyse()?);
        debug!(is_whole = analysis.is_whole, imports = ?analysis.imports, "analysed a submission");
        self.item.keep_analysis(&self.submission.digest, &analysis);
        *slot = Some(Arc::clone(&analysis));
        Ok(analysis)
    }
}

/// One worker's means of starting both sides. Their processes die with the thread that started them.
pub struct Sides<'a> {
    context: &'a RunContext,
    worker_number: usize,
    /// The working folder of one unit after another. Both sides can write it.
    pub unit_folder: PathBuf,
    python: PythonDriver<'a>,
    built: BuiltDriver<'a>,
    pub judges: Judges<'a>,
}

impl<'a> Sides<'a> {
    pub fn new(context: &'a RunContext, worker_number: usize) -> Result<Self, Error> {
        let unit_folder = context.scratch.folder(&format!("{worker_number}/{UNIT_FOLDER}"))?;
        let private_folder = context.scratch.folder(&format!("{worker_number}/teacher"))?;
        let python = PythonDriver::new(context, unit_folder.clone());
        let built = BuiltDriver::new(context, unit_folder.clone());
        let judges = Judges::new(context, unit_folder.clone(), private_folder);
        Ok(Self { context, worker_number, unit_folder, python, built, judges })
    }

    fn driver(&mut self, job: Job<'_>) -> &mut dyn Driver<'a> {
        if job.item.spec.commands.is_some() { &mut self.built } else { &mut self.python }
    }

    /// Starts one interpreter, which shows that a side can start at all.
    pub fn warm_up(&mut self, first_item: Option<&Item>) -> io::Result<()> {
        self.judges.warm_up(first_item)
    }

    /// Makes one attempt at the item's units with these indices: one unit, or some of one file's tests.
    ///
    /// There is a report for each that was begun, and so at least one.
    pub fn run_units(&mut self, job: Job<'_>, indices: &[usize]) -> Vec<UnitReport> {
        let mut reports = Vec::new();
        let mut last = UnitReport::default();
        let mut attempt = |sides: &mut Self| {
            let filled = sides.fill_reports(job, indices, &mut reports, &mut last);
            let cleaned = sides.context.sandbox.clean_up(&sides.unit_folder);
            filled.and(cleaned.map_err(ProcessError::from))
        };
        let has_secret = indices.iter().any(|index| job.item.spec.has_hidden_case(*index));
        let result = if has_secret { self.leaving_no_trace(attempt) } else { attempt(self) };
        if let Err(error) = result {
            last.error = Some(error);
        }
        if reports.is_empty() || last.error.is_some() || !last.outcomes.is_empty() {
            reports.push(last);
        }
        for report in &mut reports {
            let messages = report.outcomes.iter_mut().filter_map(|outcome| outcome.detail.message.as_mut());
            for message in messages.chain(&mut report.notes) {
                job.submission.sources.name_notebooks(message);
            }
        }
        reports
    }

    /// Keeps nothing of the folder that `work` used. Code could write a hidden input into what a kept file has besides
    /// its bytes, such as its times, and read it back in a case whose feedback is shown.
    fn leaving_no_trace(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), ProcessError>,
    ) -> Result<(), ProcessError> {
        workdir::empty(&self.unit_folder)?;
        let size = fs::metadata(&self.unit_folder)?.len();
        let result = work(self);
        workdir::empty(&self.unit_folder)?;
        // On most file systems a folder never shrinks. The sandboxes are bound to it, so a new one needs new sides.
        if fs::metadata(&self.unit_folder)?.len() != size {
            fs::remove_dir(&self.unit_folder)?;
            *self = Self::new(self.context, self.worker_number).map_err(io::Error::other)?;
        }
        result
    }

    fn fill_reports(
        &mut self,
        job: Job<'_>,
        indices: &[usize],
        earlier: &mut Vec<UnitReport>,
        report: &mut UnitReport,
    ) -> Result<(), ProcessError> {
        let index = indices[0];
        match &job.item.spec.units[index].kind {
            UnitKind::Lint => {
                let outcome = lint::run(self.context, &self.unit_folder, &job.item.spec, &job.submission.files)?;
                report.outcomes.push(outcome);
                Ok(())
            }
            UnitKind::Rules => {
                let analysis = self.driver(job).analyse(job)?;
                self.driver(job).discard_spare()?;
                report.outcomes.push(analysis.judge_rules(job));
                Ok(())
            }
            UnitKind::Program => self.run_programs(job, index, report),
            UnitKind::Calls => self.with_student_side(job, index, report, calls::run),
            UnitKind::Test { .. } => {
                self.with_student_side(job, index, report, |unit| suite::run(unit, indices, earlier))
            }
            UnitKind::OtherGrader => {
                let unit = &job.item.spec.units[index];
                let mut progress = other_grader::Progress::default();
                while !progress.is_complete(unit) {
                    self.with_student_side(job, index, report, |unit| other_grader::run(unit, &mut progress))?;
                }
                report.outcomes = progress.into_outcomes(unit);
                Ok(())
            }
        }
    }

    /// Gives each of the unit's cases a process of its own, in one folder.
    fn run_programs(&mut self, job: Job<'_>, index: usize, report: &mut UnitReport) -> Result<(), ProcessError> {
        let analysis = self.driver(job).analyse(job)?;
        for case in 0..job.item.spec.units[index].cases.len() {
            if let Some(Err(failure)) = &analysis.build {
                report.outcomes.push(failure.clone().into());
                report.cpu_by_case.push(Duration::ZERO);
                continue;
            }
            let driver = self.driver(job);
            let student = if case == 0 { driver.start(job, index)? } else { driver.start_next(job, index, case)? };
            let mut unit = RunningUnit::new(job, index, &analysis, student, &mut self.judges, report);
            let outcome = program::run(&mut unit, case);
            unit.end().and(outcome)?;
        }
        Ok(())
    }

    /// Starts a student side, has `run` use it, and ends both sides whatever happens.
    fn with_student_side(
        &mut self,
        job: Job<'_>,
        index: usize,
        report: &mut UnitReport,
        run: impl FnOnce(&mut RunningUnit<'_, 'a>) -> Result<(), ProcessError>,
    ) -> Result<(), ProcessError> {
        let analysis = self.driver(job).analyse(job)?;
        let student = self.driver(job).start(job, index)?;
        let mut unit = RunningUnit::new(job, index, &analysis, student, &mut self.judges, report);
        let outcome = run(&mut unit);
        // If a fork server has died, that is the real reason for whatever `run` saw.
        unit.end().and(outcome)
    }
}
