//! The flags of `sealmark-harness`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use clap::Parser;

/// Runs the units of a plan, each in a sandbox of its own.
///
/// Reads a plan from sealmark-planner on stdin, and writes frames for sealmark-recorder on stdout.
/// To read the frames yourself, pipe them into `sealmark-recorder --decode`.
#[derive(Parser)]
#[command(name = "sealmark-harness", version)]
pub struct Options {
    /// The interpreter: a name, a path or a virtual environment [default: the plan's]
    #[arg(long, value_name = "EXE")]
    pub python: Option<PathBuf>,
    /// How many units run at once [default: one a core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run student code with all your own rights, and mark the output `unisolated`
    #[arg(long)]
    pub no_sandbox: bool,
    /// Start a new interpreter for each side, instead of forking a warm one
    #[arg(long)]
    pub cold: bool,
    /// A further path that no side may read, such as the results folder
    #[arg(long, value_name = "PATH")]
    pub hide: Vec<PathBuf>,
    /// A file of unit keys, one a line: those units are reported as reused, and not run
    #[arg(long, value_name = "FILE", conflicts_with = "prepare")]
    pub skip: Option<PathBuf>,
    /// Answer sealmark-planner's request: check teacher modules, run references, list suites' tests
    #[arg(long)]
    pub prepare: bool,
}

impl Options {
    pub fn workers(&self) -> usize {
        self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}
