//! Keeps the clocks while tests on the teacher side use the student side.
//!
//! A test talks to the student side directly, since it may send a great many messages. It tells the host what the host
//! needs in order to keep both clocks and the limit on output, and the host ends whichever side passes its limit.

use std::time::Duration;

use sealmark_formats::blame::Origin;
use sealmark_watchdog::{Stopwatch, TimeLimit};

use super::programs::TestPrograms;
use crate::context::limits;
use crate::job::outcome::Failure;
use crate::job::python::protocol;
use crate::job::unit::{Interruption, RunningUnit, failure_of_overrun};
use crate::process::ProcessError;
use crate::process::judge::Heard;
use crate::process::judge::messages::{Message, TestEnd};
use crate::process::student::{Budget, Output, Stop};

/// The teacher side waits for the host after each but the last.
pub enum Milestone {
    FileLoaded,
    TestStarted(String),
    TestEnded(Box<TestEnd>),
    /// It has no more tests, or the last left the two sides unfit for another.
    Replied,
}

/// What the student side's time is being spent on: the test's calls, or loading a file.
struct StudentWork {
    stopwatch: Stopwatch,
    cpu_seconds: f64,
    loading: Option<String>,
}

impl StudentWork {
    fn start(unit: &RunningUnit<'_, '_>, cpu_seconds: f64, loading: Option<String>) -> Result<Self, ProcessError> {
        let stopwatch = unit.student.start_stopwatch(Budget::seconds(cpu_seconds))?;
        Ok(Self { stopwatch, cpu_seconds, loading })
    }
}

/// The clocks of the student side, and of the programs that tests start.
pub struct Clocks<'a> {
    work: StudentWork,
    /// Loading a file has a budget of its own, and takes nothing from the work that needed it.
    paused: Vec<StudentWork>,
    /// The test is waiting for the student side. Each side's wall clock runs only in its own turn.
    is_students_turn: bool,
    programs: TestPrograms<'a>,
}

impl<'a> Clocks<'a> {
    /// Starts them for the file's top level.
    pub fn start(unit: &RunningUnit<'_, 'a>, cpu_seconds: f64) -> Result<Self, ProcessError> {
        let work = StudentWork::start(unit, cpu_seconds, None)?;
        let programs = TestPrograms::new(unit.student.context(), cpu_seconds);
        Ok(Self { work, paused: Vec::new(), is_students_turn: false, programs })
    }

    pub fn begin_test(&mut self, unit: &RunningUnit<'_, '_>, cpu_seconds: f64) -> Result<(), ProcessError> {
        self.work = StudentWork::start(unit, cpu_seconds, None)?;
        self.paused.clear();
        self.is_students_turn = false;
        Ok(self.programs.begin_test(cpu_seconds)?)
    }

    pub fn serve_next_message(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<Option<Milestone>, Interruption> {
        let heard = unit.judge.listen(self.work.stopwatch.next_check().min(self.programs.next_look()))?;
        if !self.is_students_turn {
            self.work.stopwatch.skip_wait();
        }
        let message = match heard {
            Heard::Message(message) => message,
            Heard::Overran(overrun) => return Err(failure_of_overrun(*overrun).into()),
            Heard::Silence => return Ok(None),
        };
        match message {
            Message::FileLoaded => return Ok(Some(Milestone::FileLoaded)),
            Message::TestStarted(name) => return Ok(Some(Milestone::TestStarted(name))),
            Message::TestEnded(end) => return Ok(Some(Milestone::TestEnded(end))),
            Message::Reply(_) => return Ok(Some(Milestone::Replied)),
            Message::Failed(reported) => return Err(unit.accept_failure(*reported)?.into()),
            Message::Note(note) => unit.take_note(note),
            Message::Progress { messages, bytes, waited_micros, waiting } => {
                let waited = Duration::from_micros(waited_micros);
                self.work.stopwatch.add_wait(waited);
                // The test's wait for an answer ends only when the test itself gets a core again.
                let queued = unit.judge.process()?.take_queueing();
                self.work.stopwatch.extend(TimeLimit { cpu: Duration::ZERO, wall: queued });
                unit.judge.process()?.leave_out_wait(waited);
                unit.judge.process()?.allow_for_crossings(messages);
                self.work.stopwatch.extend(limits::students_crossing_time(messages, bytes));
                self.is_students_turn = waiting;
                unit.judge.process()?.set_waiting(waiting);
            }
            Message::Printed { stdout, stderr } => {
                unit.student.add_output(Output { stdout: stdout.0, stderr: stderr.0 });
            }
            Message::Loading(file) => {
                self.start_loading(unit, file)?;
                unit.judge.process()?.answer(&())?;
            }
            Message::Statement(announcement) => {
                self.begin_statement(unit, &announcement.0)?;
                unit.judge.process()?.answer(&())?;
            }
            Message::Loaded => {
                unit.end_statement()?;
                self.end_loading();
                unit.judge.process()?.answer(&())?;
            }
            Message::StartProgram(request) => self.programs.start(unit, request)?,
            Message::SignalProgram { pid, signal } => self.programs.signal(pid, signal),
            Message::HungUp => {
                let stop = unit.student.explain_hang_up()?;
                return Err(unit.failure_of_stop(stop).into());
            }
            _ => return Err(unit.judge.lose("a message that is not due".to_owned()).into()),
        }
        Ok(None)
    }

    pub fn is_loading(&self) -> bool {
        self.work.loading.is_some()
    }

    fn start_loading(&mut self, unit: &mut RunningUnit<'_, '_>, file: String) -> Result<(), ProcessError> {
        let cpu_seconds = unit.load_seconds(&file);
        let loading = StudentWork::start(unit, cpu_seconds, Some(file))?;
        self.paused.push(std::mem::replace(&mut self.work, loading));
        Ok(())
    }

    fn end_loading(&mut self) {
        if let Some(resumed) = self.paused.pop() {
            let loading = std::mem::replace(&mut self.work, resumed);
            self.work.stopwatch.leave_out(loading.stopwatch);
        }
    }

    /// Each statement of a notebook gets the budget of a whole load.
    fn begin_statement(&mut self, unit: &mut RunningUnit<'_, '_>, announcement: &[u8]) -> Result<(), Interruption> {
        let Some(statement) = protocol::read_statement(announcement).filter(|_| self.is_loading()) else {
            unit.judge.close()?;
            let stop = unit.student.stop(Stop::garbled("it announced a cell that nobody had asked for"))?;
            return Err(unit.failure_of_stop(stop).into());
        };
        self.end_loading();
        self.start_loading(unit, statement.path.clone())?;
        unit.begin_statement(statement)
    }

    pub fn check_student_limits(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<(), Interruption> {
        let loading = self.work.loading.as_deref().filter(|_| !unit.is_in_statement());
        let budget = Budget { cpu_seconds: self.work.cpu_seconds, loading };
        let timeout = self.work.stopwatch.check().map(|expiry| Stop::timeout(expiry, budget));
        let Some(reason) = unit.student.output_overrun().or(timeout) else {
            return self.check_programs(unit);
        };
        // The test goes first, or it would read the stack that the student side prints as it ends.
        take_output_in_transit(unit)?;
        unit.judge.close()?;
        let stop = unit.student.stop(reason)?;
        Err(unit.failure_of_stop(stop).into())
    }

    fn check_programs(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<(), Interruption> {
        let Some(stop) = self.programs.look(unit)? else { return Ok(()) };
        unit.judge.close()?;
        Err(Failure::of(stop.event, Origin::StudentCall, format!("the program {}", stop.message)).into())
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
