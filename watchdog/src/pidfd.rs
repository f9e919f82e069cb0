//! Signals one process, and where the system allows, never another that is later given its pid.

use rustix::process::{Pid, Signal, kill_process};

pub enum ProcessHandle {
    #[cfg(target_os = "linux")]
    Pidfd(std::os::fd::OwnedFd),
    /// The system has no pidfds, or the process has ended.
    Pid(Pid),
}

impl ProcessHandle {
    /// `None` for a number that is no process's.
    pub fn open(pid: i32) -> Option<Self> {
        let pid = Pid::from_raw(pid)?;
        #[cfg(target_os = "linux")]
        if !sealmark_formats::portable::is_on()
            && let Ok(descriptor) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())
        {
            return Some(Self::Pidfd(descriptor));
        }
        Some(Self::Pid(pid))
    }

    /// Does nothing if the process has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = match self {
            #[cfg(target_os = "linux")]
            Self::Pidfd(descriptor) => rustix::process::pidfd_send_signal(descriptor, signal),
            Self::Pid(pid) => kill_process(*pid, signal),
        };
    }
}
