//! A unit while it runs: its two sides, and what cases and tests do alike with them.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use sealmark_formats::blame::{Event, Fact, Origin};
use sealmark_formats::plan::Unit;
use sealmark_watchdog::Stopwatch;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Job;
use super::analysis::Analysis;
use super::cells::{Statement, StoppedStatement};
use super::figures::Wanted;
use super::judges::{JudgeKind, JudgeSession, Judges};
use super::outcome::{CaseOutcome, Failure, Judgement, UnitReport};
use super::python::protocol::{self, Preparation};
use super::requests::{Errand, IdleShare, Request, Subject};
use super::script::run_rhai;
use super::trace::{place, take_dumped_stack};
use super::unset_names::UnsetNames;
use crate::context::limits::{self, ValueLimits};
use crate::process::ProcessError;
use crate::process::judge::messages::{Bytes, Message, Note, ReportedFailure};
use crate::process::judge::{Heard, TeacherOverrun};
use crate::process::student::{Budget, Observation, Stop, StudentProcess, TOOK_TOO_LONG};

/// A line that a stopped process was in this many times over is a recursion worth naming.
const DEEP_RECURSION: u64 = 20;
/// How many of the statements that were stepped over get a note.
const STEPPED_OVER_NOTES: usize = 8;

/// Why a piece of a unit's work did not finish.
pub enum Interruption {
    /// The case fails.
    Failed(Failure),
    /// The machinery failed, so the unit has no further verdict.
    Broken(ProcessError),
}

impl From<Failure> for Interruption {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<ProcessError> for Interruption {
    fn from(error: ProcessError) -> Self {
        Self::Broken(error)
    }
}

impl From<io::Error> for Interruption {
    fn from(error: io::Error) -> Self {
        Self::Broken(error.into())
    }
}

/// Separates a case's failure, which becomes a verdict, from an error of the machinery.
pub fn split<T>(result: Result<T, Interruption>) -> Result<Result<T, Failure>, ProcessError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Interruption::Failed(failure)) => Ok(Err(failure)),
        Err(Interruption::Broken(error)) => Err(error),
    }
}

pub struct RunningUnit<'u, 'a> {
    pub job: Job<'u>,
    /// Among the item's units.
    pub index: usize,
    pub spec: &'u Unit,
    pub analysis: &'u Analysis,
    pub student: StudentProcess<'a>,
    pub judge: JudgeSession<'u, 'a>,
    pub report: &'u mut UnitReport,
    /// What the student side is doing, or did last.
    pub activity: Origin,
    /// For all of a notebook's statements together, from the first that runs.
    pub notebook_stopwatch: Option<Stopwatch>,
    running_statement: Option<Statement>,
    unset_names: UnsetNames,
}

impl<'u, 'a> RunningUnit<'u, 'a> {
    pub fn new(
        job: Job<'u>,
        index: usize,
        analysis: &'u Analysis,
        student: StudentProcess<'a>,
        judges: &'u mut Judges<'a>,
        report: &'u mut UnitReport,
    ) -> Self {
        let spec = &job.item.spec.units[index];
        let mut judge = judges.session(JudgeKind::Resident);
        judge.value_limits = Some(ValueLimits::new(&spec.memory, job.item.spec.timeout));
        let activity = Origin::StudentCall;
        let unset_names = UnsetNames::default();
        Self {
            job,
            index,
            spec,
            analysis,
            student,
            judge,
            report,
            activity,
            notebook_stopwatch: None,
            running_statement: None,
            unset_names,
        }
    }

    /// The file that calls go to.
    pub fn graded_file(&self) -> &'u str {
        &self.job.item.spec.files[0]
    }

    /// Has the resident judge compose what the teacher gives the student side, unless it has for an earlier unit.
    pub fn idle_share(&mut self) -> Result<&'u IdleShare, Interruption> {
        let item = self.job.item;
        if let Some(idle_share) = item.idle_share.get() {
            return Ok(idle_share);
        }
        let is_empty = item.spec.vars.is_none() && item.spec.prelude.is_none();
        let idle_share = if is_empty { IdleShare::default() } else { self.ask_judge(&Request::ComposeIdleShare)? };
        Ok(item.idle_share.get_or_init(|| idle_share))
    }

    /// Goes on with a fresh teacher side, which imports the teacher's modules.
    pub fn start_teacher_code(&mut self, kind: JudgeKind<'u>) -> Result<(), Interruption> {
        self.judge.switch_to(kind)?;
        self.ask_judge_within::<IgnoredAny>(&Request::LoadModules, limits::IMPORT_SECONDS)?;
        Ok(())
    }

    /// Has the student side load its idle share, and holds it to its limits from then on.
    pub fn prepare_student_side(&mut self, idle_share: &IdleShare) -> Result<(), Interruption> {
        let request = protocol::prepare(&Preparation {
            job: self.job,
            unit: self.spec,
            folder: self.judge.unit_folder(),
            analysis: self.analysis,
            idle_share,
            figures: Wanted::of(&self.job.item.spec, self.index),
            answer_bytes: self.student.limits.answer_bytes,
        });
        match self.student.ask(&request, Budget::seconds(limits::IMPORT_SECONDS))? {
            Observation::Answered(answer) => match split(self.expect_done(Errand::Prepare, answer))? {
                Ok(()) => {}
                // None of the student's code has run, whatever the answer looks like.
                Err(mut failure) if failure.fact.origin.is_student() => {
                    return Err(ProcessError::DiedIdle(failure.message().clone()).into());
                }
                Err(failure) => return Err(failure.into()),
            },
            Observation::Stopped(stop) => return Err(self.student.died_idle(&stop).into()),
        }
        self.student.take_output();
        self.student.watch()?;
        self.student.lap();
        self.report.student_ran = true;
        if !self.analysis.is_whole {
            let file = self.graded_file();
            let note = format!("{file} was not checked in time, so libraries that it imports may count as its memory");
            self.report.note(&note);
        }
        Ok(())
    }

    /// The student side's answer to a request. If there is none, the case fails.
    pub fn ask_student(&mut self, request: &[u8], budget: Budget<'_>) -> Result<Vec<u8>, Interruption> {
        match self.student.ask(request, budget)? {
            Observation::Answered(answer) => Ok(answer),
            Observation::Stopped(stop) => Err(self.failure_of_stop(stop).into()),
        }
    }

    /// CPU seconds for the top level of this file or, if it is a notebook, for each statement there.
    pub fn load_seconds(&self, path: &str) -> f64 {
        let item = &self.job.item.spec;
        let is_course_notebook = item.grader_tests.is_some() && self.job.submission.sources.is_notebook(path);
        limits::load_seconds(item.timeout * if is_course_notebook { limits::CELL_TIMEOUTS } else { 1.0 })
    }

    /// Holds a notebook's last statement, and all of them together, to the limits before the next one runs.
    pub fn begin_statement(&mut self, statement: Statement) -> Result<(), Interruption> {
        self.end_statement()?;
        let cpu_seconds = limits::NOTEBOOK_BUDGETS * self.load_seconds(&statement.path);
        let budget = Budget { cpu_seconds, loading: Some(&statement.path) };
        let stopwatch = match &mut self.notebook_stopwatch {
            Some(stopwatch) => stopwatch,
            empty => empty.insert(self.student.start_stopwatch(budget)?),
        };
        if let Some(expiry) = stopwatch.check() {
            let stop = self.student.stop(Stop::timeout(expiry, budget))?;
            return Err(self.failure_of_stop(stop).into());
        }
        self.running_statement = Some(statement);
        Ok(())
    }

    /// What happens from here on is not the doing of the statement that was running, if one was.
    pub fn end_statement(&mut self) -> Result<(), Interruption> {
        if self.is_in_statement()
            && let Some(stop) = self.student.check_limits()?
        {
            return Err(self.failure_of_stop(stop).into());
        }
        self.running_statement = None;
        Ok(())
    }

    pub fn is_in_statement(&self) -> bool {
        self.running_statement.is_some()
    }

    pub fn expect_done(&mut self, errand: Errand, answer: Vec<u8>) -> Result<(), Interruption> {
        if answer != protocol::DONE {
            self.ask_judge::<IgnoredAny>(&Request::Explain { answered: errand, answer: Bytes(answer) })?;
        }
        Ok(())
    }

    pub fn ask_judge<T: DeserializeOwned>(&mut self, request: &Request<'_>) -> Result<T, Interruption> {
        self.ask_judge_within(request, limits::TEACHER_CODE_SECONDS)
    }

    /// Sends a request, and serves the judge until it replies.
    pub fn ask_judge_within<T: DeserializeOwned>(
        &mut self,
        request: &Request<'_>,
        teacher_seconds: f64,
    ) -> Result<T, Interruption> {
        let subject = (!self.judge.is_open()).then(|| subject(self.job, self.index, self.analysis, &self.judge));
        self.judge.send(subject, request, &[], teacher_seconds)?;
        if request.has_students_answer() {
            self.judge.process()?.note_students_answer();
        }
        // What befell the student side while the judge read a value from it outranks what the judge makes of that.
        let mut fetch_failure = None;
        loop {
            let message = match self.judge.listen(Duration::MAX)? {
                Heard::Message(message) => message,
                Heard::Overran(overrun) => return Err(failure_of_overrun(*overrun).into()),
                Heard::Silence => continue,
            };
            match (message, fetch_failure.take()) {
                (Message::Reply(_) | Message::Failed(_), Some(failure)) => return Err(Interruption::Failed(failure)),
                (Message::Reply(reply), None) => return Ok(self.judge.parse(&reply)?),
                (Message::Failed(reported), None) => return Err(self.accept_failure(*reported)?.into()),
                (Message::Fetch(request), None) => fetch_failure = self.fetch(&request.0)?,
                (Message::Note(note), None) => self.take_note(note),
                (Message::Script { path, input }, None) => self.judge.run_script(&path, &input)?,
                (Message::Rhai { code, input }, None) => self.judge.process()?.answer(&run_rhai(&code, &input))?,
                _ => return Err(self.judge.lose("a message that is not due".to_owned()).into()),
            }
        }
    }

    /// Starts a suite's tests, which talk to the student side directly.
    pub fn lend_student_to_tests(&mut self, request: &Request<'_>, teacher_seconds: f64) -> Result<(), ProcessError> {
        let subject = (!self.judge.is_open()).then(|| subject(self.job, self.index, self.analysis, &self.judge));
        let pipes: [BorrowedFd<'_>; 4] = self.student.lend_pipes()?;
        self.judge.send(subject, request, &pipes, teacher_seconds)
    }

    /// Passes a request from the judge to the student side, and the answer back. Returns why there was none.
    fn fetch(&mut self, request: &[u8]) -> Result<Option<Failure>, ProcessError> {
        let budget = Budget::seconds(self.job.item.spec.timeout);
        let (answer, failure) = match split(self.ask_student(request, budget))? {
            Ok(answer) => (Some(Bytes(answer)), None),
            Err(failure) => (None, Some(failure)),
        };
        self.judge.process()?.note_students_answer();
        self.judge.process()?.answer(&answer)?;
        Ok(failure)
    }

    pub fn take_note(&mut self, note: Note) {
        let trace = self.job.submission.sources.trace(note.at.as_slice());
        let text = format!("{}{}", note.text, place(trace.last()));
        if note.unset_names.is_none() || self.unset_names.len() < STEPPED_OVER_NOTES {
            self.report.note(&text);
        }
        if let Some(names) = note.unset_names {
            self.unset_names.add(text, names);
        }
    }

    /// Completes a failure that the judge has found with what only the host knows.
    pub fn accept_failure(&mut self, reported: ReportedFailure) -> Result<Failure, ProcessError> {
        let mut failure = Failure { fact: reported.fact, detail: Box::new(reported.detail) };
        let is_students = failure.fact.origin.is_student();
        if is_students && failure.fact.event == Event::Garbled {
            // Nothing more that it says can be understood.
            let stop = self.student.stop(Stop { event: Event::Garbled, message: failure.message().clone() })?;
            return Ok(self.failure_of_stop(stop));
        }
        failure.detail.trace = self.job.submission.sources.trace(&reported.stack);
        if reported.locate {
            let place = place(failure.detail.trace.last());
            failure.message().push_str(&place);
        }
        if is_students && failure.fact.event == Event::OutOfMemory {
            failure.message().push_str(&format!(": {}", self.student.memory_limit()));
        }
        Ok(failure)
    }

    /// The failure of the case during which the student side was stopped, with the lines that it was on.
    pub fn failure_of_stop(&mut self, stop: Stop) -> Failure {
        if let Some(statement) = self.running_statement.take().filter(|_| stop.event != Event::Garbled) {
            self.report.stopped_statement = Some(StoppedStatement::new(statement, &stop, self.spec.memory.bytes));
        }
        let stack = take_dumped_stack(self.student.unclaimed_stderr());
        let mut failure = Failure::of(stop.event, self.activity, stop.message);
        // Where a process had got to when its garbling was noticed is chance.
        if stop.event != Event::Garbled {
            failure.detail.trace = self.job.submission.sources.trace(&stack);
        }
        let is_deep = failure.detail.trace.iter().any(|line| line.repeats > Some(DEEP_RECURSION));
        if is_deep && matches!(stop.event, Event::Timeout | Event::OutOfMemory | Event::Signalled) {
            failure.message().push_str(", deep in a recursion that may never end");
        }
        failure
    }

    /// Adds a case's outcome to the report. A limit that was passed outranks whatever was made of the answer.
    pub fn finish_case(&mut self, mut outcome: CaseOutcome) -> io::Result<()> {
        if let Some(stop) = self.student.check_limits()? {
            outcome.judgement = Judgement::Failed(Fact::new(stop.event, self.activity));
            let detail = &mut outcome.detail;
            detail.message = Some(stop.message);
            detail.share = None;
            detail.expected = None;
            detail.actual = None;
            detail.checker = None;
        }
        self.unset_names.explain(&mut outcome);
        self.compare_with_solution(&mut outcome);
        self.report.outcomes.push(outcome);
        self.report.cpu_by_case.push(self.student.lap());
        Ok(())
    }

    /// Says what a limit means, if the case has passed one that was worked out from the solution.
    fn compare_with_solution(&self, outcome: &mut CaseOutcome) {
        let call = self.spec.cases.get(self.report.outcomes.len()).and_then(|case| case.call.as_ref());
        let Some(auto) = call.map_or(self.spec.settings.auto_timeout, |call| call.auto_timeout) else { return };
        if let Some(message) = outcome.detail.message.as_mut().filter(|message| message.starts_with(TOOK_TOO_LONG)) {
            message.push_str(&format!(". That is at least {} times what the solution takes", auto.times));
        }
    }

    /// Ends both sides.
    pub fn end(mut self) -> Result<(), ProcessError> {
        let student_ended = self.student.kill();
        self.report.spent = self.student.spent;
        let judge_ended = self.judge.close();
        student_ended?;
        Ok(judge_ended?)
    }
}

fn subject<'s>(job: Job<'s>, index: usize, analysis: &'s Analysis, judge: &JudgeSession<'_, '_>) -> Subject<'s> {
    Subject {
        unit: Some(&job.item.units[index].json),
        sources: job.submission.sources.texts().collect(),
        syntax_errors: &analysis.syntax_errors,
        ..judge.subject(job.item)
    }
}

pub fn failure_of_overrun(overrun: TeacherOverrun) -> Failure {
    let mut failure = Failure { fact: overrun.code.fact(overrun.event), detail: Box::new(overrun.code.detail) };
    failure.detail.message = Some(overrun.message);
    failure
}
