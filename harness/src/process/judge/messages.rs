//! What the teacher side sends to the host, as JSON. `judge/host.py` has the same types.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sealmark_formats::blame::{Event, Fact, Origin};
use sealmark_formats::frame::Detail;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

/// Each request ends with one `Reply` or `Failed`. The other messages may come before that.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Reply(Box<RawValue>),
    Failed(Box<ReportedFailure>),
    Note(Note),

    /// Teacher code is about to run, and the host is to time it.
    Running(Box<TeacherCode>),
    /// That code has returned.
    Finished,

    /// Waits for the student side's answer to this request, which reads the result of an earlier step.
    Fetch(Bytes),
    /// Waits for the outcome of this checker script.
    Script {
        path: String,
        input: String,
    },
    /// Waits for the outcome of this check in Rhai, which gets what a script would.
    Rhai {
        code: String,
        input: String,
    },

    /// A suite's test tells what it has sent to the student side, and whether it is waiting for that side now.
    Progress {
        messages: u64,
        bytes: u64,
        /// The waits for the student side that were too short to tell of one by one.
        waited_micros: u64,
        waiting: bool,
    },
    /// A suite's test passes on what the student's code printed.
    Printed {
        stdout: Bytes,
        stderr: Bytes,
    },
    /// Waits for the host. A suite's test is about to import this file of the student's.
    Loading(String),
    /// Waits for the host. That import is over.
    Loaded,
    /// Waits for the host. The student side has announced a notebook's next statement, with this answer.
    Statement(Bytes),
    /// Waits for the host. Another grader's test of this name is about to run.
    TestStarted(String),
    /// Waits for the host. A test file's top level has run.
    FileLoaded,
    /// Waits for the host, before the file's next test.
    TestEnded(Box<TestEnd>),
    /// Waits for the host. A suite's test starts a program.
    StartProgram(ProgramToStart),
    SignalProgram {
        pid: i32,
        signal: i32,
    },
    /// The student side has closed its pipes on a suite's test.
    HungUp,
}

impl Message {
    pub fn ends_request(&self) -> bool {
        matches!(self, Self::Reply(_) | Self::Failed(_))
    }
}

#[derive(Deserialize)]
pub struct ProgramToStart {
    /// Its name or path, then its arguments.
    pub words: Vec<String>,
    /// Its working folder.
    pub folder: PathBuf,
    /// Those that the test has set.
    pub variables: BTreeMap<String, String>,
    /// Its stderr is to be its stdout.
    pub merges_stderr: bool,
}

/// How one of a suite's tests ended. With neither a failure nor a skip, it passed.
#[derive(Deserialize)]
pub struct TestEnd {
    pub failure: Option<ReportedFailure>,
    /// The reason.
    pub skipped: Option<String>,
    pub leaderboard_value: Option<serde_json::Value>,
    /// See `TestFindings` for these two.
    #[serde(default)]
    pub needed_trust: bool,
    pub changed_data: Option<String>,
}

/// A failure that the teacher side has found.
#[derive(Deserialize)]
pub struct ReportedFailure {
    pub fact: Fact,
    pub detail: Detail,
    /// The student's lines that an error came through, as the student side gave them.
    pub stack: Vec<StackFrame>,
    /// The message is to end with the place where `stack` ends.
    pub locate: bool,
}

#[derive(Deserialize)]
pub struct Note {
    pub text: String,
    /// The student's line that it is about.
    pub at: Option<StackFrame>,
    /// For a statement that was stepped over: the names that it and the rest of its cell would have set.
    pub unset_names: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct StackFrame {
    pub path: String,
    pub line: u32,
    pub function: String,
    /// How many more times this line came up in a recursion that was folded.
    pub repeats: u64,
}

/// The teacher's code that is running.
#[derive(Clone, Debug, Deserialize)]
pub struct TeacherCode {
    pub origin: Origin,
    /// Such as `the checker is_even`.
    pub what: String,
    /// It has been given something of the student's.
    pub after_student: bool,
    /// What a verdict is to show, should the code never return.
    pub detail: Detail,
}

impl TeacherCode {
    pub fn fact(&self, event: Event) -> Fact {
        Fact { event, origin: self.origin, after_student: self.after_student }
    }
}

/// Bytes, which JSON carries as base64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        STANDARD.decode(text).map(Self).map_err(de::Error::custom)
    }
}
