//! Supervises a test file's tests that run on the teacher side.

use super::clocks::{Clocks, Milestone};
use super::{Tests, place_of, skipped};
use crate::context::limits;
use crate::job::judges::JudgeKind;
use crate::job::outcome::CaseOutcome;
use crate::job::requests::{Request, TestToRun};
use crate::job::unit::{Interruption, RunningUnit};
use crate::process::judge::messages::TestEnd;

pub(super) fn run(tests: &mut Tests<'_, '_, '_>) -> Result<(), Interruption> {
    let item = &tests.unit.job.item.spec;
    let idle_share = tests.unit.idle_share()?;
    tests.unit.start_teacher_code(JudgeKind::ForSuite(item))?;
    tests.unit.prepare_student_side(idle_share)?;

    let longest = tests.specs().map(|test| tests.timeout_of(test)).fold(item.timeout, f64::max);
    let to_run = tests.specs().map(|test| TestToRun {
        id: place_of(test).unwrap_or_default().1,
        trust_eq: test.settings.trust_eq,
        pristine_data: test.settings.pristine_data,
    });
    let answer_bytes = tests.unit.student.limits.answer_bytes;
    let request = Request::RunTests { answer_bytes, file: tests.file(), tests: to_run.collect() };
    let mut clocks = Clocks::start(tests.unit, item.timeout)?;
    tests.unit.lend_student_to_tests(&request, limits::test_seconds(longest))?;
    loop {
        match clocks.serve_next_message(tests.unit)? {
            None => {
                clocks.check_student_limits(tests.unit)?;
                continue;
            }
            Some(Milestone::FileLoaded) => tests.note_loaded(),
            Some(Milestone::TestStarted(_)) => {}
            Some(Milestone::TestEnded(end)) => {
                let outcome = accept(tests.unit, *end)?;
                tests.finish(outcome)?;
                if !tests.advance() {
                    return Ok(tests.collect_figures()?);
                }
            }
            Some(Milestone::Replied) => return Ok(()),
        }
        clocks.begin_test(tests.unit, tests.timeout_of(tests.unit.spec))?;
        tests.unit.judge.process()?.answer(&())?;
    }
}

pub(super) fn accept(unit: &mut RunningUnit<'_, '_>, end: TestEnd) -> Result<CaseOutcome, Interruption> {
    if let Some(reason) = unit.student.output_overrun() {
        let stop = unit.student.stop(reason)?;
        return Err(unit.failure_of_stop(stop).into());
    }
    unit.report.findings.needed_trust = end.needed_trust;
    unit.report.findings.changed_data = end.changed_data;
    let mut outcome = match (end.failure, end.skipped) {
        (Some(failure), _) => unit.accept_failure(failure)?.into(),
        (None, Some(reason)) => skipped(reason),
        (None, None) => CaseOutcome::passed(),
    };
    outcome.detail.leaderboard_value = end.leaderboard_value;
    Ok(outcome)
}
