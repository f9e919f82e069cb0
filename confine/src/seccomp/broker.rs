//! A thread of a launcher's caller that decides the calls that a filter cannot judge alone.
//!
//! A linker must be able to make its output executable, and a test runner to end its own child. A filter sees
//! neither a file's place nor a process's ancestry, so it hands these calls to the broker, which sees both.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{io, thread};

use libc::{c_long, seccomp_notif};
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::prctl;
use nix::sys::stat::Mode;
use nix::unistd::{Pid, getpgid};
use tracing::debug;

use crate::policy::carve::Hidden;
use crate::policy::{Broker, Policy};
use crate::process::process_tree;
use crate::seccomp::filters;
use crate::seccomp::rules::Coverage;
use crate::seccomp::rules::processes::SIGNAL_CALLS;
use crate::seccomp::sys::{Answer, Listener};

/// Starts answering for this thread and all that it spawns.
///
/// That is not possible under another program's listener. The filter then keeps its own, stricter rules.
pub fn start(policy: &Policy, coverage: Coverage) -> Broker {
    start_as(Broker::Listening, policy, coverage)
}

/// As [`start`], for untrusted code whose files the caller goes on to use: a mode can only gain its owner's `x`.
pub fn start_for_linkers(policy: &Policy) -> Broker {
    // Signals stay with the program's own filter.
    start_as(Broker::ForLinkers, policy, Coverage { truncation: true, signals: true })
}

fn start_as(kind: Broker, policy: &Policy, coverage: Coverage) -> Broker {
    match try_start(kind, policy, coverage) {
        Ok(()) => kind,
        Err(error) => {
            debug!(%error, "no broker could be started, so chmod will do nothing");
            Broker::Absent
        }
    }
}

fn try_start(kind: Broker, policy: &Policy, coverage: Coverage) -> io::Result<()> {
    let filter = filters::for_broker(coverage).map_err(io::Error::other)?;
    let writable = Hidden::new(&policy.hide).carve(&policy.write);
    let (sender, receiver) = mpsc::channel();
    // Started before the filter is installed, so that the broker's own calls do not come back to it.
    thread::Builder::new().spawn(move || {
        if let Ok(listener) = receiver.recv() {
            serve(kind, &listener, &writable);
        }
    })?;
    prctl::set_no_new_privs()?;
    sender.send(Listener::install(&filter)?).map_err(io::Error::other)
}

fn serve(kind: Broker, listener: &Listener, writable: &[PathBuf]) {
    loop {
        match listener.next_call() {
            Ok(call) => {
                // This fails only if the caller has been interrupted or killed.
                let _ = listener.answer(&call, decide(kind, &call, writable));
            }
            Err(Errno::EINTR | Errno::ENOENT) => {}
            Err(_) => return,
        }
    }
}

fn decide(kind: Broker, call: &seccomp_notif, writable: &[PathBuf]) -> Answer {
    if SIGNAL_CALLS.contains(&c_long::from(call.data.nr)) {
        // The target is in a register, so it cannot be changed between this look and the call.
        let target = call.data.args[0] as i32;
        return if signal_stays_in_tree(target) { Answer::Proceed } else { Answer::Fail(Errno::EPERM) };
    }
    // A change that is not made still reports success, as it does without a broker.
    if let Some(change) = ModeChange::asked_by(call) {
        let _ = change.make_if_within(kind, writable);
    }
    Answer::Done
}

/// `target` is as `kill` takes it.
fn signal_stays_in_tree(target: i32) -> bool {
    match target {
        // The sender's own group.
        0 => true,
        // Every process, and a number that names no group.
        -1 | i32::MIN => false,
        // One process or thread.
        1.. => process_tree::is_descendant(Pid::from_raw(target)),
        // A group. The tree has sessions of its own, so a group with one of its processes holds no other's.
        _ => {
            let group = Pid::from_raw(-target);
            process_tree::descendants().into_iter().any(|pid| getpgid(Some(pid)) == Ok(group))
        }
    }
}

/// What a call of the `chmod` family asks for.
struct ModeChange {
    /// The file, as this process can reach it through `/proc`.
    path: PathBuf,
    mode: u32,
}

impl ModeChange {
    fn asked_by(call: &seccomp_notif) -> Option<Self> {
        let caller = PathBuf::from(format!("/proc/{}", call.pid));
        let descriptor = |number: u64| match number as i32 {
            libc::AT_FDCWD => caller.join("cwd"),
            number => caller.join(format!("fd/{number}")),
        };
        let args = call.data.args;
        match c_long::from(call.data.nr) {
            libc::SYS_fchmod => Some(Self { path: descriptor(args[0]), mode: args[1] as u32 }),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => {
                let path = caller.join("cwd").join(path_in_memory(&caller, args[0])?);
                Some(Self { path, mode: args[1] as u32 })
            }
            // `fchmodat` and `fchmodat2`.
            _ => {
                let path = descriptor(args[0]).join(path_in_memory(&caller, args[1])?);
                Some(Self { path, mode: args[2] as u32 })
            }
        }
    }

    /// Changes the mode on the caller's behalf, if the file is one that it may write.
    fn make_if_within(&self, broker: Broker, writable: &[PathBuf]) -> io::Result<()> {
        // The file is opened first, so that the caller cannot swap it between the check and the change.
        let file = open(&self.path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())?;
        let opened = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let real = fs::read_link(&opened)?;
        if !writable.iter().any(|grant| real.starts_with(grant)) {
            return Ok(());
        }
        let found = fs::metadata(&opened)?;
        // Never set-user-id, and never a folder that its owner cannot empty.
        let mut mode = self.mode & 0o777;
        if broker == Broker::ForLinkers {
            mode = (found.permissions().mode() & 0o777) | (mode & 0o100);
        }
        let kind = found.file_type();
        if kind.is_dir() {
            mode |= 0o700;
        } else if !kind.is_file() {
            return Ok(());
        }
        fs::set_permissions(opened, Permissions::from_mode(mode))
    }
}

/// The C string at `address` in the process whose `/proc` folder is `process`.
fn path_in_memory(process: &Path, address: u64) -> Option<PathBuf> {
    let mut buffer = [0; libc::PATH_MAX as usize];
    File::open(process.join("mem")).ok()?.read_at(&mut buffer, address).ok()?;
    let path = buffer.split(|&byte| byte == 0).next()?;
    Some(OsStr::from_bytes(path).into())
}
