//! Turns this process into the sandboxed program.
//!
//! The launcher is a fresh process with one thread, so the sandbox binds all of it. Whatever needs memory is made
//! first, and the steps from the limits to the exec are system calls alone.

use std::convert::Infallible;
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{self, Command};

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpid, getsid, setsid};

use crate::kernel::{self, Image};
use crate::{Error, Limits, Policy, policy_file, ruleset, seccomp, support};

/// A command that becomes `program` under `policy`. Append the program's arguments to it.
///
/// The child's pid is the program's. It leads a session of its own, keeps only the three standard descriptors, and is
/// killed when the thread that spawned it ends. If it cannot be sandboxed, it says why and exits with 125.
pub fn command(confine_exe: &Path, policy: &Policy, program: &Path) -> Command {
    let mut command = launcher(confine_exe, policy);
    command.arg("--").arg(program);
    command
}

pub(crate) fn launcher(confine_exe: &Path, policy: &Policy) -> Command {
    let mut command = Command::new(confine_exe);
    command.env_clear().envs(env::var_os("SEALMARK_MAX_ABI").map(|cap| ("SEALMARK_MAX_ABI", cap)));
    command.arg("--parent").arg(process::id().to_string());
    match policy_file::write(policy) {
        Ok(descriptor) => {
            command.arg("--policy-fd").arg(descriptor.as_raw_fd().to_string());
            kernel::pass_descriptor(&mut command, descriptor);
        }
        // The launcher reports this, so that a caller has one kind of failure to handle.
        Err(error) => {
            command.arg(format!("--no-policy={error}"));
        }
    }
    command
}

/// Executes `words` in place of this process, which is a child of `parent`.
pub(crate) fn enter(policy: &Policy, parent: Pid, brokered: bool, words: &[OsString]) -> Result<Infallible, Error> {
    kernel::follow(parent, Signal::SIGKILL).map_err(Error::during("follow the parent process"))?;
    let arguments = c_strings(words)?;
    let environment = c_strings(policy.env.iter().map(|(name, value)| format!("{name}={value}")))?;
    let image = Image::new(&arguments[0], &arguments, &environment);
    let cookie = random_cookie()?;
    let walls = if policy.unisolated {
        None
    } else {
        let support = support()?;
        let filter = seccomp::for_program(policy.processes, support, getpid(), cookie, brokered);
        Some((ruleset::whole(policy, support)?, filter))
    };

    detach(policy)?;
    lower_limits(&policy.limits).map_err(Error::during("set the resource limits"))?;
    if let Some((ruleset, filter)) = &walls {
        prctl::set_no_new_privs().map_err(Error::during("give up new privileges"))?;
        kernel::drop_capabilities().map_err(Error::during("drop capabilities"))?;
        kernel::restrict_self(ruleset).map_err(Error::during("apply the Landlock rules"))?;
        kernel::install_filter(filter).map_err(Error::during("install the seccomp filter"))?;
    }
    let failure = image.execute(cookie);
    Err(Error::program(&words[0], failure.desc()))
}

fn c_strings(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<CString>, Error> {
    let converted: Result<_, _> = words.into_iter().map(|word| CString::new(word.as_ref().as_bytes())).collect();
    converted.map_err(Error::during("pass on the arguments and environment"))
}

fn random_cookie() -> Result<[u64; 2], Error> {
    let mut words = [[0; 8]; 2];
    let filled = File::open("/dev/urandom").and_then(|mut source| source.read_exact(words.as_flattened_mut()));
    filled.map_err(Error::during("read /dev/urandom"))?;
    Ok(words.map(u64::from_ne_bytes))
}

/// Lets go of the caller's terminal, descriptors, signal settings and working folder.
fn detach(policy: &Policy) -> Result<(), Error> {
    if getsid(None) != Ok(getpid()) {
        setsid().map_err(Error::during("start a session"))?;
    }
    kernel::close_others_at_exec().map_err(Error::during("close inherited descriptors"))?;
    kernel::reset_signals().map_err(Error::during("reset signals"))?;
    policy.folder.iter().try_for_each(env::set_current_dir).map_err(Error::during("enter the working folder"))
}

fn lower_limits(limits: &Limits) -> nix::Result<()> {
    let wanted = [
        // A limit of 0 still sends the memory to a handler such as systemd-coredump. Exactly 1 stops that too.
        (Resource::RLIMIT_CORE, Some(1)),
        (Resource::RLIMIT_FSIZE, limits.file_bytes),
        (Resource::RLIMIT_NOFILE, limits.descriptors),
        (Resource::RLIMIT_CPU, limits.cpu_seconds),
        (Resource::RLIMIT_AS, limits.address_bytes),
    ];
    for (resource, limit) in wanted {
        if let Some(limit) = limit {
            let limit = limit.min(getrlimit(resource)?.1);
            setrlimit(resource, limit, limit)?;
        }
    }
    Ok(())
}
