//! A program that the host starts itself, in a sandbox of its own: a student's, or the compiler that builds it.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::Signal;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, kill_process_group, waitid};
use sealmark_confine::{Processes, Reaped};
use sealmark_watchdog::{has_living_followers, has_true_peaks};
use tracing::debug;

use crate::context::RunContext;
use crate::context::sandbox::Launch;
use crate::context::shutdown::ProcessGroup;

/// There may be orphans, and this system does not let the host adopt them, as macOS and an older gVisor do not.
static LOSES_ORPHANS: AtomicBool = AtomicBool::new(false);

/// How a program ended, as seen before it is reaped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    BySigkill,
    Otherwise,
}

/// Dropping it kills it, with all that it started.
pub struct Program {
    pid: Pid,
    /// `None` once it has been reaped.
    group: Option<ProcessGroup>,
    /// Only the launcher knows this, and prints it if it cannot start the program.
    failure_tag: String,
}

impl Program {
    pub fn spawn(context: &RunContext, mut launch: Launch, streams: [OwnedFd; 3]) -> io::Result<Self> {
        let failure_tag = format!("[{:016x}]", RandomState::new().hash_one(()));
        launch.policy.failure_tag = Some(failure_tag.clone());
        if launch.policy.processes == Processes::Tree {
            adopt_orphans();
        }
        let child = context.sandbox.spawn(&launch, streams)?;
        debug!(pid = child.id(), words = ?launch.words, "started a program");
        Ok(Self { pid: Pid::from_child(&child), group: Some(ProcessGroup::led_by(child.id() as i32)), failure_tag })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw_nonzero().get()
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(group) = &self.group {
            group.signal(signal);
        }
    }

    /// Does not wait, and leaves the program unreaped, so that its pid still names its group.
    pub fn exit(&self) -> io::Result<Option<Exit>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        let status = retry_on_intr(|| waitid(WaitId::Pid(self.pid), options))?;
        Ok(status.map(|status| match status.terminating_signal() {
            Some(signal) if signal == Signal::SIGKILL as i32 => Exit::BySigkill,
            _ => Exit::Otherwise,
        }))
    }

    /// Kills whatever is left of it. The peak is 0 where the kernel's figure is not true, or may be the host's own.
    pub fn kill(&mut self) -> io::Result<Reaped> {
        self.group.take().ok_or_else(|| io::Error::other("the program has been reaped"))?;
        let mut reaped = sealmark_confine::reap(self.pid())?;
        reap_orphans(self.pid());
        let hosts_peak = getrusage(UsageWho::RUSAGE_SELF)?.max_rss() as u64 * Reaped::PEAK_UNIT;
        if reaped.peak_bytes <= hosts_peak || !has_true_peaks() {
            reaped.peak_bytes = 0;
        }
        debug!(pid = self.pid(), status = %reaped.status, "ended a program");
        Ok(reaped)
    }

    /// Why the program never started, if that is what `stderr` says.
    pub fn launch_failure(&self, stderr: &[u8]) -> Option<String> {
        let said = stderr.trim_ascii_end().strip_suffix(self.failure_tag.as_bytes())?;
        Some(String::from_utf8_lossy(said).trim().to_owned())
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// Makes the host the parent of any process whose own has ended, so that its time counts and its end can be waited for.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    if !sealmark_formats::portable::is_on() && nix::sys::prctl::set_child_subreaper(true).is_ok() {
        return;
    }
    LOSES_ORPHANS.store(true, Ordering::Relaxed);
}

/// Waits until nothing is left of a group that has been killed, so that none of it can touch the next unit's folder.
pub fn reap_orphans(leader: i32) {
    let Some(group) = Pid::from_raw(leader) else { return };
    while retry_on_intr(|| waitid(WaitId::Pgid(Some(group)), WaitIdOptions::EXITED)).is_ok() {}
    while LOSES_ORPHANS.load(Ordering::Relaxed) && has_living_followers(leader) {
        let _ = kill_process_group(group, rustix::process::Signal::KILL);
        thread::sleep(Duration::from_millis(1));
    }
}
