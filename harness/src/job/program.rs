//! Runs one case of a whole program, in any language: gives it its input, and has what it did judged.
//!
//! Output that is the expected output byte for byte passes here. Everything else goes to the judge, which alone
//! compares text and matches a dialogue. The host only types a dialogue's lines, each once the program asks for it.

mod crash;
mod exchange;

use std::io::{self, Read};

use sealmark_formats::blame::Event;
use sealmark_formats::plan::{Call, Case, Check, Expect, ExpectedStatus, Turn};

use self::exchange::Exchange;
use super::judges::JudgeKind;
use super::outcome::{CaseOutcome, Failure, PASSED_OUTPUT_CHARS, TEXT_CHARS, cut, cut_bytes};
use super::python::protocol;
use super::requests::{Ending, Purpose, Request, Ruling};
use super::unit::{Interruption, RunningUnit, split};
use crate::process::ProcessError;
use crate::process::judge::messages::Bytes;
use crate::process::student::{Halt, Observation, ProgramRun, Stop};

/// The built-in checkers that accept any text as itself.
const REFLEXIVE_CHECKERS: [&str; 3] = ["exact", "text", "tokens"];

/// Runs the unit's case with this index.
pub fn run(unit: &mut RunningUnit<'_, '_>, index: usize) -> Result<(), ProcessError> {
    let case = &unit.spec.cases[index];
    let call =
        case.call.as_ref().ok_or_else(|| ProcessError::JudgeLost("the plan has a case with no call".to_owned()))?;
    let mut program = ProgramCase { unit, index, case, call, exchange: Exchange::default() };
    let outcome = match split(program.attempt())? {
        Ok(()) => {
            let mut outcome = CaseOutcome::passed();
            program.exchange.show(&mut outcome.detail, call.is_typed(), PASSED_OUTPUT_CHARS);
            outcome
        }
        Err(failure) => program.describe(failure)?,
    };
    Ok(unit.finish_case(outcome)?)
}

/// The words of a program's command line, which the planner has made text.
pub fn arguments(call: &Call) -> Vec<&str> {
    call.args.iter().filter_map(|argument| argument.0.as_str()).collect()
}

/// The usual ways to pause all have this word in their names: `time.sleep`, `usleep`, `sleep_for`, `Thread.sleep`.
fn may_pause(source: &str) -> bool {
    source.contains("sleep")
}

struct ProgramCase<'s, 'u, 'a> {
    unit: &'s mut RunningUnit<'u, 'a>,
    index: usize,
    case: &'u Case,
    call: &'u Call,
    exchange: Exchange,
}

impl ProgramCase<'_, '_, '_> {
    fn is_python(&self) -> bool {
        self.unit.job.item.spec.commands.is_none()
    }

    fn attempt(&mut self) -> Result<(), Interruption> {
        if self.is_python() {
            let idle_share = self.unit.idle_share()?;
            self.unit.prepare_student_side(idle_share)?;
            let sources = &self.unit.job.submission.sources;
            if let Some(failure) = self.unit.analysis.syntax_failure(self.unit.graded_file(), sources) {
                return Err(failure.into());
            }
        }
        self.unit.report.student_ran = true;
        let halt = self.play()?;
        let ending = self.end(halt)?;
        self.judge(ending)
    }

    fn input(&self) -> io::Result<Box<dyn Read>> {
        match &self.call.stdin_file {
            Some(file) => self.unit.job.item.case_files.open(file),
            None => Ok(Box::new(io::Cursor::new(self.call.stdin.clone().unwrap_or_default()))),
        }
    }

    /// Runs the program until it ends, or asks for more than its dialogue has.
    fn play(&mut self) -> io::Result<Halt> {
        let input = self.input()?;
        let is_python = self.is_python();
        let mut run = ProgramRun::new(&mut self.unit.student, self.call.timeout)?;
        if self.call.is_typed() && self.unit.job.submission.sources.texts().any(|(_, text)| may_pause(text)) {
            run.expect_pauses();
        }
        if is_python
            && let Observation::Stopped(stop) =
                run.request(&protocol::run_program(&arguments(self.call), self.call.is_typed()))?
        {
            return Ok(Halt::Stopped(stop));
        }
        if !self.call.dialogue.is_empty() {
            self.exchange.hold(&mut run, &self.call.dialogue)
        } else if self.call.ignore_prompts {
            let text = io::read_to_string(input)?;
            let lines = text.lines().map(|line| Turn::Send { line: line.to_owned() });
            self.exchange.hold(&mut run, &lines.chain([Turn::EndInput]).collect::<Vec<_>>())
        } else {
            run.finish_with(input)
        }
    }

    /// Ends the program and all that it started, so that nothing changes its files while they are judged.
    fn end(&mut self, halt: Halt) -> Result<Ending, Interruption> {
        let ending = match (self.unit.student.check_limits()?, halt) {
            (Some(stop), _) | (None, Halt::Stopped(stop)) => return Err(self.failure_of_stop(stop).into()),
            (None, Halt::WaitsForInput) => Ending::Waiting,
            (None, Halt::Exited(status)) => Ending::Exited(status),
            (None, Halt::Answered(answer)) => {
                protocol::exit_status(&answer).map_or_else(|| Ending::Answer(Bytes(answer)), Ending::Exited)
            }
        };
        self.unit.student.kill()?;
        self.exchange.add_output(self.unit.student.take_output());

        let has_failed = matches!(ending, Ending::Exited(1..));
        let sources = &self.unit.job.submission.sources;
        match has_failed.then(|| crash::java_exception(&self.exchange.stderr, sources)).flatten() {
            Some(failure) if failure.fact.event == Event::OutOfMemory => Err(self.with_memory_limit(failure).into()),
            // As with a Python exception, it is the program's way of ending only where the case is about that.
            Some(failure) if self.case.expect.status.is_none() => Err(failure.into()),
            _ => Ok(ending),
        }
    }

    fn with_memory_limit(&self, mut failure: Failure) -> Failure {
        failure.message().push_str(&format!(": {}", self.unit.student.memory_limit()));
        failure
    }

    fn failure_of_stop(&mut self, stop: Stop) -> Failure {
        let mut failure = self.unit.failure_of_stop(stop);
        self.exchange.add_output(self.unit.student.take_output());
        if failure.fact.event == Event::Signalled && !self.is_python() {
            let signal = self.unit.student.spent.signal;
            failure = crash::explain(failure, signal, &self.exchange.stderr, &self.unit.job.submission.sources);
            if failure.fact.event == Event::OutOfMemory {
                return self.with_memory_limit(failure);
            }
        }
        failure
    }

    fn judge(&mut self, ending: Ending) -> Result<(), Interruption> {
        let item = self.unit.job.item;
        let expected_stdout =
            self.case.expect.stdout_file.as_ref().map(|file| item.case_files.read(file)).transpose()?;
        if item.purpose == Purpose::Grading && self.is_plainly_right(&ending, expected_stdout.as_deref()) {
            return Ok(());
        }
        if self.unit.spec.teacher_code {
            self.unit.start_teacher_code(JudgeKind::ForCalls(&item.spec))?;
        }
        let is_checked_by_script = matches!(self.case.expect.check, Some(Check::Python { .. }));
        let input_file = self.call.stdin_file.as_ref().filter(|_| is_checked_by_script);
        let request = Request::JudgeProgram {
            step: self.index,
            outputs: self.exchange.outputs().into_iter().map(Bytes).collect(),
            stderr: Bytes(self.exchange.stderr.clone()),
            ending,
            expected_stdout: expected_stdout.map(Bytes),
            stdin: input_file.map(|file| item.case_files.read(file)).transpose()?.map(Bytes),
        };
        if let Ruling::Answers(answers) = self.unit.ask_judge(&request)? {
            self.unit.report.answers.push(*answers);
        }
        Ok(())
    }

    /// Whether the case expects only output and perhaps a status, and the program gave exactly those.
    fn is_plainly_right(&self, ending: &Ending, from_file: Option<&[u8]>) -> bool {
        let expect = &self.case.expect;
        let others =
            Expect { stdout: None, stdout_file: None, status: None, check: None, reference: None, ..expect.clone() };
        let is_reflexive = match &expect.check {
            Some(Check::Builtin { name, .. }) => REFLEXIVE_CHECKERS.contains(&name.as_str()),
            other => other.is_none(),
        };
        let has_its_status = match expect.status {
            Some(ExpectedStatus::Exactly(status)) => *ending == Ending::Exited(status.into()),
            Some(ExpectedStatus::Nonzero) => false,
            None => matches!(ending, Ending::Exited(_)),
        };
        let expected = from_file.or(expect.stdout.as_deref().map(str::as_bytes));
        let is_plain = !self.call.is_typed() && others == Expect::default() && is_reflexive;
        is_plain && has_its_status && expected == Some(&self.exchange.printed)
    }

    /// Adds what the program was given, and what it printed.
    fn describe(&self, failure: Failure) -> io::Result<CaseOutcome> {
        let mut outcome = CaseOutcome::from(failure);
        let words = shlex::try_join(arguments(self.call)).unwrap_or_default();
        outcome.detail.call = Some(match words.as_str() {
            "" => "run the program".to_owned(),
            words => cut(&format!("run the program with the arguments {words}"), TEXT_CHARS),
        });
        if !self.call.is_typed() {
            let mut start = Vec::new();
            self.input()?.take(TEXT_CHARS as u64 + 1).read_to_end(&mut start)?;
            let rest = if start.len() > TEXT_CHARS { "..." } else { "" };
            start.truncate(TEXT_CHARS);
            outcome.detail.stdin = (!start.is_empty()).then(|| cut_bytes(&start, TEXT_CHARS) + rest);
        }
        self.exchange.show(&mut outcome.detail, self.call.is_typed(), TEXT_CHARS);
        Ok(outcome)
    }
}
