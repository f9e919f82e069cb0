//! What is known of a submission without running it, and the verdicts that follow from that alone.

use std::collections::BTreeMap;

use sealmark_formats::blame::{Event, Origin};
use serde::Serialize;

use super::Job;
use super::built::Build;
use super::outcome::{CaseOutcome, Failure, TEXT_CHARS, cut};
use super::trace::{Sources, place};

const MAX_IMPORTS: usize = 2000;
const MAX_BROKEN_RULES: usize = 20;
const MESSAGE_CHARS: usize = 500;

/// One thing that the analysis has found.
pub enum Finding {
    /// A module that is imported, and is not the student's own.
    Import(String),
    Compiled {
        path: String,
        bytecode: Vec<u8>,
    },
    SyntaxError(SourceProblem),
    BrokenRule(SourceProblem),
}

#[derive(Serialize)]
pub struct SourceProblem {
    pub path: String,
    /// 0 where it is about no one line.
    pub line: u32,
    pub message: String,
}

#[derive(Default)]
pub struct Analysis {
    pub imports: Vec<String>,
    /// By path. Only this student's own sides ever load it.
    pub bytecode: BTreeMap<String, Vec<u8>>,
    pub syntax_errors: Vec<SourceProblem>,
    broken_rules: Vec<SourceProblem>,
    /// It ran to its end, and no limit cut it short.
    pub is_whole: bool,
    /// For a built language: the program, or the failure of every case.
    pub build: Option<Result<Build, Failure>>,
}

impl Analysis {
    pub fn of_build(build: Result<Build, Failure>) -> Self {
        Self { build: Some(build), is_whole: true, ..Self::default() }
    }

    pub fn add(&mut self, finding: Finding) {
        match finding {
            Finding::Import(name) if self.imports.len() < MAX_IMPORTS => self.imports.push(name),
            Finding::Compiled { path, bytecode } => {
                self.bytecode.insert(path, bytecode);
            }
            Finding::SyntaxError(problem) => self.syntax_errors.push(shortened(problem)),
            Finding::BrokenRule(problem) if self.broken_rules.len() < MAX_BROKEN_RULES => {
                self.broken_rules.push(shortened(problem));
            }
            Finding::Import(_) | Finding::BrokenRule(_) => {}
        }
    }

    /// About how much memory it holds.
    pub fn size(&self) -> usize {
        let problems = self.syntax_errors.iter().chain(&self.broken_rules);
        let problem_bytes: usize = problems.map(|problem| problem.path.len() + problem.message.len()).sum();
        let import_bytes: usize = self.imports.iter().map(String::len).sum();
        let code_bytes: usize = self.bytecode.values().map(Vec::len).sum();
        let build_bytes = match &self.build {
            Some(Ok(build)) => build.files.values().map(|content| content.len()).sum(),
            Some(Err(_)) => 2 * TEXT_CHARS,
            None => 0,
        };
        size_of::<Self>() + problem_bytes + import_bytes + code_bytes + build_bytes
    }

    /// The failure of any case that needs this file, if it does not compile.
    pub fn syntax_failure(&self, path: &str, sources: &Sources) -> Option<Failure> {
        let error = self.syntax_errors.iter().find(|error| error.path == path)?;
        Some(failure(Event::SyntaxError, Origin::Submission, std::slice::from_ref(error), sources))
    }

    /// The outcome of the item's `rules` case.
    pub fn judge_rules(&self, job: Job<'_>) -> CaseOutcome {
        let sources = &job.submission.sources;
        if let Some(failure) = job.item.spec.files.iter().find_map(|path| self.syntax_failure(path, sources)) {
            return failure.into();
        }
        if !self.broken_rules.is_empty() {
            return failure(Event::SaidNo, Origin::Rules, &self.broken_rules, sources).into();
        }
        if !self.is_whole {
            let message = "the rules were not checked in time: read this submission yourself";
            return Failure::of(Event::Undecided, Origin::Rules, message).into();
        }
        CaseOutcome::passed()
    }
}

fn shortened(problem: SourceProblem) -> SourceProblem {
    SourceProblem { message: cut(&problem.message, MESSAGE_CHARS), ..problem }
}

/// A failure that names each problem with its place, and shows those lines.
fn failure(event: Event, origin: Origin, problems: &[SourceProblem], sources: &Sources) -> Failure {
    let mut messages = Vec::new();
    let mut trace = Vec::new();
    for problem in problems {
        let line = sources.line(&problem.path, problem.line);
        messages.push(format!("{}{}", problem.message, place(line.as_ref())));
        trace.extend(line);
    }
    let mut failure = Failure::of(event, origin, messages.join("; "));
    failure.detail.trace = trace;
    failure
}
