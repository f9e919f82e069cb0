//! A spec, checked and expanded: one graded item and its units.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CaseFile, Commands, ExpectedStatus, GraderTests, Turn, Value, digest_of};
use crate::is_default;

/// One spec. Paths of teacher files are relative to the bundle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    /// The spec's file, or the test file where there is no TOML.
    pub spec: String,
    /// SHA-256 of this item with an empty digest. It covers the teacher files and every drawn input.
    pub digest: String,
    /// The student files under test. Calls go to the first; only a suite or a built program has several.
    pub files: Vec<String>,
    /// Further files and folders that are the student's, and need not be handed in. The bundle's copies are never used.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub student_paths: Vec<String>,
    /// Present unless sealmark's own Python runs the submission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commands: Option<Commands>,
    /// How many other processes the student's code may have at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub processes: u64,
    /// The default target. A `call` expression that uses it finds a lookalike too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// A table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vars: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<String>,
    /// Files and folders, each copied into a unit's folder under this same relative path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data_files: Vec<String>,
    /// Code that was handed out and that no test judges with. A unit's folder gets each that the student has no copy of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub starter_files: Vec<String>,
    /// The names of the modules among `data_files` that both sides import, so that their classes' objects cross as copies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given_modules: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_imports: Vec<String>,
    /// The course is graded as it stands: every installed library is allowed, and a test may hand over any data file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub whole_course: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prelude: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suite: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grader_tests: Option<GraderTests>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solution: Option<String>,
    /// With no `solution`: where the bundle has its own version of `files`, which may be a solution or only a starter.
    /// It is empty for the top of the bundle, or else ends with `/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample_folder: Option<String>,
    /// With no `solution`, and no folder of one: a file that is named like the solution to the first of `files`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_solution: Option<String>,
    /// Patterns for the suite's tests that run in the student's own process.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<String>,
    /// Patterns for the suite's tests that are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    /// What the tests themselves say that the item is worth. The policy's points win.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub points: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub strict_load: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub trust_eq: bool,
    /// CPU seconds for each of a suite's tests, and the base of the budget for loading the file.
    pub timeout: f64,
    /// `--prepare` sets `timeout`, and that of each of a suite's tests, by this rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_timeout: Option<AutoTimeout>,
    /// What `[meta]` declares. A suite's tests take it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Budget,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lint: Option<Lint>,
    /// The SHA-256 of every teacher file that the item names, with folders expanded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub teacher_files: BTreeMap<String, String>,
    /// The parts of this exercise that the teacher marks by hand. Each is a line of its own in the gradebook.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub manual: Vec<ManualItem>,
    /// Cases, scenarios and a suite's tests in the spec's order, then `rules`, then `lint`.
    pub units: Vec<Unit>,
}

/// A limit that is a multiple of the CPU time that the teacher's solution takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutoTimeout {
    pub times: f64,
    /// Seconds.
    pub at_least: f64,
}

impl Item {
    pub fn has_auto_timeout(&self) -> bool {
        self.auto_timeout.is_some() || self.units.iter().flat_map(Unit::calls).any(|call| call.auto_timeout.is_some())
    }

    /// Whether students may learn only if they passed this case.
    pub fn hides(&self, case: &Case) -> bool {
        self.hidden || case.hidden || case.visibility.as_deref().is_some_and(|when| when != "visible")
    }

    /// Whether the unit with this index has a case that it [hides](Self::hides).
    pub fn has_hidden_case(&self, unit: usize) -> bool {
        self.units[unit].cases.iter().any(|case| self.hides(case))
    }

    /// The inputs and answers of `cases_from`.
    pub fn case_files(&self) -> impl Iterator<Item = &CaseFile> {
        self.units.iter().flat_map(|unit| &unit.cases).flat_map(|case| {
            let input = case.call.as_ref().and_then(|call| call.stdin_file.as_ref());
            input.into_iter().chain(&case.expect.stdout_file)
        })
    }

    /// Whether any of its tests are Python that runs on the teacher side, and uses the student's code from there.
    pub fn has_test_code(&self) -> bool {
        !self.suite.is_empty() || self.grader_tests.is_some()
    }

    /// For each unit, a digest of all that the teacher gave it. Editing one case changes that unit's alone.
    pub fn unit_digests(&self) -> Vec<String> {
        let setting = digest_of(&Self { digest: String::new(), units: Vec::new(), ..self.clone() });
        self.units.iter().map(|unit| digest_of(&(&setting, unit))).collect()
    }
}

/// Something that no test can mark, such as a written answer. The policy's `[[items]]` may change its title and points.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ManualItem {
    /// Unique among all items, manual or not.
    pub name: String,
    pub points: f64,
}

/// What runs in one student process, or for a program in one folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kind: UnitKind,
    /// The spec's `[[setup]]`, then the scenario's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<Call>,
    /// One, except in a scenario.
    pub cases: Vec<Case>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Memory,
    /// Teacher code runs on the teacher side, so that side must be a fresh fork. Set by `--prepare`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub teacher_code: bool,
    /// For a suite's test. Set by `--prepare`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub settings: TestSettings,
}

/// How one test of a suite is run, where that differs from its item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestSettings {
    /// CPU seconds, from the test's own `timeout` mark or pytest's configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    /// `timeout` was set by this rule instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_timeout: Option<AutoTimeout>,
    /// It runs in the student's own process, where the student could read or forge it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub together: bool,
    /// The solution passes it only if its own operators are asked, so the student's are too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trust_eq: bool,
    /// The solution passes it without changing a data file that it reads, so it reads the teacher's own copies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pristine_data: bool,
    /// Why it cannot be graded, with the remedy: the solution passes it only in one process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cannot_cross: Option<String>,
}

impl Unit {
    /// The setup calls, then each case's.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.setup.iter().chain(self.cases.iter().filter_map(|case| case.call.as_ref()))
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.setup.iter_mut().chain(self.cases.iter_mut().filter_map(|case| case.call.as_mut()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnitKind {
    /// A case or a scenario.
    #[default]
    Calls,
    /// A case or a scenario in which each call runs the whole program, in a process of its own.
    Program,
    /// One test of a suite, by its file and its id in that file.
    Test {
        file: String,
        id: String,
    },
    /// The visible, or the hidden, of the item's `grader_tests`.
    OtherGrader,
    Rules,
    Lint,
}

/// One reported result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// Unique in its item. A step is `scenario / step`.
    pub name: String,
    /// 0 for `rules` and `lint`.
    pub weight: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: bool,
    /// A suite's `@visibility`, in Gradescope's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visibility: Option<String>,
    /// What Gradescope calls the test: the first line of its docstring.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A suite's `@number`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<String>,
    /// A suite's `@leaderboard`. Such a test has no weight.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaderboard: Option<LeaderboardColumn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Present in a unit of kind `calls` or `program`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Expect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeaderboardColumn {
    pub name: String,
    /// `desc` or `asc`.
    pub order: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub target: Target,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Value>,
    /// A table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kwargs: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// In place of `stdin`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin_file: Option<CaseFile>,
    /// In place of `stdin`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dialogue: Vec<Turn>,
    /// The input is typed a line at a time, and the prompt before each line is left out of the output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_prompts: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// CPU seconds.
    pub timeout: f64,
    /// `--prepare` sets `timeout` by this rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_timeout: Option<AutoTimeout>,
    /// The line in the spec, for the messages of `--prepare`. A plan has none, so moving a case changes no digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Call {
    /// A call with no arguments and no input.
    pub fn new(target: Target, timeout: f64) -> Self {
        Self {
            target,
            args: Vec::new(),
            kwargs: None,
            stdin: None,
            stdin_file: None,
            dialogue: Vec::new(),
            ignore_prompts: false,
            id: None,
            timeout,
            auto_timeout: None,
            line: None,
        }
    }

    /// Whether each line of input waits until the program asks for it.
    pub fn is_typed(&self) -> bool {
        self.ignore_prompts || !self.dialogue.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Target {
    Function { name: String },
    Method { object: String, name: String },
    Attribute { object: String, name: String },
    Expression { code: String },
    Script,
    Teacher { name: String },
}

/// All that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expect {
    /// `expect`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// `expect_expr`, or an oracle's `expr` (which sees the generated parameters by name).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expr: Option<String>,
    /// The names of a generated case's arguments, in call order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<Value>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    /// In place of `stdout`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdout_file: Option<CaseFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<ExpectedStatus>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Reference>,
    /// The value that the reference returned. `--prepare` sets it, and `error`, `stdout` and `files` likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Check {
    /// `exact`, `approx`, `set_eq`, `multiset_eq`, `contains`, `text`, `tokens` or `sorted`.
    Builtin {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tolerance: Option<f64>,
    },
    Regex {
        pattern: String,
    },
    Expr {
        code: String,
    },
    Function {
        name: String,
    },
    Python {
        path: String,
    },
    Rhai {
        code: String,
    },
}

/// Which solution gives a case's answers, and which of its effects are answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub file: String,
    /// Called in place of the case's own function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub returns: bool,
    /// An exception is an answer, not a mistake in the bundle: any exception, or only this type if not empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raises: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdout: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The value in the transfer encoding, as base64.
    pub wire: String,
    /// The value for people, cut if long.
    pub shown: String,
    /// Its share of `n` in a memory estimate.
    pub size: u64,
}

/// What the narrowest scope declares about memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    #[default]
    Undeclared,
    MemoryMb(u64),
    Space(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: Budget,
    /// Beyond the idle share.
    pub bytes: u64,
    /// Where the limit came from, for the overrun message: `estimated from space = "O(1)" and n = 12`.
    pub basis: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid_calls: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid_imports: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbid: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub require: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lint {
    /// Already split into words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    pub max_warnings: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ok_exit_codes: Vec<i32>,
}
