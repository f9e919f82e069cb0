//! Runs a `{ python = "check.py" }` checker for the teacher side, which can start no process itself.

use std::path::Path;
use std::{env, io};

use serde::Serialize;
use serde::de::IgnoredAny;

use crate::context::RunContext;
use crate::process::tool::{self, ToolExit};
use crate::workdir;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScriptOutcome {
    /// Its verdict, or else the last thing that it printed.
    Printed(String),
    /// The exception that it ended with, which rejects the student's value.
    Raised(String),
    /// Why it gave no verdict, to follow "the checker NAME".
    Failed(String),
}

/// `path` is the teacher side's word, relative to the bundle. `unit_folder`'s parent is the calling worker's alone.
pub fn run(context: &RunContext, unit_folder: &Path, path: &str, input: &str) -> io::Result<ScriptOutcome> {
    if !workdir::stays_inside(path) {
        return Ok(ScriptOutcome::Failed("is not in the tests folder".to_owned()));
    }
    let mut policy = tool::policy(context, unit_folder)?;
    // It imports what a teacher module could, even packages in a home folder that it is not told of.
    let modules =
        env::join_paths(context.interpreter.path.iter().chain([&context.policies.bundle])).unwrap_or_default();
    policy.env.insert("PYTHONPATH".to_owned(), modules.to_string_lossy().into_owned());
    let args = ["-s".into(), "-B".into(), context.policies.bundle.join(path).into()];
    Ok(tool::run(context, &policy, &context.interpreter.executable, &args, input)?
        .map_or_else(ScriptOutcome::Failed, outcome))
}

fn outcome(exit: ToolExit) -> ScriptOutcome {
    let printed = exit.stdout.trim();
    // A script that fails before it has read the student's value has not failed because of that value.
    if exit.raised() && exit.read_input {
        ScriptOutcome::Raised(exit.complaint().to_owned())
    } else if exit.raised() || (exit.code != 0 && printed.is_empty()) {
        ScriptOutcome::Failed(format!("ended with status {}: {}", exit.code, exit.complaint()))
    } else if serde_json::from_str::<IgnoredAny>(printed).is_ok() {
        ScriptOutcome::Printed(printed.to_owned())
    } else {
        ScriptOutcome::Printed(printed.lines().last().unwrap_or_default().to_owned())
    }
}
