//! Landlock and seccomp: the sandbox wherever Linux has both.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command};

use sealmark_confine::{OpenGrants, Policy, Starter};
use sealmark_formats::frame::SandboxKind;
use sealmark_watchdog::{Allowance, WatchedProcess};

use super::{ChildLayer, Forking, Launch, Sandbox, Stages};

pub(super) struct Landlock {
    stages: Stages,
    open_grants: OpenGrants,
    starter: Starter,
}

impl Landlock {
    pub fn new(stages: Stages) -> Self {
        let starter = Starter::new(stages.confine.clone());
        Self { stages, open_grants: OpenGrants::default(), starter }
    }
}

impl Sandbox for Landlock {
    fn kind(&self) -> Option<SandboxKind> {
        Some(SandboxKind::Landlock)
    }

    fn command(&self, policy: &Policy, program: &Path) -> io::Result<Command> {
        self.open_grants.hold(policy).map_err(io::Error::other)?;
        Ok(self.stages.command(policy, program))
    }

    fn spawn(&self, launch: &Launch, streams: [OwnedFd; 3]) -> io::Result<Child> {
        self.open_grants.hold(&launch.policy).map_err(io::Error::other)?;
        if launch.runs_what_it_links {
            self.starter.spawn_linking(&launch.policy, &launch.words, streams)
        } else {
            self.starter.spawn(&launch.policy, &launch.words, streams)
        }
    }

    fn forking(&self) -> Option<&dyn Forking> {
        Some(self)
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        self.stages.watch(pid, allowance)
    }
}

impl Forking for Landlock {
    fn child_layer(&self, policy: &Policy) -> io::Result<ChildLayer> {
        self.open_grants.hold(policy).map_err(io::Error::other)?;
        let recipe = sealmark_confine::recipe(policy).map_err(io::Error::other)?;
        let ruleset = sealmark_confine::layer(policy).map_err(io::Error::other)?;
        Ok(ChildLayer { recipe, ruleset: Some(ruleset) })
    }
}
