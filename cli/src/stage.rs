//! The executables that `sealmark` starts, and their command lines.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use sealmark_formats::stage_exe;
use sealmark_planner::BundleArgs;

/// One of the executables that are installed beside `sealmark`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Planner,
    Confine,
    Watchdog,
    Harness,
    Recorder,
    Gradebook,
}

impl Stage {
    pub const ALL: [Self; 6] =
        [Self::Planner, Self::Confine, Self::Watchdog, Self::Harness, Self::Recorder, Self::Gradebook];

    fn exe_name(self) -> &'static str {
        match self {
            Self::Planner => "sealmark-planner",
            Self::Confine => "sealmark-confine",
            Self::Watchdog => "sealmark-watchdog",
            Self::Harness => "sealmark-harness",
            Self::Recorder => "sealmark-recorder",
            Self::Gradebook => "sealmark-gradebook",
        }
    }

    /// The stage's executable, once it has shown that it is of this version.
    pub fn find(self) -> Result<PathBuf, stage_exe::Error> {
        stage_exe::find(self.exe_name())
    }

    /// A command with this process's environment, `SEALMARK_LOG` included. Only the gradebook gets the LMS token.
    pub fn command(self) -> Result<Command, stage_exe::Error> {
        let mut command = Command::new(self.find()?);
        if self != Self::Gradebook {
            command.env_remove(stage_exe::TOKEN_VARIABLE);
        }
        Ok(command)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.exe_name())
    }
}

// The option that every command which runs units has. A doc comment here would become those commands' help.
#[derive(clap::Args)]
pub(crate) struct WorkerArgs {
    /// How many units run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

/// A stage, with the arguments to start it with.
pub(crate) struct Invocation {
    pub stage: Stage,
    pub args: Vec<OsString>,
}

impl Invocation {
    pub fn new(stage: Stage) -> Self {
        Self { stage, args: Vec::new() }
    }

    /// The harness gets no `--python`: it takes from the plan the interpreter that checked the bundle.
    pub fn harness(bundle: &BundleArgs, workers: &WorkerArgs) -> Self {
        let without_python = BundleArgs { python: None, ..bundle.clone() };
        let mut harness = Self { stage: Stage::Harness, args: without_python.harness_words() };
        if let Some(jobs) = workers.jobs {
            harness.option("--jobs", jobs.to_string());
        }
        harness
    }

    pub fn arg(&mut self, arg: impl Into<OsString>) {
        self.args.push(arg.into());
    }

    /// Adds `NAME=VALUE` as one argument, so that the value may start with a dash.
    pub fn option(&mut self, name: &str, value: impl AsRef<OsStr>) {
        let mut option = OsString::from(name);
        option.push("=");
        option.push(value);
        self.arg(option);
    }
}
