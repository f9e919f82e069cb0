//! How a command ends: why it may stop early, and the exit status of each ending.

use std::io;
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};

use sealmark_formats::stage_exe::{self, TOKEN_VARIABLE};
use sealmark_formats::terminal::say;

use crate::init;
use crate::stage::Stage;

/// The exit status of a command that was refused, or stopped without grades.
const STOPPED: u8 = 2;
/// As in a shell, a command that a signal ended has this plus the signal's number as its exit status.
const SIGNAL_BASE: u8 = 128;

/// The exit status of a command that did all its work: 1 if it found something for the teacher to mend, or else 0.
pub(crate) fn finished(found_fault: bool) -> ExitCode {
    if found_fault { ExitCode::from(1) } else { ExitCode::SUCCESS }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    StageExe(#[from] stage_exe::Error),
    #[error(transparent)]
    Init(#[from] init::Error),
    #[error(transparent)]
    Publish(#[from] PublishError),
    #[error("cannot start {stage}: {source}")]
    Start { stage: Stage, source: io::Error },
    /// A stage gave up, and has given its own message.
    #[error("the run has stopped")]
    Refused,
    #[error("{stage} ended before its work was done ({status})")]
    Died { stage: Stage, status: ExitStatus },
    #[error("nothing was graded, because the sandbox has not shown that it holds on this machine:\n{0}")]
    SelfTest(String),
    #[error(
        "on this system a student's code may be able to read {TOKEN_VARIABLE} from this process. Grade without it, as in \
         `env -u {TOKEN_VARIABLE} sealmark grade ...`"
    )]
    TokenInReach,
    #[error("interrupted")]
    Interrupted { signal: i32 },
    #[error("cannot write to {path}: {source}. Free some space, or choose another folder with -o")]
    WriteResults { path: PathBuf, source: io::Error },
    #[error("cannot use {path} for the results: {source}. Choose a folder that you can write to with -o")]
    UnusableFolder { path: PathBuf, source: io::Error },
    #[error("{0} is one of the inputs: choose another folder for the results with -o")]
    FolderIsInput(PathBuf),
    #[error("another run is writing to {0}: wait for it, or choose another folder with -o")]
    FolderInUse(PathBuf),
    #[error(
        "this run would erase from {folder} the results of {names}. To keep them, use `sealmark grade --update`, \
         or another folder with -o. To erase them, add --drop-students"
    )]
    WouldDropStudents { folder: PathBuf, names: String },
    #[error("cannot write to stdout: {0}")]
    Stdout(io::Error),
    #[error("cannot pass the record on: {0}")]
    Pipe(#[from] io::Error),
    #[error(transparent)]
    Record(#[from] sealmark_recorder::Error),
    #[error("{0}\nThe units that finished are kept: run the same command with --resume to do the rest")]
    Resumable(Box<Error>),
}

/// Why `handout` or `package` wrote nothing.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PublishError {
    #[error("--starter and --share are about what students get, and Gradescope gives them no files: leave them out")]
    NothingToHandOut,
    #[error("Gradescope runs Linux, and the zip holds this machine's executables: make it on Linux")]
    NotLinux,
    #[error(
        "`{0}` is marked by hand, so an autograder could give no grade. Take it out of the tests, and mark it in \
         Gradescope's own rubric"
    )]
    ManualItem(String),
    #[error("{path} is not valid: {problem}")]
    Policy { path: PathBuf, problem: String },
    #[error(transparent)]
    Plan(#[from] sealmark_formats::plan::ReadError),
    #[error("cannot work in a temporary folder: {0}")]
    Scratch(#[from] io::Error),
    #[error("cannot start {python}: {source}")]
    Python { python: PathBuf, source: io::Error },
}

impl Error {
    /// Says what went wrong, unless that has been said, and returns the exit status.
    pub fn report(self) -> ExitCode {
        match &self {
            // A reader that has gone, such as `head`, has all that it wanted.
            Self::Stdout(error) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Self::Refused => {}
            error => say(format_args!("sealmark: {error}")),
        }
        ExitCode::from(self.exit_status())
    }

    fn exit_status(&self) -> u8 {
        match self {
            Self::Interrupted { signal } => SIGNAL_BASE + *signal as u8,
            Self::Resumable(error) => error.exit_status(),
            _ => STOPPED,
        }
    }
}
