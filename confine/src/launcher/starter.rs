//! Starts many short programs under a few policies, with Landlock.
//!
//! Executing a launcher, and building its sandbox, takes several times as long as a small program does. So each
//! sandbox is built once, and the caller's forked child enters it by the launcher's own last steps.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::{Pid, getpid};
use sealmark_formats::portable;

use super::system::{Launch, Sandbox};
use super::{command_with_broker, exec_args, last_steps, log_grants};
use crate::error::Error;
use crate::policy::{Broker, Policy, Processes};
use crate::process::sys;
use crate::seccomp::broker;

/// Starts programs just as [`command`](super::command) does. `words` are a program's path and then its arguments, and
/// `streams` its stdin, stdout and stderr.
pub struct Starter {
    confine_exe: PathBuf,
    sandboxes: Mutex<HashMap<Grants, Sandbox>>,
}

/// All of a policy that its sandbox depends on.
#[derive(PartialEq, Eq, Hash)]
struct Grants {
    paths: [Vec<PathBuf>; 5],
    /// A rule is tied to an inode, and a folder for work may have been made anew under its old name.
    written_inodes: Vec<Option<(u64, u64)>>,
    processes: Processes,
}

impl Starter {
    pub fn new(confine_exe: PathBuf) -> Self {
        Self { confine_exe, sandboxes: Mutex::default() }
    }

    /// A program that cannot be started gives an error here, or else ends as a launcher that has failed does.
    pub fn spawn(&self, policy: &Policy, words: &[OsString], streams: [OwnedFd; 3]) -> io::Result<Child> {
        let program = program_of(words)?;
        if needs_a_launcher(policy) {
            return spawn_launcher(&self.confine_exe, policy, Broker::Absent, words, streams);
        }
        log_grants(policy, program);
        let started = spawn(self.without_launcher(policy, words)?, streams);
        started.map_err(|error| io::Error::other(Error::program(program, error)))
    }

    /// For a command that may link a program and then run it, which takes a broker that makes that file executable.
    pub fn spawn_linking(&self, policy: &Policy, words: &[OsString], streams: [OwnedFd; 3]) -> io::Result<Child> {
        let confine_exe = self.confine_exe.clone();
        let policy = policy.clone();
        let words = words.to_vec();
        let (sender, receiver) = mpsc::channel();
        // A broker's filter stays on the thread that starts it, and the command is killed when that thread ends.
        thread::Builder::new().spawn(move || {
            let started = spawn_launcher(&confine_exe, &policy, broker::start_for_linkers(&policy), &words, streams);
            let pid = started.as_ref().ok().map(|child| Pid::from_raw(child.id() as i32));
            let _ = sender.send(started);
            if let Some(pid) = pid {
                while waitid(Id::Pid(pid), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT) == Err(Errno::EINTR) {}
            }
        })?;
        receiver.recv().map_err(io::Error::other)?
    }

    fn without_launcher(&self, policy: &Policy, words: &[OsString]) -> io::Result<Command> {
        let launch = self.prepare(policy, words)?;
        let exec_args = exec_args(&launch, policy).map_err(io::Error::other)?;
        let limits = policy.limits;
        let parent = getpid();
        let mut command = Command::new(&words[0]);
        if let Some(folder) = &policy.folder {
            command.current_dir(folder);
        }
        sys::die_with_parent(&mut command, Signal::SIGKILL);
        let mut launch = Some(launch);
        // Only a number gets back to the caller.
        sys::in_place_of_exec(&mut command, move || {
            match launch.take().map(|launch| last_steps(launch, &exec_args, &limits, parent)) {
                Some(Ok(errno)) => errno.into(),
                Some(Err(Error::Step { source, .. })) => source,
                _ => Errno::EINVAL.into(),
            }
        });
        Ok(command)
    }

    fn prepare(&self, policy: &Policy, words: &[OsString]) -> io::Result<Launch> {
        let grants = Grants::of(policy);
        let mut sandboxes = self.sandboxes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sandbox) = sandboxes.get(&grants) {
            return Launch::in_copy_of(sandbox, words);
        }
        let sandbox = Sandbox::prepare(policy, Broker::Absent).map_err(io::Error::other)?;
        Launch::in_copy_of(sandboxes.entry(grants).or_insert(sandbox), words)
    }
}

impl Grants {
    fn of(policy: &Policy) -> Self {
        let inode = |path: &PathBuf| path.metadata().ok().map(|found| (found.dev(), found.ino()));
        Self {
            paths: [&policy.read, &policy.write, &policy.execute, &policy.list, &policy.hide].map(Vec::clone),
            written_inodes: policy.write.iter().map(inode).collect(),
            processes: policy.processes,
        }
    }
}

/// A path in `/proc` means something else to the program than to its caller.
fn needs_a_launcher(policy: &Policy) -> bool {
    let mut grants = [&policy.read, &policy.write, &policy.execute, &policy.list].into_iter().flatten();
    let is_landlock = !policy.unisolated && policy.account.is_none() && !portable::is_on();
    !is_landlock || grants.any(|path| path.starts_with("/proc"))
}

fn program_of(words: &[OsString]) -> io::Result<&Path> {
    words.first().map(Path::new).ok_or_else(|| io::Error::other("there is no command to run"))
}

fn spawn_launcher(
    confine_exe: &Path,
    policy: &Policy,
    broker: Broker,
    words: &[OsString],
    streams: [OwnedFd; 3],
) -> io::Result<Child> {
    let mut command = command_with_broker(confine_exe, policy, program_of(words)?, broker);
    command.args(&words[1..]);
    spawn(command, streams)
}

fn spawn(mut command: Command, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
    command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()
}
