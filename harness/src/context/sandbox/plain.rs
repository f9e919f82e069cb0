//! The two for which the launcher does everything: Seatbelt, and no sandbox at all.

use std::io;
use std::path::Path;
use std::process::Command;

use sealmark_confine::Policy;
use sealmark_formats::frame::SandboxKind;
use sealmark_watchdog::{Allowance, WatchedProcess};

#[cfg(target_os = "linux")]
use super::{ChildLayer, Forking};
use super::{Sandbox, Stages};

/// The sandbox on macOS. A process under one profile cannot add another, so there is no fork server.
#[cfg(target_os = "macos")]
pub(super) struct Seatbelt(pub Stages);

#[cfg(target_os = "macos")]
impl Sandbox for Seatbelt {
    fn kind(&self) -> Option<SandboxKind> {
        Some(SandboxKind::Seatbelt)
    }

    fn command(&self, policy: &Policy, program: &Path) -> io::Result<Command> {
        Ok(self.0.command(policy, program))
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        self.0.watch(pid, allowance)
    }
}

/// `--no-sandbox`: a side still has a session, an environment and limits of its own, but all of the teacher's rights.
pub(super) struct NoSandbox(pub Stages);

impl Sandbox for NoSandbox {
    fn kind(&self) -> Option<SandboxKind> {
        None
    }

    fn command(&self, policy: &Policy, program: &Path) -> io::Result<Command> {
        Ok(self.0.command(&unisolated(policy), program))
    }

    #[cfg(target_os = "linux")]
    fn forking(&self) -> Option<&dyn Forking> {
        Some(self)
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        self.0.watch(pid, allowance)
    }
}

#[cfg(target_os = "linux")]
impl Forking for NoSandbox {
    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer> {
        let recipe = sealmark_confine::recipe(&unisolated(policy)).map_err(io::Error::other)?;
        Ok(ChildLayer { recipe, ruleset: None })
    }
}

fn unisolated(policy: &Policy) -> Policy {
    Policy { unisolated: true, ..policy.clone() }
}
