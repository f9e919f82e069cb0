//! The sandbox seam: all that the host needs from a way of confining and measuring a process.

#[cfg(target_os = "linux")]
mod landlock;
mod plain;
#[cfg(target_os = "linux")]
mod users;

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use sealmark_confine::Policy;
use sealmark_formats::frame::{Isolation, SandboxKind};
use sealmark_formats::stage_exe;
use sealmark_watchdog::{Allowance, Client, WatchedProcess};

use super::interpreter::Interpreter;
use super::policies::Policies;
use super::scratch::Scratch;
use super::shutdown;
use crate::error::Error;
use crate::options::Options;

pub trait Sandbox: Send + Sync {
    /// What the record is to call it. `None` for `--no-sandbox`.
    fn kind(&self) -> Option<SandboxKind>;

    fn isolation(&self) -> Isolation {
        if self.kind().is_some() { Isolation::Sandboxed } else { Isolation::Unisolated }
    }

    /// Readies the machine before anything starts, or refuses. The teacher's files may then have moved.
    fn admit(&mut self, _interpreter: &Interpreter, _scratch: &Scratch, _policies: &mut Policies) -> Result<(), Error> {
        Ok(())
    }

    /// A command that becomes `program` under `policy`. The files that it is to find must be in place.
    fn command(&self, policy: &Policy, program: &Path) -> io::Result<Command>;

    /// Starts a program or a build, on these for stdin, stdout and stderr.
    fn spawn(&self, launch: &Launch, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
        let (path, arguments) =
            launch.words.split_first().ok_or_else(|| io::Error::other("there is no command to run"))?;
        let mut command = self.command(&launch.policy, Path::new(path))?;
        command.args(arguments).stdin(stdin).stdout(stdout).stderr(stderr).spawn()
    }

    /// Lets a process that has started under `policy` use the files that have been put in its folders since.
    fn share_staged_files(&self, _policy: &Policy) -> io::Result<()> {
        Ok(())
    }

    /// Leaves nothing of the unit that has just ended in this folder where the next could find it.
    fn clean_up(&self, _unit_folder: &Path) -> io::Result<()> {
        Ok(())
    }

    /// How a fork server gives each child a sandbox of its own. With `None`, every side starts cold.
    fn forking(&self) -> Option<&dyn Forking> {
        None
    }

    /// Holds a process to `allowance`, beyond what it uses now.
    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>>;
}

/// What to start, and under which rules.
pub struct Launch {
    pub policy: Policy,
    /// The program's path, then its arguments.
    pub words: Vec<OsString>,
    /// It may link a program and go on to run that, as `make test` does. Only Landlock has to be told.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub runs_what_it_links: bool,
}

pub trait Forking {
    /// What a fork server under `policy` needs.
    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer>;
}

pub struct ChildLayer {
    /// A word for the server's command line.
    pub recipe: String,
    /// A descriptor to send along with each request for a child.
    pub ruleset: Option<OwnedFd>,
}

/// The sandbox that `options` ask for, or why this machine cannot give it.
pub fn choose(options: &Options) -> Result<Box<dyn Sandbox>, Error> {
    if options.no_sandbox {
        return Ok(Box::new(plain::NoSandbox(Stages::start()?)));
    }
    Ok(match sealmark_confine::available()? {
        #[cfg(target_os = "linux")]
        SandboxKind::Landlock => Box::new(landlock::Landlock::new(Stages::start()?)),
        #[cfg(target_os = "linux")]
        SandboxKind::Users => Box::new(users::Users::new(Stages::start()?)?),
        #[cfg(target_os = "macos")]
        SandboxKind::Seatbelt => Box::new(plain::Seatbelt(Stages::start()?)),
        other => unreachable!("{other:?} is another system's sandbox"),
    })
}

/// The two stages that a sandbox works through.
struct Stages {
    confine: PathBuf,
    watchdog: Client,
}

impl Stages {
    fn start() -> Result<Self, Error> {
        let confine = stage_exe::find("sealmark-confine")?;
        let watchdog = Client::start(&stage_exe::find("sealmark-watchdog")?, |how_it_ended| {
            // No unit may run unwatched.
            if !shutdown::is_ending() {
                shutdown::tell(how_it_ended);
            }
            shutdown::now(shutdown::FAILURE)
        })?;
        Ok(Self { confine, watchdog })
    }

    fn command(&self, policy: &Policy, program: &Path) -> Command {
        sealmark_confine::command(&self.confine, policy, program)
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        WatchedProcess::start(&self.watchdog, pid, allowance)
    }
}
