//! `sealmark try`: runs a command on a throwaway copy of a project, and prints what it changed.
//!
//! The copy and the diff are made here and not by Git, so no hook, filter or setting of the project is ever run.

mod binary_patch;
mod files;
mod patch;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::{ValueEnum, value_parser};
use nix::sys::signal::Signal;
use sealmark_confine::{OWN_FAILURE, Profile, Supervisor};
use sealmark_formats::stage_exe;
use sealmark_formats::terminal::say;
use tempfile::TempDir;
use tracing::debug;

use crate::stage::Stage;

#[derive(clap::Args)]
#[command(after_help = "The diff goes to stdout, for `git apply`, and all of the command's own output to stderr. \
The exit status is the command's: 137 if it passed a limit, and 125 if it could not be run.")]
pub(crate) struct TryArgs {
    /// The project, which is not changed
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What the command may reach besides the copy
    #[arg(long, value_enum, default_value = "tools")]
    profile: Profile,
    /// The deadline
    #[arg(long, value_name = "SECONDS", default_value = "300")]
    timeout: String,
    /// The most memory for all of its processes together, in MiB
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = value_parser!(u64).range(1..))]
    memory_mb: u64,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot {action} {path}: {source}")]
    File { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{folder} holds more than {limit}. Try a smaller folder, or leave out its build output")]
    TooLarge { folder: PathBuf, limit: String },
    #[error(transparent)]
    StageExe(#[from] stage_exe::Error),
    #[error("cannot run the command: {0}")]
    Run(io::Error),
    #[error("cannot write the diff: {0}")]
    Stdout(io::Error),
}

/// For `map_err`: says what could not be done to `path`.
fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::File { action, path: path.to_owned(), source }
}

pub(crate) fn try_command(args: &TryArgs) -> ExitCode {
    match run_and_diff(args) {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            say(format_args!("sealmark try: {error}"));
            ExitCode::from(OWN_FAILURE)
        }
    }
}

/// Returns the command's exit status.
fn run_and_diff(args: &TryArgs) -> Result<u8, Error> {
    let watchdog = Stage::Watchdog.command()?;
    let confine = Stage::Confine.find()?;
    let project = files::list_project(&args.folder)?;
    // Made before the copy, so that Ctrl-C cannot leave one behind.
    let mut supervisor = Supervisor::new().map_err(Error::Run)?;
    let scratch = Scratch::new(&args.folder, &project)?;

    let mut command = sandboxed(args, watchdog, &confine, &scratch);
    supervisor.spawn(&mut command, Signal::SIGTERM).map_err(Error::Run)?;
    // The command's own arguments stay out of the log, since they could hold a secret.
    debug!(copy = ?scratch.work, "started the command");
    let status = supervisor.wait().map_err(Error::Run)?;
    debug!(status, "the command ended");
    // Nothing may still be running while the copy is read.
    drop(supervisor);

    let mut out = BufWriter::new(io::stdout().lock());
    let changed = patch::write(&mut out, &scratch.before, &scratch.work)?;
    if !changed && status != OWN_FAILURE {
        say("sealmark try: nothing changed");
    }
    out.flush().map_err(Error::Stdout)?;
    Ok(status)
}

/// The folders of one trial. Dropping this removes them.
struct Scratch {
    /// What the diff starts from. It is a copy, out of the command's reach, since the project may be edited meanwhile.
    before: PathBuf,
    /// The copy that the command runs in.
    work: PathBuf,
    /// The command's `HOME` and `TMPDIR`.
    home: PathBuf,
    _root: TempDir,
}

impl Scratch {
    fn new(project: &Path, listing: &files::Listing) -> Result<Self, Error> {
        let owner_only = fs::Permissions::from_mode(0o700);
        let root = tempfile::Builder::new().prefix("sealmark-try-").permissions(owner_only).tempdir();
        let root = root.map_err(cannot("make a folder in", &env::temp_dir()))?;
        let before = root.path().join("before");
        let work = root.path().join("work");
        let home = root.path().join("home");
        files::copy(listing, project, &before)?;
        files::copy(listing, &before, &work)?;
        fs::create_dir(&home).map_err(cannot("make", &home))?;
        Ok(Self { before, work, home, _root: root })
    }
}

/// Completes the command `sealmark-watchdog LIMITS -- sealmark-confine GRANTS -- CMD`.
fn sandboxed(args: &TryArgs, watchdog: Command, confine: &Path, scratch: &Scratch) -> Command {
    let mut command = watchdog;
    command.arg(format!("--memory-mb={}", args.memory_mb));
    command.arg(format!("--timeout={}", args.timeout));

    command.arg("--").arg(confine);
    if let Some(profile) = args.profile.to_possible_value() {
        command.arg(format!("--profile={}", profile.get_name()));
    }
    command.arg("--write").arg(&scratch.work);
    command.arg("--write").arg(&scratch.home);
    command.arg(format!("--env=HOME={}", scratch.home.display()));
    command.arg(format!("--env=TMPDIR={}", scratch.home.display()));
    // Cached bytecode would only be noise in the diff.
    command.arg("--env=PYTHONDONTWRITEBYTECODE=1");

    command.arg("--").args(&args.command);
    command.current_dir(&scratch.work);
    // On stdout the command could add hunks of its own to the diff.
    command.stdout(io::stderr());
    command
}
