//! Runs some of one test file's tests in one pair of processes, with a report for each.
//!
//! [`across`] is the usual way, with the tests on the teacher side. [`together`] runs them in the student's process.
//! [`other_grader`] runs the tests of otter, nbgrader, ok and doctest in the same way as the first.
//! [`stand_in`] runs a file with no submission at all. What a test starts is one of the [`programs`].
//! `worker/test_file.rs` decides which tests run with which.

mod across;
mod clocks;
pub mod other_grader;
mod programs;
pub mod stand_in;
pub mod together;

use std::{io, mem};

use sealmark_formats::frame::Detail;
use sealmark_formats::plan::{Unit, UnitKind};

use super::figures;
use super::outcome::{CaseOutcome, Judgement, TEXT_CHARS, UnitReport};
use super::unit::{RunningUnit, split};
use crate::process::ProcessError;

/// What a suite's test showed, besides its verdict.
#[derive(Clone, Debug, Default)]
pub struct TestFindings {
    /// The file's top level failed, so each of its tests has this same outcome.
    pub failed_to_load: bool,
    /// An operator of the submission's gave an answer that only `trust_eq` admits.
    pub needed_trust: bool,
    /// A data file that the test read after the submission's code had changed it.
    pub changed_data: Option<String>,
}

/// Runs the item's units with these indices, which are tests of one file, until they or a process end.
///
/// The last test that was begun has the unit's own report. Those before it are added to `earlier`.
pub fn run(
    unit: &mut RunningUnit<'_, '_>,
    indices: &[usize],
    earlier: &mut Vec<UnitReport>,
) -> Result<(), ProcessError> {
    let is_together = unit.spec.settings.together;
    let mut tests = Tests { unit, indices, earlier, is_loaded: false };
    let ended = if is_together { together::run(&mut tests) } else { across::run(&mut tests) };
    if let Err(failure) = split(ended)? {
        tests.unit.report.findings.failed_to_load = !tests.is_loaded;
        tests.finish(failure.into())?;
    }
    Ok(())
}

/// The test's file, and its id there.
pub fn place_of(unit: &Unit) -> Option<(&str, &str)> {
    match &unit.kind {
        UnitKind::Test { file, id } => Some((file, id)),
        _ => None,
    }
}

/// The tests that one pair of processes is to run.
struct Tests<'t, 'u, 'a> {
    unit: &'t mut RunningUnit<'u, 'a>,
    indices: &'t [usize],
    earlier: &'t mut Vec<UnitReport>,
    /// The file's top level has run.
    is_loaded: bool,
}

impl<'u> Tests<'_, 'u, '_> {
    fn file(&self) -> &'u str {
        place_of(self.unit.spec).unwrap_or_default().0
    }

    fn specs(&self) -> impl Iterator<Item = &'u Unit> {
        let units = &self.unit.job.item.spec.units;
        self.indices.iter().map(|index| &units[*index])
    }

    /// CPU seconds for the student's part of this test.
    fn timeout_of(&self, test: &Unit) -> f64 {
        test.settings.timeout.unwrap_or(self.unit.job.item.spec.timeout)
    }

    fn note_loaded(&mut self) {
        self.is_loaded = true;
        self.unit.report.cpu_to_load = self.unit.student.lap();
    }

    /// Records how the running test ended.
    fn finish(&mut self, mut outcome: CaseOutcome) -> Result<(), ProcessError> {
        outcome.show_output(&self.unit.student.take_output(), TEXT_CHARS);
        Ok(self.unit.finish_case(outcome)?)
    }

    /// The last test gets the figures of all, unless that would show a student what a hidden one led to.
    fn collect_figures(&mut self) -> io::Result<()> {
        let is_hidden = |test: &Unit| test.cases.iter().any(|case| case.hidden);
        if is_hidden(self.unit.spec) || !self.specs().any(is_hidden) {
            figures::collect(self.unit)?;
        }
        Ok(())
    }

    /// Moves on to the next test, unless there is none or the student side has ended.
    fn advance(&mut self) -> bool {
        let Some(&index) = self.indices.get(self.earlier.len() + 1) else { return false };
        if self.unit.student.has_ended() {
            return false;
        }
        self.unit.report.spent = self.unit.student.take_spent();
        let next_report = UnitReport { student_ran: true, ..UnitReport::default() };
        self.earlier.push(mem::replace(self.unit.report, next_report));
        self.unit.notebook_stopwatch = None;
        self.unit.index = index;
        self.unit.spec = &self.unit.job.item.spec.units[index];
        true
    }
}

fn skipped(reason: String) -> CaseOutcome {
    CaseOutcome { judgement: Judgement::Skipped, detail: Detail { message: Some(reason), ..Detail::default() } }
}
