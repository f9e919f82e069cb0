//! The parts of a spec that are about whole programs: their commands, their input, and how they end.

use serde::{Deserialize, Serialize};

use crate::is_default;

/// How a submission is built and started. What is not set is the default of its file's language.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    /// A line for the shell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Already split into words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<String>,
}

/// A file of the bundle that holds one case's input or answer. Its content stays out of the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseFile {
    pub path: String,
    /// Of the file as it lies in the bundle.
    pub sha256: String,
    pub bytes: u64,
    /// It is text that was saved otherwise than as UTF-8 with `\n` line ends, and is to be read as such.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recode: bool,
}

/// One turn of a dialogue with a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Turn {
    /// Once the program waits for input, this line is typed.
    Send { line: String },
    /// Once the program waits for input, the input ends.
    EndInput,
    /// The program prints this text.
    Expect { text: String },
    /// The program prints something that this pattern is found in.
    Regex { pattern: String },
    /// The program comes to wait for input.
    AsksAgain,
    /// The program ends, with no more input.
    Ends,
}

/// The exit status that a case expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedStatus {
    Exactly(u8),
    Nonzero,
}
