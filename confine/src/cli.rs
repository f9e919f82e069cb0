//! The command line of `sealmark-confine`, which has two modes.
//!
//! As a person runs it, it is a *supervisor*: it makes a policy from the flags, starts a launcher, and waits. With the
//! hidden flags it is that *launcher*, and becomes the command.

use std::env;
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::error::Error;
use crate::launcher;
use crate::policy::profile::Profile;
use crate::policy::{Broker, Policy, transfer};
use crate::process::supervisor::Supervisor;
use crate::process::sys;
use crate::wrapper::wrapper_main;

/// Runs a command in a sandbox, with no network, a cleared environment, and only the files that it is granted.
#[derive(Parser)]
#[command(
    name = "sealmark-confine",
    version,
    after_help = "\
The exit status is the command's, or 128 plus the signal that ended it. It is 125 if the command could not be started.

Examples:
  sealmark-confine --read notes.txt -- wc -l notes.txt
  sealmark-confine --profile tools --write . -- make test"
)]
struct Args {
    /// What the command may reach besides the paths named here
    #[arg(long, value_enum, default_value = "sealed")]
    profile: Profile,
    /// A file or folder that it may read
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// A file or folder that it may read and write
    #[arg(long, value_name = "PATH")]
    write: Vec<PathBuf>,
    /// A variable to set, or to pass on from this environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    #[command(flatten)]
    policy: PolicyArgs,
    /// The pid of the caller, whose death is to end the command.
    #[arg(long, hide = true, requires = "PolicyArgs")]
    parent: Option<i32>,
    /// The caller runs a broker, which decides the calls that a filter cannot.
    #[arg(long, hide = true, requires = "PolicyArgs")]
    brokered: bool,
    /// The caller runs a broker that only makes files executable.
    #[arg(long, hide = true, requires = "PolicyArgs", conflicts_with = "brokered")]
    brokered_for_linkers: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

// With one of these, this process is a launcher: it becomes the command, instead of supervising it.
#[derive(clap::Args)]
#[group(multiple = false, requires = "parent", conflicts_with_all = ["profile", "read", "write", "env"])]
struct PolicyArgs {
    /// An inherited descriptor of a file that holds the policy as JSON.
    #[arg(long, hide = true)]
    policy_fd: Option<RawFd>,
    /// The policy as JSON.
    #[arg(long, hide = true)]
    policy: Option<String>,
    /// Why the caller has no policy to give. The launcher fails with this reason.
    #[arg(long, hide = true)]
    no_policy: Option<String>,
}

impl PolicyArgs {
    fn load(&self) -> Result<Policy, Error> {
        if let Some(number) = self.policy_fd {
            let descriptor = sys::copy_inherited(number).map_err(Error::during("read the policy"))?;
            return transfer::read(descriptor);
        }
        match &self.policy {
            Some(json) => Ok(serde_json::from_str(json)?),
            None => Err(Error::NoPolicy(self.no_policy.clone().unwrap_or_default())),
        }
    }
}

/// The entry point of `sealmark-confine`.
pub fn main() -> ExitCode {
    sealmark_formats::log::init();
    wrapper_main(|args: Args| match args.parent {
        Some(parent) => launch(&args, Pid::from_raw(parent)),
        None => supervise(&args),
    })
}

/// Becomes the command, and so returns only an error.
fn launch(args: &Args, parent: Pid) -> Result<u8, Error> {
    let policy = args.policy.load()?;
    let broker = match args {
        Args { brokered: true, .. } => Broker::Listening,
        Args { brokered_for_linkers: true, .. } => Broker::ForLinkers,
        _ => Broker::Absent,
    };
    let Err(error) = launcher::become_program(&policy, parent, broker, &args.command);
    Err(match policy.failure_tag {
        Some(tag) => Error::Tagged { source: Box::new(error), tag },
        None => error,
    })
}

/// Runs the command to its end, ends whatever it leaves behind, and returns its status.
fn supervise(args: &Args) -> Result<u8, Error> {
    let mut policy = policy_from_flags(args)?;
    let argv = args.profile.apply(&mut policy, &args.command)?;

    let mut supervisor = Supervisor::new().map_err(Error::during("supervise the command"))?;
    #[cfg(target_os = "linux")]
    let open_grants = crate::landlock::open_grants::OpenGrants::default();
    #[cfg(target_os = "linux")]
    open_grants.hold(&policy)?;
    let broker = launcher::start_broker(&policy)?;
    let mut command = launcher::command_with_broker(Path::new("/proc/self/exe"), &policy, Path::new(&argv[0]), broker);
    command.args(&argv[1..]);
    supervisor.spawn(&mut command, Signal::SIGKILL).map_err(Error::during("start the command"))?;
    supervisor.wait().map_err(Error::during("wait for the command"))
}

fn policy_from_flags(args: &Args) -> Result<Policy, Error> {
    let mut policy = Policy { read: real_paths(&args.read)?, write: real_paths(&args.write)?, ..Policy::default() };
    for setting in &args.env {
        if let Some((name, value)) = setting.split_once('=') {
            policy.env.insert(name.to_owned(), value.to_owned());
        } else if let Ok(value) = env::var(setting) {
            policy.env.insert(setting.clone(), value);
        }
    }
    Ok(policy)
}

/// A path that a person has typed and that does not exist is a mistake, not an empty grant.
fn real_paths(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let real_path = |path: &PathBuf| path.canonicalize().map_err(|source| Error::Grant { path: path.clone(), source });
    paths.iter().map(real_path).collect()
}
