//! The record: one [`Header`] line, one [`UnitResult`] line a unit, and one [`Closing`] line.

use serde::{Deserialize, Serialize};

use crate::figure::Figure;
pub use crate::frame::{
    Cause, Detail, InterpreterIdentity, Isolation, SandboxKind, ToolIdentity, TraceLine, TranscriptPart,
};
use crate::plan;

/// The `format` of a record's header.
pub const FORMAT: &str = "sealmark-record";
/// The newest record version that this release reads and writes.
pub const VERSION: u32 = 1;
/// The record's name in a results folder.
pub const FILE_NAME: &str = "record.jsonl";

/// A record's first line: what was graded, and with what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
    /// The release that wrote the record.
    pub sealmark: String,
    pub isolation: Isolation,
    /// Absent under `--no-sandbox`, and from release 0.1.0, which had only Landlock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxKind>,
    pub interpreter: InterpreterIdentity,
    /// The compilers and other commands that built or ran the submissions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolIdentity>,
    /// The items with their digests, weights, hints, inputs and answers, and the class's index.
    pub plan: plan::Header,
}

impl Header {
    /// How many units the whole class has.
    pub fn units(&self) -> u64 {
        self.plan.students.iter().fold(0, |total, student| total.saturating_add(student.units as u64))
    }
}

/// The outcome of one unit. Units are ordered by student id, then as in the specs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitResult {
    pub student: String,
    pub item: String,
    /// An index into the item's units.
    pub unit: usize,
    /// The digest of the student's files for this item.
    pub submission: String,
    /// Equal keys mean that running the unit again would test the same thing.
    pub key: String,
    /// One for each of the unit's cases, in order.
    pub cases: Vec<CaseResult>,
    /// Remarks for the teacher, such as that a function was found under another name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What the student's code drew.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub figures: Vec<Figure>,
    /// The student side's CPU time.
    pub cpu_ms: f64,
    /// The student side's peak memory beyond its idle share.
    pub peak_bytes: u64,
    /// Only on the first line of a student's item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handed_in: Option<HandedIn>,
}

/// What is the same for all of a student's units of one item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HandedIn {
    /// The sources as they were graded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<GradedFile>,
    /// Guesses made in finding the graded files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guesses: Vec<String>,
}

/// One source file of a submission, under the name that it was graded by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradedFile {
    pub path: String,
    pub text: String,
    /// For a notebook: what the student wrote between the code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub text_cells: Vec<plan::TextCell>,
}

/// The outcome of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    pub name: String,
    pub status: Status,
    /// None on a pass or a teacher's skip.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(flatten)]
    pub detail: Detail,
}

/// How a case ended, in a word. For a failure, [`crate::blame::Blame::status`] derives it from the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Error,
    Timeout,
    Missing,
    Skipped,
}

/// Only the student's own fault costs marks. The other two withhold the grade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Student,
    Teacher,
    Environment,
}

/// The last line of a whole record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    /// SHA-256 of the specs, submissions and outcomes. It ignores timings, paths and order of completion.
    pub digest: String,
    /// How many units' lines came before this one.
    pub units: u64,
}
