//! What all the workers of a run share.

pub mod interpreter;
pub mod limits;
pub mod policies;
pub mod room;
pub mod runtime;
pub mod sandbox;
pub mod scratch;
mod search_paths;
pub mod shutdown;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use sealmark_formats::plan::Item;
use sealmark_formats::portable;
use serde_json::{Value, json};
use tracing::debug;

use self::interpreter::Interpreter;
use self::policies::{Policies, PrivatePaths};
use self::room::Room;
use self::sandbox::Sandbox;
use self::scratch::Scratch;
use self::search_paths::SearchPaths;
use crate::error::Error;
use crate::options::Options;

/// Their description must fit in one environment variable. Any further test file is compiled for each student.
const PRECOMPILED_BYTES: usize = 100_000;

/// What a run is about.
pub struct Course<'a> {
    pub python: &'a Path,
    /// The tests folder.
    pub bundle: &'a Path,
    pub submissions: &'a [PathBuf],
    pub items: &'a [Item],
    /// Whether any side will be started.
    pub needs_sides: bool,
}

pub struct RunContext {
    pub interpreter: Interpreter,
    pub sandbox: Box<dyn Sandbox>,
    pub policies: Policies,
    pub scratch: Scratch,
    pub room: Room,
    /// For each item with a suite, what a fork server needs in order to compile its test files.
    pub suites: Vec<Value>,
    cold: AtomicBool,
}

impl RunContext {
    /// Refuses, before anything runs, a machine, an interpreter or a layout that will not do.
    pub fn new(options: &Options, course: &Course<'_>) -> Result<Self, Error> {
        let room = Room::measure(course.bundle, course.items)?;
        let mut sandbox = sandbox::choose(options)?;
        if !can_hold_process_trees(sandbox.as_ref()) {
            course.items.iter().try_for_each(refuse_process_trees)?;
        }
        let has_suites = course.items.iter().any(Item::has_test_code);
        let scratch = Scratch::new()?;
        let mut interpreter = Interpreter::probe(course.python)?;
        if course.needs_sides {
            runtime::install(&interpreter, &scratch, has_suites)?;
        }
        debug!(python = ?interpreter.executable, sandbox = ?sandbox.kind(), scratch = ?scratch.root(), "starting");

        let private = PrivatePaths { bundle: course.bundle, submissions: course.submissions, results: &options.hide };
        interpreter.add_search_paths(&SearchPaths::from_environment(&private.all()));
        let mut policies = Policies::new(sandbox.isolation(), &interpreter, &scratch, &private, course.items)?;
        if course.needs_sides {
            sandbox.admit(&interpreter, &scratch, &mut policies)?;
        }
        let suites = list_suites(course.items);
        let cold = AtomicBool::new(options.cold || portable::is_on() || sandbox.forking().is_none());
        Ok(Self { interpreter, sandbox, policies, scratch, room, suites, cold })
    }

    /// Whether each side starts in a new interpreter, instead of being forked from a server.
    pub fn is_cold(&self) -> bool {
        self.cold.load(Ordering::Relaxed)
    }

    /// Whether student code can be allowed to start processes.
    pub fn holds_process_trees(&self) -> bool {
        can_hold_process_trees(self.sandbox.as_ref())
    }

    /// Gives up on fork servers for the rest of the run.
    pub fn go_cold(&self, why: &str) {
        let was_cold = self.cold.swap(true, Ordering::Relaxed);
        if !was_cold && !shutdown::is_ending() {
            shutdown::tell(format_args!(
                "warning: {why}, so each side now starts cold: slower, with the same verdicts"
            ));
        }
    }
}

/// On macOS `posix_spawn` can put a child in another group, where it would outlive its unit and meet the next student's.
/// Nor does the portable way learn the time of a child that has ended.
fn can_hold_process_trees(sandbox: &dyn Sandbox) -> bool {
    !portable::is_on() || sandbox.kind().is_none()
}

/// A `build` may run what the student wrote, as `make` does. A language's usual compiler does not.
fn refuse_process_trees(item: &Item) -> Result<(), Error> {
    let has_build = item.commands.as_ref().is_some_and(|commands| commands.build.is_some());
    let key = match item.processes {
        1.. => "processes",
        0 if has_build => "build",
        0 => return Ok(()),
    };
    Err(Error::NeedsLinux { spec: item.spec.clone(), key })
}

fn list_suites(items: &[Item]) -> Vec<Value> {
    let described = items.iter().filter(|item| !item.suite.is_empty()).map(|item| {
        let Item { suite, files, student_paths, starter_files, .. } = item;
        json!({"suite": suite, "files": files, "student_paths": student_paths, "starter_files": starter_files})
    });
    let mut bytes = 0;
    let fits = |item: &Value| {
        bytes += item.to_string().len() + 1;
        bytes < PRECOMPILED_BYTES
    };
    described.take_while(fits).collect()
}
