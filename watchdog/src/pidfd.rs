//! Signals one process, and never another that is later given its pid.

use std::os::fd::OwnedFd;

use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};

pub enum ProcessHandle {
    Pidfd(OwnedFd),
    /// The kernel has no pidfds, or the process has ended.
    Pid(Pid),
}

impl ProcessHandle {
    /// `None` for a number that is no process's.
    pub fn open(pid: i32) -> Option<Self> {
        let pid = Pid::from_raw(pid)?;
        match pidfd_open(pid, PidfdFlags::empty()) {
            Ok(descriptor) => Some(Self::Pidfd(descriptor)),
            Err(_) => Some(Self::Pid(pid)),
        }
    }

    /// Does nothing if the process has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = match self {
            Self::Pidfd(descriptor) => pidfd_send_signal(descriptor, signal),
            Self::Pid(pid) => kill_process(*pid, signal),
        };
    }
}
