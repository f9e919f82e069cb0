//! Runs a `{ python = "check.py" }` or `{ rhai = "..." }` checker for the teacher side, which can do neither itself.

use std::path::Path;
use std::{env, io};

use sealmark_formats::blame::Event;
use sealmark_planner::rhai;
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::context::RunContext;
use crate::process::tool::{self, ToolExit, ToolStop};
use crate::workdir;

/// Runs the script, and ends with [`MISTAKE_STATUS`] on an error that no value could have caused.
const LAUNCHER: &str = "checker_script.pyc";
const MISTAKE_STATUS: i32 = 78;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ScriptOutcome {
    /// Its verdict, or else the last thing that it printed.
    Printed(String),
    /// It gave no verdict.
    Failed {
        event: Event,
        /// Words to follow "the checker NAME".
        how: String,
        /// It had read the student's value.
        after_student: bool,
    },
}

/// `path` is the teacher side's word, relative to the bundle. `unit_folder`'s parent is the calling worker's alone.
pub fn run(context: &RunContext, unit_folder: &Path, path: &str, input: &str) -> io::Result<ScriptOutcome> {
    if !workdir::stays_inside(path) {
        let how = "is not in the tests folder".to_owned();
        return Ok(ScriptOutcome::Failed { event: Event::Mistake, how, after_student: false });
    }
    let bundle = &context.policies.bundle;
    let mut policy = tool::policy(context, unit_folder)?;
    // It imports what a teacher module could, even packages in a home folder that it is not told of.
    let modules = env::join_paths(context.interpreter.path.iter().chain([bundle])).unwrap_or_default();
    policy.env.insert("PYTHONPATH".to_owned(), modules.to_string_lossy().into_owned());
    let launcher = context.scratch.runtime().join(LAUNCHER);
    let args = ["-s".into(), "-B".into(), launcher.into(), bundle.into(), bundle.join(path).into()];
    Ok(match tool::run(context, &policy, &context.interpreter.executable, &args, input)? {
        Ok(exit) => outcome(&exit),
        Err(ToolStop { event, how, read_input }) => ScriptOutcome::Failed { event, how, after_student: read_input },
    })
}

pub fn run_rhai(code: &str, input: &str) -> ScriptOutcome {
    let failed = |event, how| ScriptOutcome::Failed { event, how, after_student: true };
    let Ok(input) = serde_json::from_str(input) else {
        return failed(Event::Raised, "cannot take a value with a number or a text that JSON lacks".to_owned());
    };
    match rhai::check(code, &input) {
        Ok(passes) => ScriptOutcome::Printed(serde_json::json!({ "pass": passes }).to_string()),
        Err(rhai::Error::Failed(problem)) => failed(Event::Raised, format!("failed: {problem}")),
        Err(error @ rhai::Error::TooSlow) => failed(Event::NoVerdict, format!("gave no verdict: {error}")),
    }
}

fn outcome(exit: &ToolExit) -> ScriptOutcome {
    let failed = |event, how| ScriptOutcome::Failed { event, how, after_student: exit.read_input };
    let printed = exit.stdout.trim();
    if exit.raised() {
        let event = if exit.code == MISTAKE_STATUS { Event::Mistake } else { Event::Raised };
        failed(event, format!("raised {}", exit.complaint()))
    } else if exit.code != 0 && printed.is_empty() {
        failed(Event::NoVerdict, format!("ended with status {}: {}", exit.code, exit.complaint()))
    } else if serde_json::from_str::<IgnoredAny>(printed).is_ok() {
        ScriptOutcome::Printed(printed.to_owned())
    } else {
        ScriptOutcome::Printed(printed.lines().last().unwrap_or_default().to_owned())
    }
}
