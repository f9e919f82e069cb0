//! The launcher's last steps on Linux: it enters the sandbox, and then executes the program.

use std::ffi::OsString;
use std::time::Duration;
use std::{io, thread};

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
use crate::seccomp::filters::{self, ExecCookie, PID_PLACEHOLDER};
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
    sandbox: Option<Sandbox>,
}

pub struct Sandbox {
    files: FileGuard,
    /// With a placeholder for the program's pid.
    filter: BpfProgram,
    cookie: ExecCookie,
}

/// What decides which paths can be reached.
enum FileGuard {
    Landlock(RulesetCreated),
    Modes(Account),
}

impl Launch {
    /// Does all that needs memory or descriptors.
    pub fn prepare(policy: &Policy, broker: Broker, argv: &[OsString]) -> Result<Self, Error> {
        let sandbox = if policy.unisolated { None } else { Some(Sandbox::prepare(policy, broker)?) };
        Ok(Self { argv: argv.to_vec(), sandbox })
    }

    /// In a sandbox that has been prepared before, and that stays of use for others.
    pub fn in_copy_of(sandbox: &Sandbox, argv: &[OsString]) -> io::Result<Self> {
        let files = match &sandbox.files {
            FileGuard::Landlock(rules) => FileGuard::Landlock(rules.try_clone()?),
            FileGuard::Modes(account) => FileGuard::Modes(account.clone()),
        };
        let sandbox = Sandbox { files, filter: sandbox.filter.clone(), cookie: sandbox.cookie };
        Ok(Self { argv: argv.to_vec(), sandbox: Some(sandbox) })
    }

    /// Returns only if the sandbox cannot be entered, or with the reason why the program cannot be executed.
    pub fn execute(self, exec_args: &ExecArgs, parent: Pid) -> Result<Errno, Error> {
        let Some(Sandbox { files, mut filter, cookie }) = self.sandbox else {
            return Ok(execute_once_written(exec_args, ExecCookie([0; 2])));
        };
        filters::fill_in_pid(&mut filter, getpid());
        enter(files, &filter, parent)?;
        Ok(execute_once_written(exec_args, cookie))
    }
}

impl Sandbox {
    pub fn prepare(policy: &Policy, broker: Broker) -> Result<Self, Error> {
        let (files, coverage) = match &policy.account {
            Some(account) => (FileGuard::Modes(account.clone()), users::COVERAGE),
            None => {
                let support = support()?;
                (FileGuard::Landlock(ruleset::for_program(policy, support.landlock_abi())?), support.coverage())
            }
        };
        let cookie = ExecCookie::random().map_err(Error::during("read /dev/urandom"))?;
        let pid = Pid::from_raw(PID_PLACEHOLDER.cast_signed());
        let filter = filters::for_program(policy.processes, coverage, pid, cookie, broker)?;
        Ok(Self { files, filter, cookie })
    }
}

/// Confines the calling thread, and all that it starts, for good.
fn enter(files: FileGuard, filter: &BpfProgram, parent: Pid) -> Result<(), Error> {
    prctl::set_no_new_privs().map_err(Error::during("give up new privileges"))?;
    match files {
        FileGuard::Landlock(rules) => ruleset::apply(rules).map_err(Error::during("apply the Landlock rules"))?,
        FileGuard::Modes(account) => {
            users::enter(&account).map_err(Error::during("change user"))?;
            // The change of user has cancelled this.
            sys::signal_at_parent_death(parent, Signal::SIGKILL).map_err(Error::during("follow the parent process"))?;
        }
    }
    drop_capabilities().map_err(Error::during("drop capabilities"))?;
    // Last, because it refuses the calls above.
    seccompiler::apply_filter(filter).map_err(io::Error::other).map_err(Error::during("install the seccomp filter"))
}

/// A program that the caller has just written stays open in any child that it forked meanwhile, until that executes.
fn execute_once_written(exec_args: &ExecArgs, cookie: ExecCookie) -> Errno {
    const ATTEMPTS: usize = 2000;
    const PAUSE: Duration = Duration::from_millis(1);
    for _ in 0..ATTEMPTS {
        match exec_args.execute(cookie.0) {
            Errno::ETXTBSY => thread::sleep(PAUSE),
            other => return other,
        }
    }
    Errno::ETXTBSY
}

/// With `no_new_privs` set, not even root gets them back at exec.
fn drop_capabilities() -> rustix::io::Result<()> {
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}
