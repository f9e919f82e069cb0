//! Supervises one test of a suite.
//!
//! The test talks to the student side directly, since it may send a great many messages. It tells the host what the
//! host needs in order to keep both clocks and the limit on output, and the host ends whichever side passes its limit.

use std::time::Duration;

use sealmark_formats::frame::Detail;
use sealmark_watchdog::Stopwatch;

use super::judges::JudgeKind;
use super::outcome::{CaseOutcome, Judgement, TEXT_CHARS};
use super::requests::TestEnd;
use super::unit::{Interruption, RunningUnit, failure_of_overrun, split};
use crate::context::limits;
use crate::process::ProcessError;
use crate::process::judge::Heard;
use crate::process::judge::messages::Message;
use crate::process::student::{Budget, Output, Stop};

pub fn run(unit: &mut RunningUnit<'_, '_>) -> Result<(), ProcessError> {
    let mut outcome = match split(run_test(unit))? {
        Ok(TestEnd::Passed) => CaseOutcome::passed(),
        Ok(TestEnd::Skipped(reason)) => {
            CaseOutcome { judgement: Judgement::Skipped, detail: Detail { message: Some(reason), ..Detail::default() } }
        }
        Err(failure) => failure.into(),
    };
    outcome.show_output(&unit.student.take_output(), TEXT_CHARS);
    Ok(unit.finish_case(outcome)?)
}

fn run_test(unit: &mut RunningUnit<'_, '_>) -> Result<TestEnd, Interruption> {
    let item = &unit.job.item.spec;
    let idle_share = unit.idle_share()?;
    unit.start_teacher_code(JudgeKind::ForSuite(item))?;
    unit.prepare_student_side(idle_share)?;

    let stopwatch = unit.student.start_stopwatch(Budget::seconds(item.timeout))?;
    let work = StudentWork { stopwatch, cpu_seconds: item.timeout, loading: None };
    unit.lend_student_to_test(limits::test_seconds(item.timeout))?;
    let mut test = RunningTest { unit, work, paused: Vec::new(), is_students_turn: false };
    loop {
        if let Some(end) = test.serve_next_message()? {
            return Ok(end);
        }
        test.check_student_limits()?;
    }
}

/// What the student side's time is being spent on: the test's calls, or loading a file.
struct StudentWork {
    stopwatch: Stopwatch,
    cpu_seconds: f64,
    loading: Option<String>,
}

struct RunningTest<'s, 'u, 'a> {
    unit: &'s mut RunningUnit<'u, 'a>,
    work: StudentWork,
    /// Loading a file has a budget of its own, and takes nothing from the work that needed it.
    paused: Vec<StudentWork>,
    /// The test is waiting for the student side. Each side's wall clock runs only in its own turn.
    is_students_turn: bool,
}

impl RunningTest<'_, '_, '_> {
    fn serve_next_message(&mut self) -> Result<Option<TestEnd>, Interruption> {
        let heard = self.unit.judge.listen(self.work.stopwatch.next_check())?;
        if !self.is_students_turn {
            self.work.stopwatch.skip_wait();
        }
        let message = match heard {
            Heard::Message(message) => message,
            Heard::Overran(overrun) => return Err(failure_of_overrun(overrun).into()),
            Heard::Silence => return Ok(None),
        };
        match message {
            Message::Reply(reply) => return Ok(Some(self.unit.judge.parse(&reply)?)),
            Message::Failed(reported) => return Err(self.unit.accept_failure(*reported)?.into()),
            Message::Note(note) => self.unit.take_note(note),
            Message::Progress { messages, bytes, waited_micros, waiting } => {
                let waited = Duration::from_micros(waited_micros);
                self.work.stopwatch.add_wait(waited);
                self.unit.judge.process()?.leave_out_wait(waited);
                self.work.stopwatch.extend(limits::crossing_time(messages, bytes));
                self.is_students_turn = waiting;
                self.unit.judge.process()?.set_waiting(waiting);
            }
            Message::Printed { stdout, stderr } => {
                self.unit.student.add_output(Output { stdout: stdout.0, stderr: stderr.0 });
            }
            Message::Loading(file) => self.start_loading(file)?,
            Message::Loaded => self.end_loading()?,
            Message::HungUp => {
                let stop = self.unit.student.explain_hang_up()?;
                return Err(self.unit.failure_of_stop(stop).into());
            }
            _ => return Err(self.unit.judge.lose("a message that is not due".to_owned()).into()),
        }
        Ok(None)
    }

    fn start_loading(&mut self, file: String) -> Result<(), ProcessError> {
        let cpu_seconds = limits::load_seconds(self.unit.job.item.spec.timeout);
        let stopwatch = self.unit.student.start_stopwatch(Budget::seconds(cpu_seconds))?;
        let loading = StudentWork { stopwatch, cpu_seconds, loading: Some(file) };
        self.paused.push(std::mem::replace(&mut self.work, loading));
        self.unit.judge.process()?.answer(&())
    }

    fn end_loading(&mut self) -> Result<(), ProcessError> {
        if let Some(resumed) = self.paused.pop() {
            let loading = std::mem::replace(&mut self.work, resumed);
            self.work.stopwatch.leave_out(loading.stopwatch);
        }
        self.unit.judge.process()?.answer(&())
    }

    fn check_student_limits(&mut self) -> Result<(), Interruption> {
        let budget = Budget { cpu_seconds: self.work.cpu_seconds, loading: self.work.loading.as_deref() };
        let timeout = self.work.stopwatch.check().map(|expiry| Stop::timeout(expiry, budget));
        let Some(reason) = self.unit.student.output_overrun().or(timeout) else {
            return Ok(());
        };
        // The test goes first, or it would read the stack that the student side prints as it ends.
        self.take_output_in_transit()?;
        self.unit.judge.close()?;
        let stop = self.unit.student.stop(reason)?;
        Err(self.unit.failure_of_stop(stop).into())
    }

    fn take_output_in_transit(&mut self) -> Result<(), ProcessError> {
        while self.unit.student.output_overrun().is_none()
            && let Heard::Message(Message::Printed { stdout, stderr }) = self.unit.judge.listen(Duration::ZERO)?
        {
            self.unit.student.add_output(Output { stdout: stdout.0, stderr: stderr.0 });
        }
        Ok(())
    }
}
