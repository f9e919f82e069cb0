//! The command line of `sealmark-confine`.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use crate::{Error, OWN_FAILURE, Policy, Processes, Profile, Supervisor, broker, kernel, launch, policy_file, support};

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
    /// The caller decides the calls that a filter cannot.
    #[arg(long, hide = true, requires = "PolicyArgs")]
    brokered: bool,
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
            let descriptor = kernel::copy_inherited(number).map_err(Error::during("read the policy"))?;
            return policy_file::read(descriptor);
        }
        match &self.policy {
            Some(json) => Ok(serde_json::from_str(json)?),
            None => Err(Error::NoPolicy(self.no_policy.clone().unwrap_or_default())),
        }
    }
}

/// The entry point of `sealmark-confine`.
pub fn main() -> ExitCode {
    wrapper_main(|args: Args| match args.parent {
        Some(parent) => {
            let policy = args.policy.load()?;
            let Err(error) = launch::enter(&policy, Pid::from_raw(parent), args.brokered, &args.command);
            Err(error)
        }
        None => supervise(&args),
    })
}

/// The `main` of a program that passes on a command's status, and so keeps 125 for its own failures, usage included.
pub fn wrapper_main<A: Parser, E: std::fmt::Display>(run: impl FnOnce(A) -> Result<u8, E>) -> ExitCode {
    ExitCode::from(match A::try_parse().map(run) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            let _ = writeln!(io::stderr(), "{}: {error}", A::command().get_name());
            OWN_FAILURE
        }
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { OWN_FAILURE } else { 0 }
        }
    })
}

fn supervise(args: &Args) -> Result<u8, Error> {
    let support = support()?;
    let mut policy = Policy { read: real(&args.read)?, write: real(&args.write)?, ..Policy::default() };
    policy.env.extend(args.env.iter().filter_map(|setting| match setting.split_once('=') {
        Some((name, value)) => Some((name.to_owned(), value.to_owned())),
        None => Some((setting.clone(), env::var(setting).ok()?)),
    }));
    let words = args.profile.apply(&mut policy, &args.command)?;

    let mut supervisor = Supervisor::new().map_err(Error::during("supervise the command"))?;
    let brokered = policy.processes == Processes::SupervisedTree && broker::start(&policy, support);
    let mut command = launch::launcher(Path::new("/proc/self/exe"), &policy);
    command.args(brokered.then_some("--brokered")).arg("--").args(words);
    supervisor.spawn(&mut command, Signal::SIGKILL).map_err(Error::during("start the command"))?;
    supervisor.wait().map_err(Error::during("wait for the command"))
}

/// A path that a person has typed and that does not exist is a mistake, not an empty grant.
fn real(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    paths.iter().map(|path| path.canonicalize().map_err(|source| Error::Grant { path: path.clone(), source })).collect()
}
