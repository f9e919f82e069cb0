//! Puts the launcher's own process into the sandbox, just before it executes the program.

use std::io;

use landlock::{RulesetCreated, RulesetStatus};
use nix::sys::prctl;
use nix::unistd::getpid;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::BpfProgram;

use crate::error::Error;
use crate::landlock::ruleset;
use crate::landlock::support::support;
use crate::policy::Policy;
use crate::seccomp::filters::{self, Broker, ExecCookie};

/// A sandbox that has been built and not yet entered.
pub struct Sandbox {
    ruleset: RulesetCreated,
    filter: BpfProgram,
}

impl Sandbox {
    /// Does all that needs memory or descriptors.
    pub fn prepare(policy: &Policy, cookie: ExecCookie, broker: Broker) -> Result<Self, Error> {
        let support = support()?;
        let ruleset = ruleset::for_program(policy, support.landlock_abi())?;
        let filter = filters::for_program(policy.processes, support.coverage(), getpid(), cookie, broker)?;
        Ok(Self { ruleset, filter })
    }

    /// Confines the calling thread, and all that it starts, for good.
    pub fn enter(self) -> Result<(), Error> {
        prctl::set_no_new_privs().map_err(Error::during("give up new privileges"))?;
        drop_capabilities().map_err(Error::during("drop capabilities"))?;
        apply_ruleset(self.ruleset).map_err(Error::during("apply the Landlock rules"))?;
        // Last, because it refuses the calls above.
        seccompiler::apply_filter(&self.filter)
            .map_err(io::Error::other)
            .map_err(Error::during("install the seccomp filter"))
    }
}

/// With `no_new_privs` set, not even root gets them back at exec.
fn drop_capabilities() -> rustix::io::Result<()> {
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}

fn apply_ruleset(ruleset: RulesetCreated) -> io::Result<()> {
    let status = ruleset.restrict_self().map_err(io::Error::other)?;
    if status.ruleset != RulesetStatus::FullyEnforced {
        return Err(io::Error::other("the kernel does not enforce all of them"));
    }
    Ok(())
}
