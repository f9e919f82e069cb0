//! The frame stream: each frame is a 4-byte big-endian length, then that much JSON.
//!
//! The order is [`Frame::Header`]; then for each unit, in order of completion and never interleaved,
//! [`Frame::Unit`], its verdicts, notes and figures, and [`Frame::End`]; then [`Frame::Done`].

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use crate::figure::Figure;
use crate::is_default;
use crate::plan::{self, UnitPlan};

/// The `format` of the stream's header.
pub const FORMAT: &str = "sealmark-frames";
/// The newest stream version that this release reads and writes.
pub const VERSION: u32 = 1;
/// The bound on the header and on a unit's first frame, which each repeat a line of the plan.
pub const MAX_PLAN_BYTES: usize = plan::MAX_LINE_BYTES + MAX_RESULT_BYTES;
/// The bound on every other frame. The harness cuts each text, so no value can make a verdict larger.
pub const MAX_RESULT_BYTES: usize = 256 << 10;
/// The most notes that a unit may have.
pub const MAX_NOTES: usize = 32;
/// The size of the length that starts each frame.
const PREFIX_BYTES: usize = 4;

/// One message from the harness to the recorder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    Header(Box<Header>),
    Unit(Box<UnitStart>),
    Verdict(Box<Verdict>),
    /// Something that the teacher should know, such as a function found under another name.
    Note(String),
    Figure(Figure),
    End(UnitEnd),
    /// The plan was read to its end, and every unit in it has ended.
    Done,
}

/// The first frame: the plan's header, and how its units are run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
    pub isolation: Isolation,
    /// Absent under `--no-sandbox`, and from release 0.1.0, which had only Landlock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxKind>,
    pub interpreter: InterpreterIdentity,
    /// The compilers and other commands that built or ran the submissions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolIdentity>,
    pub plan: plan::Header,
}

/// Whether student code ran in the sandbox, or without it under `--no-sandbox`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    Sandboxed,
    Unisolated,
}

/// Which sandbox student code ran in. `docs/security.md` has the promises of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxKind {
    /// Landlock and seccomp, on Linux.
    Landlock,
    /// File modes and seccomp, for root on a Linux without Landlock.
    Users,
    /// Seatbelt, on macOS.
    Seatbelt,
}

/// Which Python ran the units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterpreterIdentity {
    pub path: String,
    /// Such as `3.12.1`.
    pub version: String,
    /// SHA-256 of the build's own description and the names and versions of its installed packages.
    pub digest: String,
}

/// Which compiler, or other command, was used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolIdentity {
    /// Such as `gcc`.
    pub name: String,
    pub path: String,
    /// The first line that `--version` prints. Empty if it has none.
    pub version: String,
}

/// A unit's first frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitStart {
    /// The unit's position among the plan's lines, from 0.
    pub sequence: u64,
    /// SHA-256 of the student's id and their submission, case, teacher files, interpreter, tools, isolation and
    /// release.
    pub key: String,
    pub plan: UnitPlan,
}

/// What was found for one case. A unit's verdicts come in the order of its cases, and may stop short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// An index into the unit's cases.
    pub case: usize,
    pub finding: Finding,
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Detail,
}

/// Whether a case passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Passed,
    /// The teacher's own test asked to be skipped.
    Skipped,
    Failed(Cause),
}

/// Why a case did not pass. [`crate::blame`] decides the cause, and whose fault it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// A value, an output or a file is not what was expected, or a checker or an assertion said no.
    Wrong,
    /// The teacher's code raised an exception, or passed a limit, on the student's value.
    Rejected,
    /// A checker could not decide: it has a mistake, or gave something that is no verdict.
    Checker,
    /// An entry of `[rules]` was broken.
    Rule,
    /// The linter ran and had warnings.
    Style,
    /// The linter could not run, or failed.
    Linter,
    /// The call raised an exception.
    Raised,
    /// The file does not compile.
    Syntax,
    /// The file failed while its top level ran.
    Load,
    /// The code called `exit()`, or its process ended.
    Exited,
    /// The process died of a signal.
    Killed,
    /// Past the time limit.
    Timeout,
    /// Past the memory limit.
    Memory,
    /// Past the limit on what is printed.
    Output,
    /// Past the limit on the files that are written.
    Disk,
    /// Past the limit on threads or processes.
    Threads,
    /// The program asked for more input than the case gives.
    Input,
    /// The file to grade was not handed in.
    NoFile,
    /// The file lacks the function, method or name under test.
    NoTarget,
    /// A setup call failed: the student's, unless [`Detail::by_teacher`].
    Setup,
    /// An earlier call did not produce a value that this one needs.
    Dependency,
    /// The unit ended before this case.
    NotRun,
    /// The student side garbled its pipe.
    Protocol,
    /// The value cannot cross to the teacher side.
    Unserialisable,
    /// The teacher's code failed by itself, the solution fails the case, or a suite needs what cannot cross.
    Test,
    /// A person has to look: two plausible files, or rules that could not be checked in time.
    Review,
    /// A side could not start, its fork server died, or the scratch disk was full.
    Spawn,
    /// sealmark's own code died, or gave no verdict.
    Harness,
}

/// What helps a person understand a verdict. Each text is cut to a few thousand characters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    /// One sentence or a few, such as `expected 0, got None`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The share of the case's weight that a failed case still earns, from 0 to 1. For `lint`, the style score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    /// The call as Python, such as `search(3, [1, 5])`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// With bytes that are not UTF-8 written as `\xNN`. Control characters are still in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// A dialogue, in place of `stdin` and `stdout`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<TranscriptPart>,
    /// The student's own lines, outermost first. For `rules` and `lint`, the lines at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<TraceLine>,
    /// The teacher's checker that said no.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checker: Option<String>,
    /// The failure happened in a teacher's setup function.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by_teacher: bool,
    /// The number or the text that a `@leaderboard` test gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaderboard_value: Option<serde_json::Value>,
}

/// A stretch of a dialogue, as a terminal would show it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TranscriptPart {
    Printed(String),
    /// With its line end.
    Typed(String),
}

/// One line of the student's code, in a traceback or a warning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TraceLine {
    pub file: String,
    /// In the graded text, from 1.
    pub line: u32,
    /// For a notebook, such as `cell 3, line 2`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<String>,
    /// For a notebook, the name that the student gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notebook: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// How many more times this line came up in a recursion that was folded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
}

/// A unit's last frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnitEnd {
    /// The student side's CPU time.
    pub cpu_ms: f64,
    /// The student side's peak memory beyond its idle share.
    pub peak_bytes: u64,
    /// Why verdicts are missing, if not because the student side was stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broken: Option<InfraError>,
    /// The unit was not run, because an earlier record has its key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused: bool,
}

/// A failure of what runs a unit, which left some of its cases without a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InfraError {
    pub part: InfraErrorKind,
    pub message: String,
    /// Student code had started by then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub student_ran: bool,
}

/// Which part of running a unit failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InfraErrorKind {
    /// A side could not be started or given its folder, or its fork server died.
    Spawn,
    /// The teacher side died, hung, or wrote something that is no legal frame.
    Stream,
}

/// Why a frame cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the stream ends inside a frame")]
    Torn,
    #[error("a frame claims {length} bytes where at most {bound} are legal")]
    TooLong { length: usize, bound: usize },
    #[error("a frame is not valid: {0}")]
    Invalid(#[from] serde_json::Error),
}

/// Reads one frame's body, refusing a length past `bound` before reading any of it. `None` is a clean end.
pub fn read_body(input: &mut impl Read, bound: usize) -> Result<Option<Vec<u8>>, ReadError> {
    let mut prefix = Vec::with_capacity(PREFIX_BYTES);
    input.take(PREFIX_BYTES as u64).read_to_end(&mut prefix)?;
    if prefix.is_empty() {
        return Ok(None);
    }
    let prefix: [u8; PREFIX_BYTES] = prefix.try_into().map_err(|_| ReadError::Torn)?;
    let length = u32::from_be_bytes(prefix) as usize;
    if length > bound {
        return Err(ReadError::TooLong { length, bound });
    }
    // The buffer grows with the bytes that really arrive, not with the claim.
    let mut body = Vec::with_capacity(length.min(MAX_RESULT_BYTES));
    if input.take(length as u64).read_to_end(&mut body)? < length {
        return Err(ReadError::Torn);
    }
    Ok(Some(body))
}

/// Reads one frame of at most `bound` bytes. `None` is a clean end.
pub fn read(input: &mut impl Read, bound: usize) -> Result<Option<Frame>, ReadError> {
    let Some(body) = read_body(input, bound)? else { return Ok(None) };
    Ok(Some(serde_json::from_slice(&body)?))
}

/// `body` with its length before it, as [`read_body`] reads it.
pub fn with_length(body: &[u8]) -> io::Result<Vec<u8>> {
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_be_bytes(), body].concat())
}

/// Writes anything as a frame, in one write.
pub fn write(output: &mut impl Write, frame: &impl Serialize) -> io::Result<()> {
    let mut bytes = vec![0; PREFIX_BYTES];
    serde_json::to_writer(&mut bytes, frame)?;
    let length = u32::try_from(bytes.len() - PREFIX_BYTES).map_err(io::Error::other)?;
    bytes[..PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
    output.write_all(&bytes)
}
