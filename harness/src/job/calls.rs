//! Runs a case or a scenario: its setup, then each case's call.
//!
//! An answer whose bytes are the expected value's passes here. Every other goes to the judge.

use std::borrow::Cow;

use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::plan::{Call, Target, UnitKind};
use serde::de::IgnoredAny;

use super::figures;
use super::judges::JudgeKind;
use super::outcome::{CaseOutcome, Failure, PASSED_OUTPUT_CHARS, TEXT_CHARS, cut};
use super::python::protocol;
use super::requests::{ComposedStep, Errand, Holder, Holders, Request, Ruling};
use super::unit::{Interruption, RunningUnit, split};
use crate::context::limits;
use crate::process::ProcessError;
use crate::process::judge::messages::Bytes;
use crate::process::student::{Budget, Observation, Output};

pub fn run(unit: &mut RunningUnit<'_, '_>) -> Result<(), ProcessError> {
    let steps = steps(unit)?;
    let (setup, cases) = steps.split_at(unit.spec.setup.len());
    let mut scenario = Scenario {
        unit,
        holders: Holders::new(),
        loaded: None,
        has_run_student_code: false,
        printed: Output::default(),
    };
    let obstacle = split(scenario.set_up(setup))?.err();
    for step in cases {
        scenario.run_case(step, obstacle.as_ref())?;
        if scenario.unit.student.has_ended() || (obstacle.is_none() && scenario.has_lost_teachers_objects()) {
            scenario.unit.report.leave_rest_unrun(scenario.unit.spec);
            break;
        }
    }
    Ok(figures::collect(unit)?)
}

/// A setup call, or a case's.
struct Step<'u> {
    index: usize,
    call: &'u Call,
    composed: &'u ComposedStep,
}

/// What is left to send for a step's call, and the CPU time that it gets.
struct ReadyCall<'r> {
    request: Cow<'r, [u8]>,
    cpu_seconds: f64,
}

/// Has the resident judge compose the unit's steps, unless it has for an earlier student.
fn steps<'u>(unit: &mut RunningUnit<'u, '_>) -> Result<Vec<Step<'u>>, ProcessError> {
    let cache = &unit.job.item.units[unit.index].steps;
    let composed = match cache.get() {
        Some(composed) => composed,
        None => {
            let reply = split(unit.ask_judge(&Request::ComposeSteps))?;
            let composed = reply.map_err(|mut failure| ProcessError::JudgeLost(failure.message().clone()))?;
            cache.get_or_init(|| composed)
        }
    };
    if composed.len() != unit.spec.setup.len() + unit.spec.cases.len() {
        return Err(ProcessError::JudgeLost("the plan has a case with no call".to_owned()));
    }
    let steps = unit.spec.calls().zip(composed).enumerate();
    Ok(steps.map(|(index, (call, composed))| Step { index, call, composed }).collect())
}

struct Scenario<'s, 'u, 'a> {
    unit: &'s mut RunningUnit<'u, 'a>,
    holders: Holders,
    /// How running the graded file as a module went, once that has been tried.
    loaded: Option<Result<(), Failure>>,
    has_run_student_code: bool,
    /// What the present step has printed, as far as the judge was shown it.
    printed: Output,
}

impl Scenario<'_, '_, '_> {
    /// A failure here is that of every case.
    fn set_up(&mut self, setup: &[Step<'_>]) -> Result<(), Interruption> {
        let idle_share = self.unit.idle_share()?;
        if self.unit.spec.teacher_code {
            self.unit.start_teacher_code(JudgeKind::ForCalls(&self.unit.job.item.spec))?;
        }
        self.unit.prepare_student_side(idle_share)?;
        for step in setup {
            match step.call.target {
                Target::Teacher { .. } => self.run_teacher_step(step)?,
                _ => self.run_student_setup(step)?,
            }
        }
        Ok(())
    }

    fn run_teacher_step(&mut self, step: &Step<'_>) -> Result<(), Interruption> {
        let request = Request::RunTeacherStep { step: step.index, holders: &self.holders };
        let seconds = step.call.timeout.max(limits::TEACHER_CODE_SECONDS);
        self.unit.ask_judge_within::<IgnoredAny>(&request, seconds)?;
        self.keep_result(step, Holder::Teacher);
        Ok(())
    }

    fn run_student_setup(&mut self, step: &Step<'_>) -> Result<(), Interruption> {
        let call = self.make_ready(step, Origin::StudentSetup)?;
        if let Err(mut failure) = split(self.call(step, &call))? {
            failure.message().insert_str(0, &format!("in the setup call {}: ", step.composed.shown));
            return Err(failure.into());
        }
        self.take_output();
        Ok(())
    }

    fn run_case(&mut self, step: &Step<'_>, obstacle: Option<&Failure>) -> Result<(), ProcessError> {
        let result = match obstacle {
            Some(failure) => Err(failure.clone()),
            None => split(self.attempt_case(step))?,
        };
        let output = self.take_output();
        let mut outcome = CaseOutcome::passed();
        match result {
            Ok(()) => outcome.show_output(&output, PASSED_OUTPUT_CHARS),
            Err(failure) => {
                outcome = failure.into();
                outcome.detail.call = Some(step.composed.shown.clone());
                outcome.detail.stdin = step.call.stdin.as_ref().map(|stdin| cut(stdin, TEXT_CHARS));
                outcome.show_output(&output, TEXT_CHARS);
            }
        }
        Ok(self.unit.finish_case(outcome)?)
    }

    fn attempt_case(&mut self, step: &Step<'_>) -> Result<(), Interruption> {
        let call = self.make_ready(step, Origin::StudentCall)?;
        self.call(step, &call)
    }

    /// Teacher code that passes a limit takes its process with it, and all that later steps would find there.
    fn has_lost_teachers_objects(&self) -> bool {
        self.unit.spec.teacher_code && !self.unit.judge.is_open()
    }

    /// Does all that comes before a step's call: the graded file has to compile and, unless the step runs it as a
    /// program, to be loaded. The teacher's values go first, when as little student code as possible has run.
    fn make_ready<'r>(&mut self, step: &Step<'r>, activity: Origin) -> Result<ReadyCall<'r>, Interruption> {
        let sources = &self.unit.job.submission.sources;
        if let Some(failure) = self.unit.analysis.syntax_failure(self.unit.graded_file(), sources) {
            return Err(failure.into());
        }
        let needs_module = step.call.target != Target::Script;
        if needs_module && let Some(Err(failure)) = &self.loaded {
            return Err(failure.clone().into());
        }

        self.unit.activity = activity;
        for id in &step.composed.needs {
            self.provide(id)?;
        }
        let request = match &step.composed.request {
            Some(request) => Cow::Borrowed(request.0.as_slice()),
            None => Cow::Owned(self.unit.ask_judge::<Bytes>(&Request::ComposeCall { step: step.index })?.0),
        };
        let call = self.send_arguments_ahead(step, request)?;

        if needs_module && self.loaded.is_none() {
            let loaded = split(self.load())?;
            self.loaded.insert(loaded).clone()?;
            self.unit.activity = activity;
        }
        Ok(call)
    }

    /// Delivers a request's arguments by themselves, if they are large enough to matter.
    fn send_arguments_ahead<'r>(
        &mut self,
        step: &Step<'_>,
        request: Cow<'r, [u8]>,
    ) -> Result<ReadyCall<'r>, Interruption> {
        let mut cpu_seconds = step.call.timeout;
        if request.len() <= limits::LARGE_REQUEST_BYTES || self.unit.spec.kind != UnitKind::Calls {
            return Ok(ReadyCall { request, cpu_seconds });
        }
        let case = step.index.checked_sub(self.unit.spec.setup.len()).map(|index| &self.unit.spec.cases[index]);
        let is_sent_back = case.is_some_and(|case| case.expect.args.is_some());
        let delivery_seconds = self.deliver(&protocol::hold(&request), is_sent_back)?;
        if is_sent_back {
            cpu_seconds += delivery_seconds;
        }
        Ok(ReadyCall { request: Cow::Owned(protocol::call_held()), cpu_seconds })
    }

    /// Runs the graded file as a module, under a budget of its own.
    fn load(&mut self) -> Result<(), Interruption> {
        self.unit.activity = Origin::StudentLoad;
        self.has_run_student_code = true;
        let cpu_seconds = self.unit.load_seconds(self.unit.graded_file());
        let budget = Budget { cpu_seconds, loading: Some(self.unit.graded_file()) };
        let mut answer = self.unit.ask_student(&protocol::load(), budget)?;
        while let Some(statement) = protocol::read_statement(&answer) {
            self.unit.begin_statement(statement)?;
            answer = self.unit.ask_student(&protocol::go_on(), Budget::seconds(cpu_seconds))?;
        }
        self.unit.end_statement()?;
        self.unit.report.cpu_to_load = self.unit.student.lap();
        self.unit.expect_done(Errand::Load, answer)?;
        self.take_output();
        Ok(())
    }

    fn call(&mut self, step: &Step<'_>, call: &ReadyCall<'_>) -> Result<(), Interruption> {
        let mut ruling = self.send_call(step, call, false)?;
        if let Ruling::Retry { alias, request } = &ruling {
            if let Some(alias) = alias {
                self.run_errand(alias)?;
            }
            let call = self.send_arguments_ahead(step, Cow::Borrowed(&request.0))?;
            ruling = self.send_call(step, &call, true)?;
        }
        if let Ruling::Answers(answers) = ruling {
            self.unit.report.answers.push(*answers);
        }
        Ok(())
    }

    fn send_call(&mut self, step: &Step<'_>, call: &ReadyCall<'_>, is_retry: bool) -> Result<Ruling, Interruption> {
        self.has_run_student_code = true;
        let answer = Bytes(self.unit.ask_student(&call.request, Budget::seconds(call.cpu_seconds))?);
        // A step that returns has a result for later steps, even if it is the wrong one.
        if protocol::is_return(&answer.0) {
            self.keep_result(step, Holder::Student);
        }
        if step.composed.right_answer.as_ref() == Some(&answer) {
            return Ok(Ruling::Passed);
        }
        self.printed = self.take_output();
        let stdout = Bytes(self.printed.stdout.clone());
        self.unit.ask_judge(&Request::Judge { step: step.index, answer, stdout, holders: &self.holders, is_retry })
    }

    fn keep_result(&mut self, step: &Step<'_>, holder: Holder) {
        if let Some(id) = &step.call.id {
            self.holders.insert(id.clone(), holder);
        }
    }

    /// Makes sure that the student side holds the result with this id.
    fn provide(&mut self, id: &str) -> Result<(), Interruption> {
        match self.holders.get(id) {
            Some(Holder::Student | Holder::Both) => Ok(()),
            Some(Holder::Teacher) => {
                let request: Bytes = self.unit.ask_judge(&Request::HandOver { id })?;
                self.deliver(&request.0, false)?;
                self.holders.insert(id.to_owned(), Holder::Both);
                Ok(())
            }
            None => {
                let message = format!("this step needs {id}, which an earlier step did not produce");
                Err(Failure::of(Event::MissingResult, self.unit.activity, message).into())
            }
        }
    }

    /// Gives the student side values of the teacher's. Returns the CPU seconds that it took, which count for nobody.
    fn deliver(&mut self, request: &[u8], is_sent_back: bool) -> Result<f64, Interruption> {
        let delivery = self.unit.student.deliver(request, is_sent_back)?;
        match (delivery.observation, self.has_run_student_code) {
            (Observation::Answered(answer), true) => self.unit.expect_done(Errand::Bookkeeping, answer)?,
            (Observation::Stopped(stop), true) => return Err(self.unit.failure_of_stop(stop).into()),
            (Observation::Answered(answer), false) if answer == protocol::DONE => {}
            (Observation::Answered(_), false) => {
                let message = "the arguments are too large, or cannot be rebuilt, on the student's side";
                return Err(Failure::of(Event::CannotCross, Origin::TeacherBundle, message).into());
            }
            (Observation::Stopped(stop), false) => return Err(self.unit.student.died_idle(&stop).into()),
        }
        Ok(delivery.cpu.as_secs_f64())
    }

    fn run_errand(&mut self, request: &Bytes) -> Result<(), Interruption> {
        let budget = Budget::seconds(self.unit.job.item.spec.timeout + limits::TEACHER_CODE_SECONDS);
        let answer = self.unit.ask_student(&request.0, budget)?;
        self.unit.expect_done(Errand::Bookkeeping, answer)
    }

    /// All that has been printed since this was last called.
    fn take_output(&mut self) -> Output {
        let mut output = std::mem::take(&mut self.printed);
        let later = self.unit.student.take_output();
        output.stdout.extend(later.stdout);
        output.stderr.extend(later.stderr);
        output
    }
}
