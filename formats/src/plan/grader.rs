//! Tests that were written for another grader, and are run as they stand.

use serde::{Deserialize, Serialize};

/// Paths are relative to the bundle, or to the top of `archive` if there is one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraderTests {
    pub grader: Grader,
    /// A zip in the bundle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    /// The files that hold tests.
    pub tests: Vec<String>,
    /// The teacher's versions of the files that students hand in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<String>,
    /// The grader's own file of settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<String>,
    /// A unit's folder gets what lies in this one, at its own top.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given_folder: Option<String>,
    /// nbgrader's name for the assignment, which each student has a folder of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grader {
    Otter,
    Nbgrader,
    Ok,
    Doctest,
}

impl GraderTests {
    pub fn new(grader: Grader, tests: Vec<String>) -> Self {
        Self { grader, archive: None, tests, copies: Vec::new(), settings: None, given_folder: None, assignment: None }
    }

    /// Every file that is read to list or run the tests.
    pub fn sources(&self) -> impl Iterator<Item = &String> {
        self.tests.iter().chain(&self.copies).chain(&self.settings)
    }
}
