//! `sealmark`, the command that teachers run: a fast, sandboxed autograder for programming coursework.
//!
//! It grades nothing itself. It starts each `stage` as a process, and `pipeline` joins their pipes. Each subcommand has
//! a module: `grade` (with `run` and `merge`), `check`, `init`, `doctor`, `publish` for `handout` and `package`, and
//! `trial` for `try`. The rest are a stage's own commands.

#![forbid(unsafe_code)]

mod check;
mod doctor;
mod earlier_class;
mod error;
mod grade;
mod init;
mod pipeline;
mod progress;
mod publish;
mod relay;
mod results_folder;
mod stage;
mod trial;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use sealmark_formats::log;
use tracing::debug;

use error::Error;
use stage::Stage;

/// Grades a class's code, each test in a sandbox of its own.
///
/// Exit status: 0 graded, whatever the marks; 1 finished, with a teacher's or the environment's fault;
/// 2 refused, or stopped without grades.
#[derive(Parser)]
#[command(name = "sealmark", version)]
#[command(after_help = "To start:\n  sealmark init lab\n  sealmark grade lab/submissions -t lab/tests")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a small working assignment to start from
    Init(init::InitArgs),
    /// Run the tests on every submission, and write the record, grades and reports
    Grade(grade::GradeArgs),
    /// Validate the tests, and grade one student's files with full feedback
    Check(check::CheckArgs),
    /// Write what students need: files to start from, and check.pyz, which runs the visible tests
    Handout(publish::HandoutArgs),
    /// Write a Gradescope autograder, or a GitHub template that checks each push
    Package(publish::PackageArgs),
    /// Show who was found and which files would be graded, and run nothing
    Scan(sealmark_planner::Args),
    /// Run the tests and print the record, without scoring it
    Run(grade::RunArgs),
    /// Join the results of runs with --shard
    Merge(grade::MergeArgs),
    #[command(flatten)]
    Gradebook(sealmark_gradebook::Command),
    /// Say what this machine can enforce, and test it
    Doctor(doctor::DoctorArgs),
    /// Run a command on a throwaway copy of a project, sandboxed, and print what it changed
    Try(trial::TryArgs),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The entry point of `sealmark`.
pub fn main() -> ExitCode {
    log::init();
    run(CommandLine::parse().command).unwrap_or_else(Error::report)
}

fn run(command: Command) -> Result<ExitCode, Error> {
    match command {
        Command::Init(args) => Ok(init::init(&args)?),
        Command::Grade(args) => grade::grade(&args),
        Command::Check(args) => check::check(&args),
        Command::Handout(args) => publish::handout(&args),
        Command::Package(args) => publish::package(&args),
        Command::Scan(class) => scan(&class),
        Command::Run(args) => grade::run(&args),
        Command::Merge(args) => grade::merge(&args),
        Command::Gradebook(_) => hand_over(Stage::Gradebook, env::args_os().skip(1).collect()),
        Command::Doctor(args) => Ok(doctor::doctor(&args)),
        Command::Try(args) => Ok(trial::try_command(&args)),
        Command::Completions { shell } => completions(shell),
    }
}

fn scan(class: &sealmark_planner::Args) -> Result<ExitCode, Error> {
    let mut args = vec!["--scan".into()];
    args.extend(class.to_words());
    hand_over(Stage::Planner, args)
}

/// Replaces this process with a stage. It returns only if that fails.
fn hand_over(stage: Stage, args: Vec<OsString>) -> Result<ExitCode, Error> {
    // The arguments stay out of the log, since a Canvas address could hold a secret.
    debug!(%stage, "handing over to a stage");
    let source = stage.command()?.args(args).exec();
    Err(Error::Start { stage, source })
}

fn completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "sealmark", &mut script);
    io::stdout().write_all(&script).map_err(Error::Stdout)?;
    Ok(ExitCode::SUCCESS)
}

#[test]
fn the_command_line_is_consistent() {
    CommandLine::command().debug_assert();
}
