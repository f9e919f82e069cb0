//! Runs one command, passes signals on to it, and ends every process that it leaves behind.

use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::{Pid, getpgid, getpgrp};
use tracing::debug;

use crate::process::{process_tree, sys};

/// How long a command has to leave by itself once it has been told to end.
const GRACE: Duration = Duration::from_secs(1);

/// Adopts whatever a command leaves behind, however it detaches, and kills all of it when dropped.
///
/// It takes over the whole process's children and ending signals, so make it before any thread or other child.
pub struct Supervisor {
    signals: SignalFd,
    command: Option<Child>,
    /// When to kill everything, once the command has been told to end.
    kill_at: Option<Instant>,
}

impl Supervisor {
    /// From here on, signals that would end this process wait to be passed to the command.
    pub fn new() -> io::Result<Self> {
        prctl::set_child_subreaper(true)?;
        // Were it ignored, as a caller may have left it, the command's status would be lost.
        sys::restore_default_action(Signal::SIGCHLD)?;
        let set =
            SigSet::from_iter([Signal::SIGCHLD, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP]);
        set.thread_block()?;
        let signals = SignalFd::with_flags(&set, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        Ok(Self { signals, command: None, kill_at: None })
    }

    /// Starts the command, which is sent `at_our_death` if this process is killed.
    pub fn spawn(&mut self, command: &mut Command, at_our_death: Signal) -> io::Result<()> {
        sys::die_with_parent(command, at_our_death);
        let child = command.spawn()?;
        debug!(pid = child.id(), "started the command");
        self.command = Some(child);
        Ok(())
    }

    /// The processes that the command has become, parents first.
    pub fn processes(&self) -> Vec<i32> {
        process_tree::descendants().into_iter().map(Pid::as_raw).collect()
    }

    /// Kills all of them. The command's status is still to be waited for.
    pub fn kill_all(&self) {
        for pid in process_tree::descendants() {
            debug!(%pid, "killing a process of the command");
            let _ = kill(pid, Signal::SIGKILL);
        }
    }

    /// Waits for the command to end, and returns its status as a shell gives it.
    pub fn wait(&mut self) -> io::Result<u8> {
        loop {
            if let Some(status) = self.wait_briefly(GRACE / 4)? {
                return Ok(status);
            }
        }
    }

    /// As [`Self::wait`], but returns `None` after `longest`, or sooner if a signal comes.
    pub fn wait_briefly(&mut self, longest: Duration) -> io::Result<Option<u8>> {
        let timeout = PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX);
        match poll(&mut [PollFd::new(self.signals.as_fd(), PollFlags::POLLIN)], timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let command = self.command.as_mut().ok_or(Errno::ECHILD)?;
        let pid = Pid::from_raw(command.id() as i32);
        if let Some(status) = command.try_wait()? {
            debug!(%pid, %status, "the command ended");
            return Ok(Some(shell_status(status)));
        }
        while let Some(received) = self.signals.read_signal()? {
            let from_terminal = received.ssi_code == libc::SI_KERNEL;
            match Signal::try_from(received.ssi_signo as i32)? {
                Signal::SIGCHLD => reap_all_but(pid),
                signal => self.pass_on(signal, pid, from_terminal),
            }
        }
        if self.kill_at.is_some_and(|moment| moment <= Instant::now()) {
            self.kill_all();
        }
        Ok(None)
    }

    fn pass_on(&mut self, signal: Signal, command: Pid, from_terminal: bool) {
        debug!(%signal, "passing a signal on to the command");
        let _ = match getpgid(Some(command)) {
            Ok(group) if group == command => killpg(group, signal),
            // The terminal has sent it to the command as well.
            Ok(group) if group == getpgrp() && from_terminal => Ok(()),
            _ => kill(command, signal),
        };
        // An interactive program may take Ctrl-C and go on. The others mean the end.
        if signal != Signal::SIGINT {
            self.kill_at.get_or_insert(Instant::now() + GRACE);
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // A process that became another user cannot be killed, so this does not go on for ever.
        let give_up = Instant::now() + 10 * GRACE;
        while Instant::now() < give_up {
            match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::__WALL)) {
                Err(Errno::ECHILD) => return,
                Ok(WaitStatus::StillAlive) => {
                    self.kill_all();
                    thread::sleep(Duration::from_millis(1));
                }
                _ => {}
            }
        }
    }
}

/// The exit code, or 128 plus the signal that ended the process.
fn shell_status(status: ExitStatus) -> u8 {
    match status.signal() {
        Some(signal) => 128 + signal as u8,
        None => status.code().unwrap_or(1) as u8,
    }
}

/// Reaps the adopted processes that have ended. The command is left for `Child`, which wants its status.
fn reap_all_but(command: Pid) {
    let without_reaping = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while let Ok(status) = waitid(Id::All, without_reaping) {
        match status.pid() {
            Some(pid) if pid != command => {
                let _ = waitpid(pid, None);
            }
            _ => return,
        }
    }
}
