//! The sandbox seam: all that the host needs from a way of confining and measuring a process.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use sealmark_confine::Policy;
use sealmark_formats::frame::Isolation;
use sealmark_formats::stage_exe;
use sealmark_watchdog::{Allowance, Client, WatchedProcess};

use super::shutdown;
use crate::error::Error;
use crate::options::Options;

pub trait Sandbox: Send + Sync {
    /// What the record is to say of it.
    fn isolation(&self) -> Isolation;

    /// A command that becomes `program` under `policy`.
    fn command(&self, policy: &Policy, program: &Path) -> Command;

    /// What a fork server under `policy` needs, to give each child a sandbox of its own.
    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer>;

    /// Holds a process to `allowance`, beyond what it uses now.
    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>>;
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
        return Ok(Box::new(NoSandbox(Stages::start()?)));
    }
    sealmark_confine::support()?;
    Ok(Box::new(Landlock(Stages::start()?)))
}

/// Landlock, seccomp and resource limits.
struct Landlock(Stages);

impl Sandbox for Landlock {
    fn isolation(&self) -> Isolation {
        Isolation::Sandboxed
    }

    fn command(&self, policy: &Policy, program: &Path) -> Command {
        sealmark_confine::command(&self.0.confine, policy, program)
    }

    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer> {
        let recipe = sealmark_confine::recipe(policy).map_err(io::Error::other)?;
        let ruleset = sealmark_confine::layer(policy).map_err(io::Error::other)?;
        Ok(ChildLayer { recipe, ruleset: Some(ruleset) })
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        WatchedProcess::start(&self.0.watchdog, pid, allowance)
    }
}

/// `--no-sandbox`: a side still has a session, an environment and limits of its own, but all of the teacher's rights.
struct NoSandbox(Stages);

impl Sandbox for NoSandbox {
    fn isolation(&self) -> Isolation {
        Isolation::Unisolated
    }

    fn command(&self, policy: &Policy, program: &Path) -> Command {
        sealmark_confine::command(&self.0.confine, &unisolated(policy), program)
    }

    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer> {
        let recipe = sealmark_confine::recipe(&unisolated(policy)).map_err(io::Error::other)?;
        Ok(ChildLayer { recipe, ruleset: None })
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        WatchedProcess::start(&self.0.watchdog, pid, allowance)
    }
}

fn unisolated(policy: &Policy) -> Policy {
    Policy { unisolated: true, ..policy.clone() }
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
}
