//! `--prepare`: does for the planner what needs Python, before any student runs.
//!
//! It finds the mistakes in each item, runs its references, lists its suites' tests, and times its solution.

mod other_grader;
mod questions;
mod reference;
mod suite;
mod timing;
mod toolchain;
mod validate;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use sealmark_formats::language::Language;
use sealmark_formats::plan::{self, Item};
use sealmark_formats::prepare::{Mistake, Prepared, Reply, Request};

use crate::context::{Course, RunContext, interpreter, shutdown};
use crate::error::Error;
use crate::job::lint;
use crate::options::Options;
use crate::process::ProcessError;
use crate::worker::Worker;

pub fn run(options: &Options) -> Result<(), Error> {
    shutdown::when_stdout_closes()?;
    let input = BufReader::new(io::stdin().take(plan::MAX_LINE_BYTES as u64));
    let request: Request = serde_json::from_reader(input).map_err(Error::Request)?;
    let course = Course {
        python: options.python.as_deref().unwrap_or(Path::new(interpreter::DEFAULT)),
        bundle: &request.bundle,
        submissions: &request.inputs,
        items: &request.items,
        needs_sides: request.items.iter().any(needs_sides),
    };
    let context = RunContext::new(options, &course)?;

    let mut preparer = Preparer {
        context: &context,
        worker: Worker::new(&context, 0)?,
        mistakes: Vec::new(),
        warnings: Vec::new(),
        listed: suite::Listed::default(),
        tried_languages: BTreeSet::new(),
    };
    let mut items = Vec::new();
    for item in request.items {
        items.push(preparer.prepare(item)?);
    }
    let installed = request.modules.into_iter().filter(|name| context.interpreter.has_module(name)).collect();
    suite::finish(&mut preparer, &mut items);
    other_grader::name_manual_items_uniquely(&mut items);
    let reply = Reply {
        python: context.interpreter.executable.clone(),
        items,
        mistakes: preparer.mistakes,
        warnings: preparer.warnings,
        installed,
    };

    let mut output = BufWriter::new(io::stdout());
    serde_json::to_writer(&mut output, &reply).map_err(|error| Error::Output(error.into()))?;
    output.flush().map_err(Error::Output)
}

/// Whether preparing the item starts anything in a sandbox.
fn needs_sides(item: &Item) -> bool {
    let runs_code = item.commands.is_some() || item.has_test_code() || item.has_auto_timeout();
    runs_code || reference::has_any(item) || !questions::about(item).is_empty()
}

struct Preparer<'a> {
    context: &'a RunContext,
    worker: Worker<'a>,
    mistakes: Vec<Mistake>,
    warnings: Vec<String>,
    listed: suite::Listed,
    /// Those whose compilers have been tried.
    tried_languages: BTreeSet<Language>,
}

impl Preparer<'_> {
    fn prepare(&mut self, item: Item) -> Result<Prepared, Error> {
        if let Some(message) = lint::mistake(self.context, &item) {
            self.mistakes.push(Mistake { file: item.spec.clone(), line: None, message });
        }
        let mut prepared = Prepared { item, sizes: BTreeMap::new(), peaks: BTreeMap::new() };
        if let Some(message) = toolchain::obstacle(self, &prepared.item)? {
            self.mistakes.push(Mistake { file: prepared.item.spec.clone(), line: None, message });
            return Ok(prepared);
        }
        let found = validate::validate(self, &mut prepared)?;
        reference::add_answers(self, &mut prepared, &found)?;
        if found.is_empty() {
            suite::add_tests(self, &mut prepared.item)?;
            other_grader::add_tests(self, &mut prepared.item)?;
        }
        if found.is_empty() && self.mistakes.is_empty() {
            timing::set_limits(self, &mut prepared.item)?;
        }
        self.mistakes.extend(found);
        Ok(prepared)
    }
}

/// The mistake, in words, if the teacher's own code caused this. A side that cannot start is no mistake in the bundle.
fn teachers_mistake(error: ProcessError) -> Result<String, Error> {
    match error {
        ProcessError::JudgeLost(message) => Ok(format!("while the teacher's code was checked, {message}")),
        ProcessError::NotStarted(_) | ProcessError::DiedIdle(_) => Err(Error::Prepare(error.to_string())),
    }
}
