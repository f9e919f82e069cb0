//! What the planner asks of `sealmark-harness --prepare`: one JSON [`Request`] in, one [`Reply`] out.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::is_default;
use crate::plan::Item;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub bundle: PathBuf,
    /// The submissions, which teacher code must not read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<PathBuf>,
    /// With each unit's memory sized from what is known so far.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// Top-level modules, of which the planner needs to know whether they are libraries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// The resolved interpreter.
    pub python: PathBuf,
    /// The request's items with reference answers, suites' tests and files, and `teacher_code` filled in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Prepared>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mistakes: Vec<Mistake>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Those of the request's `modules` that are installed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub installed: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prepared {
    pub item: Item,
    /// The size, as `n` counts it, of each teacher export that a `$name` refers to, and of each `expect_expr`
    /// that is a literal, by its text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sizes: BTreeMap<String, u64>,
    /// The memory that a reference used, by the index of its unit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peaks: BTreeMap<usize, u64>,
}

/// A mistake in the bundle. The message says what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mistake {
    /// Relative to the bundle.
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}
