//! Supervises a unit of another grader's tests.
//!
//! The teacher side chooses their order, since a notebook's cells decide it, and tells the host as each starts and ends.
//! A test that loses the student side costs only itself: the unit starts again without it.

use std::collections::BTreeMap;

use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::plan::Unit;

use super::clocks::{Clocks, Milestone};
use crate::context::limits;
use crate::job::figures;
use crate::job::judges::JudgeKind;
use crate::job::outcome::{CaseOutcome, Failure, TEXT_CHARS};
use crate::job::requests::Request;
use crate::job::unit::{Interruption, RunningUnit, split};
use crate::process::ProcessError;

/// What a unit's attempts have found so far.
#[derive(Default)]
pub struct Progress {
    /// By name. A unit of hidden tests also runs the visible ones, for what they leave behind.
    outcomes: BTreeMap<String, CaseOutcome>,
    /// The tests that lost the student side.
    stopped: Vec<String>,
    running: Option<String>,
    /// Why the tests that have no outcome cannot run.
    obstacle: Option<Failure>,
    has_ended: bool,
}

impl Progress {
    pub fn is_complete(&self, unit: &Unit) -> bool {
        self.has_ended || unit.cases.iter().all(|case| self.outcomes.contains_key(&case.name))
    }

    /// One for each of the unit's cases.
    pub fn into_outcomes(mut self, unit: &Unit) -> Vec<CaseOutcome> {
        let not_run = || Failure::of(Event::NoVerdict, Origin::SuiteTest, "the test was never run");
        let obstacle = self.obstacle.unwrap_or_else(not_run);
        let outcome_of = |name| self.outcomes.remove(name).unwrap_or_else(|| obstacle.clone().into());
        unit.cases.iter().map(|case| &case.name).map(outcome_of).collect()
    }

    fn finish(&mut self, unit: &mut RunningUnit<'_, '_>, mut outcome: CaseOutcome) -> Result<(), ProcessError> {
        outcome.show_output(&unit.student.take_output(), TEXT_CHARS);
        unit.finish_case(outcome)?;
        let (Some(name), Some(outcome)) = (self.running.take(), unit.report.outcomes.pop()) else {
            return Err(unit.judge.lose("the end of a test that had not started".to_owned()));
        };
        if unit.student.has_ended() {
            self.stopped.push(name.clone());
        }
        self.outcomes.insert(name, outcome);
        Ok(())
    }
}

/// One attempt, in one pair of processes.
pub fn run(unit: &mut RunningUnit<'_, '_>, progress: &mut Progress) -> Result<(), ProcessError> {
    let mut was_loading = false;
    let Err(failure) = split(supervise(unit, progress, &mut was_loading))? else {
        return Ok(());
    };
    // Every other test would only load the same file again.
    let stops_all = was_loading && unit.job.item.spec.files.len() == 1;
    match progress.running.clone().filter(|_| !stops_all) {
        Some(name) => {
            progress.finish(unit, failure.into())?;
            progress.stopped.push(name);
        }
        None => {
            progress.obstacle = Some(failure);
            progress.has_ended = true;
        }
    }
    Ok(())
}

fn supervise(
    unit: &mut RunningUnit<'_, '_>,
    progress: &mut Progress,
    was_loading: &mut bool,
) -> Result<(), Interruption> {
    let item = unit.job.item;
    let idle_share = unit.idle_share()?;
    unit.start_teacher_code(JudgeKind::ForOtherGrader(&item.spec))?;
    unit.prepare_student_side(idle_share)?;

    let names = unit.spec.cases.iter().map(|case| case.name.as_str());
    let request = Request::RunGraderTests {
        answer_bytes: unit.student.limits.answer_bytes,
        files: item.grader_files(),
        wanted: names.filter(|name| !progress.outcomes.contains_key(*name)).collect(),
        stopped: &progress.stopped,
        runs_hidden: unit.spec.cases.iter().any(|case| case.hidden),
    };
    let mut clocks = Clocks::start(unit, item.spec.timeout)?;
    unit.lend_student_to_tests(&request, limits::test_seconds(item.spec.timeout))?;
    loop {
        *was_loading = clocks.is_loading();
        match clocks.serve_next_message(unit)? {
            None => {
                clocks.check_student_limits(unit)?;
                continue;
            }
            Some(Milestone::TestStarted(name)) => {
                unit.student.take_output();
                progress.running = Some(name);
            }
            Some(Milestone::TestEnded(end)) => {
                let outcome = super::across::accept(unit, *end)?;
                progress.finish(unit, outcome)?;
                if unit.student.has_ended() {
                    return Ok(());
                }
            }
            Some(Milestone::FileLoaded) => {}
            Some(Milestone::Replied) => {
                progress.has_ended = true;
                return Ok(figures::collect(unit)?);
            }
        }
        clocks.begin_test(unit, item.spec.timeout)?;
        unit.judge.process()?.answer(&())?;
    }
}
