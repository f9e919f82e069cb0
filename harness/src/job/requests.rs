//! What the host asks of the judge, and the replies. `judge/requests.py` has the same types.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sealmark_formats::plan::Answer;
use sealmark_planner::graders::contents::Source;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::analysis::SourceProblem;
use crate::process::judge::messages::Bytes;

/// Why a unit is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Grading,
    /// The submission is the teacher's reference, and what it does is kept as the answers.
    Reference,
}

#[derive(Serialize)]
pub struct Envelope<'a, R> {
    /// With the first request about a unit. It holds for the later ones.
    pub subject: Option<Subject<'a>>,
    pub request: &'a R,
}

/// What the requests are about.
#[derive(Serialize)]
pub struct Subject<'a> {
    pub bundle: PathBuf,
    pub folder: PathBuf,
    pub item: &'a RawValue,
    pub purpose: Purpose,
    pub unit: Option<&'a RawValue>,
    /// The text of each of the student's source files.
    pub sources: BTreeMap<&'a str, &'a str>,
    pub syntax_errors: &'a [SourceProblem],
}

/// A `step` is an index into the unit's setup calls followed by its cases.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Request<'a> {
    /// Replies with an [`IdleShare`].
    ComposeIdleShare,
    /// Replies with a [`ComposedStep`] for each step.
    ComposeSteps,
    /// Imports the teacher's modules. The requests below that run teacher code need this first.
    LoadModules,
    /// Replies with the request for a step that has none yet, because it passes something of the teacher's.
    ComposeCall { step: usize },
    /// Runs a step that calls a teacher's function.
    RunTeacherStep { step: usize, holders: &'a Holders },
    /// Replies with the request that gives the student side what such a step returned.
    HandOver { id: &'a str },
    /// Says what an answer other than `DONE` means. It fails, unless the answer holds only notes.
    Explain { answered: Errand, answer: Bytes },
    /// Holds the answer to a step against what is expected, and replies with a [`Ruling`].
    Judge { step: usize, answer: Bytes, stdout: Bytes, holders: &'a Holders, is_retry: bool },
    /// Holds a whole program's run against what is expected, and replies with a [`Ruling`].
    JudgeProgram {
        step: usize,
        /// What it printed before each line that was typed, and after the last. Just one where nothing was typed.
        outputs: Vec<Bytes>,
        stderr: Bytes,
        ending: Ending,
        /// The contents of the case's files. The input is there only for a checker script.
        expected_stdout: Option<Bytes>,
        stdin: Option<Bytes>,
    },
    /// Runs these tests of one file in order, on the student side's pipes, with a message after each.
    RunTests { answer_bytes: u64, file: &'a str, tests: Vec<TestToRun<'a>> },
    /// Replies with another grader's tests.
    ListGraderTests { files: GraderFiles<'a> },
    /// Runs those, on the student side's pipes, and replies when no more are due.
    RunGraderTests {
        answer_bytes: u64,
        files: GraderFiles<'a>,
        /// The unit's cases that have no outcome yet.
        wanted: Vec<&'a str>,
        /// The tests that must not run again.
        stopped: &'a [String],
        runs_hidden: bool,
    },
}

impl Request<'_> {
    pub fn has_students_answer(&self) -> bool {
        matches!(
            self,
            Self::Judge { .. }
                | Self::JudgeProgram { .. }
                | Self::Explain { answered: Errand::Load | Errand::Bookkeeping, .. }
        )
    }
}

/// How a program's run ended, if not by a limit or a signal.
#[derive(PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    /// The dialogue was over, and it was waiting for more input.
    Waiting,
    /// The student side's answer, which should describe a Python exception.
    Answer(Bytes),
}

/// A request to the student side that is no step.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Prepare,
    Load,
    /// Taking a value from the teacher, or giving a function a second name.
    Bookkeeping,
}

/// Where the result of each step with an `id` is.
pub type Holders = BTreeMap<String, Holder>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Student,
    Teacher,
    /// The teacher side made it, and has handed over a copy.
    Both,
}

/// What the teacher gives the student side before any student code runs.
#[derive(Default, Deserialize)]
pub struct IdleShare {
    pub variables: Option<Bytes>,
    pub prelude: Option<Bytes>,
}

/// A step, made ready once for all students.
#[derive(Deserialize)]
pub struct ComposedStep {
    /// The call as a student would type it.
    pub shown: String,
    /// The ids of the earlier results that the student side must hold.
    pub needs: Vec<String>,
    /// For the student side. `None` where it depends on teacher code.
    pub request: Option<Bytes>,
    /// An answer of exactly these bytes passes, with no need of the judge.
    pub right_answer: Option<Bytes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Passed,
    /// The function has a slightly different name. Send `alias`, if there is one, and then `request`.
    Retry {
        alias: Option<Bytes>,
        request: Bytes,
    },
    Answers(Box<ReferenceAnswers>),
}

/// What a reference did in one case.
#[derive(Clone, Deserialize)]
pub struct ReferenceAnswers {
    pub answer: Option<Answer>,
    pub error: Option<String>,
    pub stdout: Option<String>,
    pub files: BTreeMap<String, String>,
}

/// See `TestSettings` in the plan.
#[derive(Serialize)]
pub struct TestToRun<'a> {
    pub id: &'a str,
    pub trust_eq: bool,
    pub pristine_data: bool,
}

/// The files of another grader's assignment.
#[derive(Serialize)]
pub struct GraderFiles<'a> {
    pub sources: &'a BTreeMap<String, Source>,
    /// The paths of those that students are given.
    pub given: Vec<&'a String>,
}
