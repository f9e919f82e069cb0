//! Blame: the one place that decides a failure's cause and whose fault it is.
//!
//! Whatever notices a failure reports a [`Fact`]: what happened, in whose code, and what that code had been given. It
//! does not name a cause. [`blame`] turns the fact into a [`Blame`], which the harness puts in the verdict's frame.

use serde::{Deserialize, Serialize};

use crate::frame::{Cause, InfraError, InfraErrorKind, Isolation};
use crate::record::{Fault, Status};

/// A failure, as it was observed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub event: Event,
    pub origin: Origin,
    /// The code that failed is not the student's, and had by then received something from the student's.
    #[serde(default)]
    pub after_student: bool,
}

/// What happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A comparison, an assertion, a checker or a linter said no.
    SaidNo,
    /// The code raised an exception.
    Raised,
    /// Teacher code failed in a way that no value of the student's could have caused, such as a misspelt name.
    Mistake,
    /// The code does not compile.
    SyntaxError,
    /// The code used a function, method or name that the submission should define, and does not.
    Undefined,
    /// The code read more input than it was given.
    InputExhausted,
    /// The code called `exit()`.
    CalledExit,
    /// The process ended with a status, in the middle of its work.
    ProcessExited,
    /// The process died of a signal.
    Signalled,
    Timeout,
    OutOfMemory,
    TooMuchOutput,
    TooMuchDisk,
    TooManyThreads,
    /// A value or an action cannot cross between the two sides.
    CannotCross,
    /// The process sent something that is no legal message, or closed its pipe.
    Garbled,
    /// The code ended without saying yes or no.
    NoVerdict,
    /// A step needs the result of an earlier one, which gave none.
    MissingResult,
    /// The file to grade was not handed in.
    NoFile,
    /// Only a person can tell.
    Undecided,
    /// A process could not be started or given its files, or its fork server died.
    NotStarted,
}

/// Whose code it happened in, and what that code was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The student's file, while its top level ran.
    StudentLoad,
    /// The student's code, in a `setup` call.
    StudentSetup,
    /// The student's code, in the call or the test that is judged.
    StudentCall,
    /// The submission as it was handed in, with nothing running.
    Submission,
    /// The teacher's modules, prelude or expected values.
    TeacherBundle,
    /// A teacher's function, in a `setup` call.
    TeacherSetup,
    /// The teacher's checker.
    Checker,
    /// The teacher's unittest or pytest test.
    SuiteTest,
    /// The teacher's `[lint]` command.
    Linter,
    /// The check of the teacher's `[rules]`.
    Rules,
    /// The teacher's `solution`, run as a student's file is.
    Solution,
    /// sealmark's own code.
    Sealmark,
}

/// Why a case failed, and who answers for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blame {
    pub cause: Cause,
    pub fault: Fault,
}

impl Origin {
    /// Whether the code is the student's own.
    pub fn is_student(self) -> bool {
        matches!(self, Self::StudentLoad | Self::StudentSetup | Self::StudentCall | Self::Submission)
    }
}

impl Fact {
    /// A failure in code that had received nothing from the student's, or in the student's own.
    pub const fn new(event: Event, origin: Origin) -> Self {
        Self { event, origin, after_student: false }
    }

    /// Whether code that is not the student's was brought down by what the student's had given it.
    ///
    /// That rejects the value. Otherwise a student could choose a withheld grade over a zero.
    fn is_provoked(self) -> bool {
        let ran_out = matches!(self.event, Event::OutOfMemory | Event::TooMuchOutput | Event::TooMuchDisk);
        let broke = matches!(self.event, Event::Raised | Event::Timeout | Event::Signalled | Event::TooManyThreads);
        self.after_student && (ran_out || broke)
    }

    /// What is known when a unit ended with an [`InfraError`] in place of its verdicts.
    pub fn of_infra_error(error: &InfraError, isolation: Isolation, has_teacher_code: bool) -> Self {
        // With no sandbox the student can reach the teacher side, and would otherwise escape a zero by killing it.
        let within_students_reach = isolation == Isolation::Unisolated && error.student_ran;
        match error.part {
            InfraErrorKind::Spawn => Self::new(Event::NotStarted, Origin::Sealmark),
            InfraErrorKind::Stream if within_students_reach => Self::new(Event::Garbled, Origin::StudentCall),
            InfraErrorKind::Stream if has_teacher_code => Self::new(Event::NoVerdict, Origin::TeacherBundle),
            InfraErrorKind::Stream => Self::new(Event::NoVerdict, Origin::Sealmark),
        }
    }
}

/// The cause and the owner of a failure.
pub fn blame(fact: Fact) -> Blame {
    let cause = match (fact.origin, fact.event) {
        (_, Event::NotStarted) => Cause::Spawn,
        (_, Event::Undecided) => Cause::Review,
        (_, Event::NoFile) => Cause::NoFile,

        (Origin::StudentLoad, Event::Raised | Event::InputExhausted | Event::CalledExit) => Cause::Load,
        (Origin::StudentLoad, Event::CannotCross | Event::Undefined) => Cause::Load,
        (Origin::StudentSetup, Event::Raised | Event::InputExhausted) => Cause::Setup,
        (Origin::StudentLoad | Origin::StudentSetup | Origin::StudentCall | Origin::Submission, event) => {
            students_cause(event)
        }

        (Origin::Checker | Origin::SuiteTest, Event::SaidNo) => Cause::Wrong,
        (Origin::SuiteTest, Event::Undefined) if fact.after_student => Cause::NoTarget,
        (Origin::SuiteTest, Event::Timeout) if fact.after_student => Cause::Timeout,
        (Origin::TeacherBundle | Origin::Checker | Origin::SuiteTest | Origin::Sealmark, _) if fact.is_provoked() => {
            Cause::Rejected
        }
        (Origin::TeacherBundle | Origin::SuiteTest | Origin::Solution, _) => Cause::Test,
        (Origin::TeacherSetup, _) => Cause::Setup,
        (Origin::Checker, _) => Cause::Checker,

        (Origin::Linter, Event::SaidNo) => Cause::Style,
        (Origin::Linter, _) => Cause::Linter,
        (Origin::Rules, Event::SaidNo) => Cause::Rule,
        (Origin::Rules, _) => Cause::Review,
        (Origin::Sealmark, _) => Cause::Harness,
    };
    Blame::of_verdict(cause, fact.origin == Origin::TeacherSetup && !fact.is_provoked())
}

/// The cause of an event in the student's own code.
fn students_cause(event: Event) -> Cause {
    match event {
        Event::SaidNo => Cause::Wrong,
        Event::Raised => Cause::Raised,
        Event::SyntaxError => Cause::Syntax,
        Event::Undefined => Cause::NoTarget,
        Event::InputExhausted => Cause::Input,
        Event::CalledExit | Event::ProcessExited => Cause::Exited,
        Event::Signalled => Cause::Killed,
        Event::Timeout => Cause::Timeout,
        Event::OutOfMemory => Cause::Memory,
        Event::TooMuchOutput => Cause::Output,
        Event::TooMuchDisk => Cause::Disk,
        Event::TooManyThreads => Cause::Threads,
        Event::CannotCross => Cause::Unserialisable,
        Event::Garbled | Event::NoVerdict => Cause::Protocol,
        Event::MissingResult => Cause::Dependency,
        Event::NoFile => Cause::NoFile,
        Event::Undecided => Cause::Review,
        Event::NotStarted => Cause::Spawn,
        Event::Mistake => Cause::Test,
    }
}

impl Blame {
    /// The blame that a verdict's frame stands for. A frame has no fault, only a cause and `by_teacher`.
    pub fn of_verdict(cause: Cause, by_teacher: bool) -> Self {
        let fault = match cause {
            // `NotRun` has no owner of its own: see [`Self::of_unreached`].
            Cause::Spawn | Cause::Harness | Cause::Review | Cause::NotRun => Fault::Environment,
            Cause::Checker | Cause::Linter | Cause::Test => Fault::Teacher,
            _ if by_teacher => Fault::Teacher,
            _ => Fault::Student,
        };
        Self { cause, fault }
    }

    /// The blame for a case that was not reached. `stop` is the fault of the last failure before it, if any.
    pub fn of_unreached(stop: Option<Fault>) -> Self {
        Self { cause: Cause::NotRun, fault: stop.unwrap_or(Fault::Environment) }
    }

    /// The `by_teacher` that a verdict's frame needs, for [`Self::of_verdict`] to give this blame back.
    pub fn needs_by_teacher(self) -> bool {
        Self::of_verdict(self.cause, false).fault != self.fault
    }

    /// The status that the case has in the record.
    pub fn status(self) -> Status {
        match self.cause {
            Cause::Wrong | Cause::Rejected | Cause::Rule | Cause::Style | Cause::Input => Status::Failed,
            Cause::Timeout => Status::Timeout,
            Cause::NoFile | Cause::NoTarget => Status::Missing,
            _ => Status::Error,
        }
    }
}

#[cfg(test)]
mod tests;
