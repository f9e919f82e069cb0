//! Starts a program under a policy.
//!
//! The caller spawns the [`command`], which is `sealmark-confine` with hidden flags. That process, the launcher, calls
//! [`become_program`]. It is fresh and has one thread, so the sandbox binds all of it.

use std::convert::Infallible;
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{self, Command};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpid, getsid, setsid};
use tracing::debug;

use crate::error::Error;
use crate::landlock::sandbox::Sandbox;
use crate::landlock::support::MAX_ABI_VARIABLE;
use crate::policy::{Limits, Policy, transfer};
use crate::process::sys::{self, ExecArgs};
use crate::seccomp::filters::{Broker, ExecCookie};

/// A command that becomes `program` under `policy`. Append the program's arguments to it.
///
/// The child's pid is the program's. It leads a session of its own, keeps only the three standard descriptors, and is
/// killed when the thread that spawned it ends. If it cannot be sandboxed, it says why and exits with 125.
/// That includes a policy of more than 64 MiB as JSON.
pub fn command(confine_exe: &Path, policy: &Policy, program: &Path) -> Command {
    command_with_broker(confine_exe, policy, program, Broker::Absent)
}

/// As [`command`], for a caller that may have started a broker.
pub fn command_with_broker(confine_exe: &Path, policy: &Policy, program: &Path, broker: Broker) -> Command {
    log_grants(policy, program);
    let mut command = Command::new(confine_exe);
    command.env_clear();
    if let Some(max_abi) = env::var_os(MAX_ABI_VARIABLE) {
        command.env(MAX_ABI_VARIABLE, max_abi);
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
    if broker == Broker::Listening {
        command.arg("--brokered");
    }
    command.arg("--").arg(program);
    command
}

/// The caller logs this, because the launcher's stderr belongs to the program.
fn log_grants(policy: &Policy, program: &Path) {
    debug!(
        ?program,
        unisolated = policy.unisolated,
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
    let arguments = c_strings(argv)?;
    let environment = c_strings(policy.env.iter().map(|(name, value)| format!("{name}={value}")))?;
    let exec_args = ExecArgs::new(&arguments[0], &arguments, &environment);
    let cookie = ExecCookie::random().map_err(Error::during("read /dev/urandom"))?;
    let sandbox = if policy.unisolated { None } else { Some(Sandbox::prepare(policy, cookie, broker)?) };

    detach_from_caller(policy)?;
    lower_limits(&policy.limits).map_err(Error::during("set the resource limits"))?;
    if let Some(sandbox) = sandbox {
        sandbox.enter()?;
    }
    let failure = exec_args.execute(cookie.0);
    Err(Error::program(&argv[0], failure.desc()))
}

fn c_strings(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<CString>, Error> {
    let converted: Result<_, _> = words.into_iter().map(|word| CString::new(word.as_ref().as_bytes())).collect();
    converted.map_err(Error::during("pass on the arguments and environment"))
}

/// Lets go of the caller's terminal, descriptors, signal settings and working folder.
fn detach_from_caller(policy: &Policy) -> Result<(), Error> {
    let leads_a_session = getsid(None) == Ok(getpid());
    if !leads_a_session {
        setsid().map_err(Error::during("start a session"))?;
    }
    // The policy's own descriptor is among these.
    sys::close_other_descriptors_at_exec().map_err(Error::during("close inherited descriptors"))?;
    sys::reset_signals().map_err(Error::during("reset signals"))?;
    if let Some(folder) = &policy.folder {
        env::set_current_dir(folder).map_err(Error::during("enter the working folder"))?;
    }
    Ok(())
}

fn lower_limits(limits: &Limits) -> nix::Result<()> {
    // A limit of 0 still sends the memory to a handler such as systemd-coredump. Exactly 1 stops that too.
    lower_limit(Resource::RLIMIT_CORE, Some(1))?;
    lower_limit(Resource::RLIMIT_FSIZE, limits.file_bytes)?;
    lower_limit(Resource::RLIMIT_NOFILE, limits.descriptors)?;
    lower_limit(Resource::RLIMIT_CPU, limits.cpu_seconds)?;
    lower_limit(Resource::RLIMIT_AS, limits.address_bytes)
}

fn lower_limit(resource: Resource, wanted: Option<u64>) -> nix::Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let (_soft, hard) = getrlimit(resource)?;
    let limit = wanted.min(hard);
    setrlimit(resource, limit, limit)
}
