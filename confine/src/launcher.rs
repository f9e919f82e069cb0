//! Starts a program under a policy.
//!
//! The caller spawns the [`command`], which is `sealmark-confine` with hidden flags. That process, the launcher, calls
//! [`become_program`]. It is fresh and has one thread, so the sandbox binds all of it. With Landlock, a `Starter` takes
//! the same last steps in the caller's forked child, which has one thread too.

#[cfg_attr(target_os = "linux", path = "launcher/linux.rs")]
#[cfg_attr(target_os = "macos", path = "launcher/macos.rs")]
mod system;

#[cfg(target_os = "linux")]
pub mod starter;

use std::convert::Infallible;
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{self, Command};

use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpid, getsid, setsid};
use sealmark_formats::portable;
use tracing::debug;

use self::system::{Launch, VARIABLES};
pub use self::system::{available, start_broker};
use crate::error::Error;
use crate::policy::{Broker, Limits, Policy, transfer};
use crate::process::sys::{self, ExecArgs};

/// A command that becomes `program` under `policy`. Append the program's arguments to it.
///
/// The child's pid is the program's. It leads a session of its own and keeps only the three standard descriptors.
/// Except in the portable way, it is killed when the thread that spawned it ends. If it cannot be sandboxed, it says
/// why and exits with 125. That includes a policy of more than 64 MiB as JSON.
pub fn command(confine_exe: &Path, policy: &Policy, program: &Path) -> Command {
    command_with_broker(confine_exe, policy, program, Broker::Absent)
}

/// As [`command`], for a caller that may have started a broker.
pub fn command_with_broker(confine_exe: &Path, policy: &Policy, program: &Path, broker: Broker) -> Command {
    log_grants(policy, program);
    let mut command = Command::new(confine_exe);
    command.env_clear();
    portable::pass_on(&mut command);
    for name in VARIABLES {
        command.envs(env::var_os(name).map(|value| (name, value)));
    }
    command.arg("--parent").arg(process::id().to_string());
    match transfer::write(policy) {
        Ok(descriptor) => {
            command.arg("--policy-fd").arg(descriptor.as_raw_fd().to_string());
            sys::pass_descriptor(&mut command, descriptor);
        }
        // The launcher reports this, so that a caller has one kind of failure to handle.
        Err(error) => {
            command.arg(format!("--no-policy={error}"));
        }
    }
    command.args(match broker {
        Broker::Listening => Some("--brokered"),
        Broker::ForLinkers => Some("--brokered-for-linkers"),
        Broker::Absent => None,
    });
    command.arg("--").arg(program);
    command
}

/// The caller logs this, because the launcher's stderr belongs to the program.
fn log_grants(policy: &Policy, program: &Path) {
    debug!(
        ?program,
        unisolated = policy.unisolated,
        account = ?policy.account,
        processes = ?policy.processes,
        folder = ?policy.folder,
        read = ?policy.read,
        write = ?policy.write,
        execute = ?policy.execute,
        list = ?policy.list,
        hidden_paths = policy.hide.len(),
        // Names only, since a value may be a secret.
        variables = ?policy.env.keys(),
        limits = ?policy.limits,
        "granting"
    );
}

/// Executes `argv` in place of this process, which is a child of `parent`. It returns only if it fails.
pub fn become_program(policy: &Policy, parent: Pid, broker: Broker, argv: &[OsString]) -> Result<Infallible, Error> {
    sys::signal_at_parent_death(parent, Signal::SIGKILL).map_err(Error::during("follow the parent process"))?;

    // Whatever needs memory or descriptors is made first, because the limits may leave no room for it.
    let launch = Launch::prepare(policy, broker, argv)?;
    let exec_args = exec_args(&launch, policy)?;
    if let Some(folder) = &policy.folder {
        env::set_current_dir(folder).map_err(Error::during("enter the working folder"))?;
    }
    let failure = last_steps(launch, &exec_args, &policy.limits, parent)?;
    Err(Error::program(&argv[0], failure.desc()))
}

fn exec_args(launch: &Launch, policy: &Policy) -> Result<ExecArgs, Error> {
    let environment = c_strings(policy.env.iter().map(|(name, value)| format!("{name}={value}")))?;
    Ok(ExecArgs::new(c_strings(&launch.argv)?, environment))
}

/// These allocate nothing. They return only if one fails, or with the reason why the program cannot be executed.
fn last_steps(launch: Launch, exec_args: &ExecArgs, limits: &Limits, parent: Pid) -> Result<Errno, Error> {
    detach_from_caller()?;
    lower_limits(limits).map_err(Error::during("set the resource limits"))?;
    launch.execute(exec_args, parent)
}

fn c_strings(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<CString>, Error> {
    let converted: Result<_, _> = words.into_iter().map(|word| CString::new(word.as_ref().as_bytes())).collect();
    converted.map_err(Error::during("pass on the arguments and environment"))
}

/// Lets go of the caller's terminal, descriptors and signal settings.
fn detach_from_caller() -> Result<(), Error> {
    let leads_a_session = getsid(None) == Ok(getpid());
    if !leads_a_session {
        setsid().map_err(Error::during("start a session"))?;
    }
    // The policy's own descriptor is among these.
    sys::close_other_descriptors_at_exec().map_err(Error::during("close inherited descriptors"))?;
    sys::reset_signals().map_err(Error::during("reset signals"))
}

fn lower_limits(limits: &Limits) -> nix::Result<()> {
    // A limit of 0 still sends the memory to a handler such as systemd-coredump. Exactly 1 stops that too.
    lower_limit(Resource::RLIMIT_CORE, Some(1))?;
    lower_limit(Resource::RLIMIT_FSIZE, limits.file_bytes)?;
    lower_limit(Resource::RLIMIT_NOFILE, limits.descriptors)?;
    lower_limit(Resource::RLIMIT_CPU, limits.cpu_seconds)?;
    // macOS reserves hundreds of GiB for every process, and refuses a limit below that.
    lower_limit(Resource::RLIMIT_AS, limits.address_bytes.filter(|_| cfg!(target_os = "linux")))
}

fn lower_limit(resource: Resource, wanted: Option<u64>) -> nix::Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let (_soft, hard) = getrlimit(resource)?;
    let limit = wanted.min(hard);
    setrlimit(resource, limit, limit)
}
