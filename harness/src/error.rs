//! What ends the whole run, as opposed to one unit.

use std::io;
use std::path::PathBuf;

use sealmark_formats::{plan, stage_exe};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Plan(#[from] plan::ReadError),
    #[error(transparent)]
    Stage(#[from] stage_exe::Error),
    #[error(transparent)]
    Confine(#[from] sealmark_confine::Error),
    #[error(transparent)]
    Watchdog(#[from] sealmark_watchdog::Error),
    #[error("cannot run {python} as Python: {why}. Name CPython 3.10 or later with --python")]
    NoPython { python: PathBuf, why: String },
    #[error("{python} is Python {version}, and sealmark needs 3.10 or later. Name another with --python")]
    OldPython { python: PathBuf, version: String },
    #[error("cannot make a scratch folder in {folder}: {source}. Set TMPDIR to a folder with room")]
    Scratch { folder: PathBuf, source: io::Error },
    #[error("{0}")]
    NoRoom(String),
    #[error("{secret} lies inside {library}, which student code has to read. Move it out of there")]
    InsideLibrary { secret: PathBuf, library: PathBuf },
    #[error("{0} holds both the tests and the submissions. Give the tests a folder of their own")]
    SameFolder(PathBuf),
    #[cfg(target_os = "linux")]
    #[error("this machine has no Landlock, so the sides run as other users, and {0}")]
    Users(Box<dyn std::error::Error + Send + Sync>),
    #[cfg(target_os = "linux")]
    #[error("cannot copy {path} for the teacher side: {source}. Keep only tests and their data in the tests folder")]
    CopyTests { path: PathBuf, source: io::Error },
    #[error("{spec}: {why}")]
    NoTool { spec: String, why: String },
    #[error(
        "{spec}: `{key}` lets student code start processes, which only the sandboxes for Linux can hold. \
         Grade on Linux, as in a virtual machine, or leave `{key}` out"
    )]
    NeedsLinux { spec: String, key: &'static str },
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{0} has changed since the plan was made. Make the plan again")]
    Changed(PathBuf),
    #[error("the plan's item {0:?} is not one that sealmark-planner made. Make the plan again")]
    BadItem(String),
    #[error("the input is not a request from sealmark-planner: {0}")]
    Request(serde_json::Error),
    #[error("cannot check the bundle: {0}")]
    Prepare(String),
    #[error("Python does not start in the sandbox: {0}. `sealmark doctor` says what this machine lacks")]
    NoSide(String),
    #[error("cannot write the output: {0}")]
    Output(#[source] io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[source] io::Error),
    #[error(transparent)]
    GraderFiles(#[from] sealmark_planner::graders::contents::Error),
}
