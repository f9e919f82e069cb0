//! Supervises tests that run on the teacher side.
//!
//! A test talks to the student side directly, since it may send a great many messages. It tells the host what the host
//! needs in order to keep both clocks and the limit on output, and the host ends whichever side passes its limit.

use std::time::Duration;

use sealmark_formats::blame::Origin;
use sealmark_watchdog::Stopwatch;

use super::programs::TestPrograms;
use super::{Tests, place_of, skipped};
use crate::context::limits;
use crate::job::judges::JudgeKind;
use crate::job::outcome::{CaseOutcome, Failure};
use crate::job::requests::{Request, TestToRun};
use crate::job::unit::{Interruption, RunningUnit, failure_of_overrun};
use crate::process::ProcessError;
use crate::process::judge::Heard;
use crate::process::judge::messages::{Message, TestEnd};
use crate::process::student::{Budget, Output, Stop};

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
    let mut programs = TestPrograms::new(tests.unit.student.context(), item.timeout);
    tests.unit.lend_student_to_tests(&request, limits::test_seconds(longest))?;
    loop {
        match clocks.serve_next_message(tests.unit, &mut programs)? {
            None => {
                clocks.check_student_limits(tests.unit)?;
                check_programs(tests.unit, &mut programs)?;
                continue;
            }
            Some(Milestone::FileLoaded) => tests.note_loaded(),
            Some(Milestone::TestEnded(end)) => {
                let outcome = accept(tests.unit, *end)?;
                tests.finish(outcome)?;
                if !tests.advance() {
                    return Ok(());
                }
            }
            Some(Milestone::GaveUp) => return Ok(()),
        }
        clocks = Clocks::start(tests.unit, tests.timeout_of(tests.unit.spec))?;
        programs.begin_test(tests.timeout_of(tests.unit.spec))?;
        tests.unit.judge.process()?.answer(&())?;
    }
}

fn check_programs(unit: &mut RunningUnit<'_, '_>, programs: &mut TestPrograms<'_>) -> Result<(), Interruption> {
    let Some(stop) = programs.look(unit)? else { return Ok(()) };
    unit.judge.close()?;
    Err(Failure::of(stop.event, Origin::StudentCall, format!("the program {}", stop.message)).into())
}

fn accept(unit: &mut RunningUnit<'_, '_>, end: TestEnd) -> Result<CaseOutcome, Interruption> {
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

/// The teacher side waits for the host after each of the first two.
enum Milestone {
    FileLoaded,
    TestEnded(Box<TestEnd>),
    /// The last test left the two sides unfit for another.
    GaveUp,
}

/// What the student side's time is being spent on: the test's calls, or loading a file.
struct StudentWork {
    stopwatch: Stopwatch,
    cpu_seconds: f64,
    loading: Option<String>,
}

/// The student side's clocks during one test, or during the file's top level.
struct Clocks {
    work: StudentWork,
    /// Loading a file has a budget of its own, and takes nothing from the work that needed it.
    paused: Vec<StudentWork>,
    /// The test is waiting for the student side. Each side's wall clock runs only in its own turn.
    is_students_turn: bool,
}

impl Clocks {
    fn start(unit: &RunningUnit<'_, '_>, cpu_seconds: f64) -> Result<Self, ProcessError> {
        let stopwatch = unit.student.start_stopwatch(Budget::seconds(cpu_seconds))?;
        let work = StudentWork { stopwatch, cpu_seconds, loading: None };
        Ok(Self { work, paused: Vec::new(), is_students_turn: false })
    }

    fn serve_next_message(
        &mut self,
        unit: &mut RunningUnit<'_, '_>,
        programs: &mut TestPrograms<'_>,
    ) -> Result<Option<Milestone>, Interruption> {
        let heard = unit.judge.listen(self.work.stopwatch.next_check().min(programs.next_look()))?;
        if !self.is_students_turn {
            self.work.stopwatch.skip_wait();
        }
        let message = match heard {
            Heard::Message(message) => message,
            Heard::Overran(overrun) => return Err(failure_of_overrun(overrun).into()),
            Heard::Silence => return Ok(None),
        };
        match message {
            Message::FileLoaded => return Ok(Some(Milestone::FileLoaded)),
            Message::TestEnded(end) => return Ok(Some(Milestone::TestEnded(end))),
            Message::Reply(_) => return Ok(Some(Milestone::GaveUp)),
            Message::Failed(reported) => return Err(unit.accept_failure(*reported)?.into()),
            Message::Note(note) => unit.take_note(note),
            Message::Progress { messages, bytes, waited_micros, waiting } => {
                let waited = Duration::from_micros(waited_micros);
                self.work.stopwatch.add_wait(waited);
                unit.judge.process()?.leave_out_wait(waited);
                self.work.stopwatch.extend(limits::crossing_time(messages, bytes));
                self.is_students_turn = waiting;
                unit.judge.process()?.set_waiting(waiting);
            }
            Message::Printed { stdout, stderr } => {
                unit.student.add_output(Output { stdout: stdout.0, stderr: stderr.0 });
            }
            Message::Loading(file) => self.start_loading(unit, file)?,
            Message::Loaded => self.end_loading(unit)?,
            Message::StartProgram(request) => programs.start(unit, request)?,
            Message::SignalProgram { pid, signal } => programs.signal(pid, signal),
            Message::HungUp => {
                let stop = unit.student.explain_hang_up()?;
                return Err(unit.failure_of_stop(stop).into());
            }
            _ => return Err(unit.judge.lose("a message that is not due".to_owned()).into()),
        }
        Ok(None)
    }

    fn start_loading(&mut self, unit: &mut RunningUnit<'_, '_>, file: String) -> Result<(), ProcessError> {
        let cpu_seconds = limits::load_seconds(unit.job.item.spec.timeout);
        let stopwatch = unit.student.start_stopwatch(Budget::seconds(cpu_seconds))?;
        let loading = StudentWork { stopwatch, cpu_seconds, loading: Some(file) };
        self.paused.push(std::mem::replace(&mut self.work, loading));
        unit.judge.process()?.answer(&())
    }

    fn end_loading(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<(), ProcessError> {
        if let Some(resumed) = self.paused.pop() {
            let loading = std::mem::replace(&mut self.work, resumed);
            self.work.stopwatch.leave_out(loading.stopwatch);
        }
        unit.judge.process()?.answer(&())
    }

    fn check_student_limits(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<(), Interruption> {
        let budget = Budget { cpu_seconds: self.work.cpu_seconds, loading: self.work.loading.as_deref() };
        let timeout = self.work.stopwatch.check().map(|expiry| Stop::timeout(expiry, budget));
        let Some(reason) = unit.student.output_overrun().or(timeout) else {
            return Ok(());
        };
        // The test goes first, or it would read the stack that the student side prints as it ends.
        take_output_in_transit(unit)?;
        unit.judge.close()?;
        let stop = unit.student.stop(reason)?;
        Err(unit.failure_of_stop(stop).into())
    }
}

fn take_output_in_transit(unit: &mut RunningUnit<'_, '_>) -> Result<(), ProcessError> {
    while unit.student.output_overrun().is_none()
        && let Heard::Message(Message::Printed { stdout, stderr }) = unit.judge.listen(Duration::ZERO)?
    {
        unit.student.add_output(Output { stdout: stdout.0, stderr: stderr.0 });
    }
    Ok(())
}
