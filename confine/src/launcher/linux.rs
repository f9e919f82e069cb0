//! The launcher's last steps on Linux: it enters the sandbox, and then executes the program.

use std::ffi::OsString;
use std::io;

use landlock::RulesetCreated;
use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{Pid, geteuid, getpid};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use sealmark_formats::frame::SandboxKind;
use seccompiler::BpfProgram;

use crate::error::Error;
use crate::landlock::ruleset;
use crate::landlock::support::{MAX_ABI_VARIABLE, support};
use crate::policy::{Account, Broker, Policy, Processes};
use crate::process::sys::{self, ExecArgs};
use crate::seccomp::broker;
use crate::seccomp::filters::{self, ExecCookie};
use crate::users;

/// What a launcher reads of its caller's environment.
pub const VARIABLES: [&str; 1] = [MAX_ABI_VARIABLE];

/// The best sandbox that this machine has for this user. The error says what to do if it has none.
pub fn available() -> Result<SandboxKind, Error> {
    match support() {
        Ok(_) => Ok(SandboxKind::Landlock),
        Err(Error::NoLandlock | Error::LandlockOff) if geteuid().is_root() => {
            users::check_support()?;
            Ok(SandboxKind::Users)
        }
        Err(error) => Err(error),
    }
}

/// For a supervisor, which needs Landlock: starts a broker if a program under `policy` can use one.
pub fn start_broker(policy: &Policy) -> Result<Broker, Error> {
    let coverage = support()?.coverage();
    Ok(if policy.processes == Processes::SupervisedTree { broker::start(policy, coverage) } else { Broker::Absent })
}

/// A program, and a sandbox that has been built and not yet entered.
pub struct Launch {
    pub argv: Vec<OsString>,
    cookie: ExecCookie,
    sandbox: Option<Sandbox>,
}

struct Sandbox {
    files: FileGuard,
    filter: BpfProgram,
}

/// What decides which paths can be reached.
enum FileGuard {
    Landlock(RulesetCreated),
    Modes(Account),
}

impl Launch {
    /// Does all that needs memory or descriptors.
    pub fn prepare(policy: &Policy, broker: Broker, argv: &[OsString]) -> Result<Self, Error> {
        let cookie = ExecCookie::random().map_err(Error::during("read /dev/urandom"))?;
        let sandbox = if policy.unisolated { None } else { Some(Sandbox::prepare(policy, cookie, broker)?) };
        Ok(Self { argv: argv.to_vec(), cookie, sandbox })
    }

    /// Returns only if the sandbox cannot be entered, or with the reason why the program cannot be executed.
    pub fn execute(self, exec_args: &ExecArgs<'_>, parent: Pid) -> Result<Errno, Error> {
        if let Some(sandbox) = self.sandbox {
            sandbox.enter(parent)?;
        }
        Ok(exec_args.execute(self.cookie.0))
    }
}

impl Sandbox {
    fn prepare(policy: &Policy, cookie: ExecCookie, broker: Broker) -> Result<Self, Error> {
        let (files, coverage) = match &policy.account {
            Some(account) => (FileGuard::Modes(account.clone()), users::COVERAGE),
            None => {
                let support = support()?;
                (FileGuard::Landlock(ruleset::for_program(policy, support.landlock_abi())?), support.coverage())
            }
        };
        let filter = filters::for_program(policy.processes, coverage, getpid(), cookie, broker)?;
        Ok(Self { files, filter })
    }

    /// Confines the calling thread, and all that it starts, for good.
    fn enter(self, parent: Pid) -> Result<(), Error> {
        prctl::set_no_new_privs().map_err(Error::during("give up new privileges"))?;
        match self.files {
            FileGuard::Landlock(rules) => ruleset::apply(rules).map_err(Error::during("apply the Landlock rules"))?,
            FileGuard::Modes(account) => {
                users::enter(&account).map_err(Error::during("change user"))?;
                // The change of user has cancelled this.
                sys::signal_at_parent_death(parent, Signal::SIGKILL)
                    .map_err(Error::during("follow the parent process"))?;
            }
        }
        drop_capabilities().map_err(Error::during("drop capabilities"))?;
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
