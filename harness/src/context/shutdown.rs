//! Ends every process and removes the scratch folder, when the run cannot unwind in order.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{fs, io, process, thread};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{self, SigSet, Signal};
use nix::unistd::Pid;
use sealmark_formats::terminal::say;
use tracing::debug;

use crate::error::Error;
use crate::workdir;

/// The exit status of a run that could not be finished.
pub const FAILURE: i32 = 2;

static ENDING: AtomicBool = AtomicBool::new(false);
static SCRATCH: OnceLock<PathBuf> = OnceLock::new();
static GROUPS: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());

/// A mutex is poisoned only by a panic, which ends the run anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Call before any other thread starts, so that all of them leave these signals to the one that waits.
pub fn on_signals() -> Result<(), Error> {
    let mut signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // A signal that is blocked and waited for would arrive even under `nohup`.
    if !sealmark_confine::is_ignored(Signal::SIGHUP) {
        signals.add(Signal::SIGHUP);
    }
    signals.thread_block().map_err(|errno| Error::Thread(errno.into()))?;
    let wait = move || signals.wait().map(|signal| now(128 + signal as i32));
    thread::Builder::new().spawn(wait).map(drop).map_err(Error::Thread)
}

/// Ends the run once nothing reads stdout any more, which is how `--prepare` learns that the planner has died.
pub fn when_stdout_closes() -> Result<(), Error> {
    let wait = || {
        let stdout = io::stdout();
        // Linux reports errors and hang-ups unasked, but macOS watches a descriptor only for some event.
        let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::POLLHUP)];
        while poll(&mut watched, PollTimeout::NONE).is_err() {}
        now(FAILURE)
    };
    thread::Builder::new().spawn(wait).map(drop).map_err(Error::Thread)
}

pub fn remove_at_end(scratch: &Path) {
    let _ = SCRATCH.set(scratch.to_owned());
}

/// Once this is true, a side's death says nothing about its student.
pub fn is_ending() -> bool {
    ENDING.load(Ordering::SeqCst)
}

/// A process that leads a group of its own. Drop this before the process is reaped, while its pid is still its own.
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    pub fn led_by(pid: i32) -> Self {
        lock(&GROUPS).insert(pid);
        Self(Pid::from_raw(pid))
    }

    pub fn pid(&self) -> i32 {
        self.0.as_raw()
    }

    pub fn signal(&self, signal: Signal) {
        let _ = signal::kill(self.0, signal);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        kill(self.0);
        lock(&GROUPS).remove(&self.pid());
    }
}

/// The leader is named by itself too, as it may not have made its group yet. Either may be gone already.
fn kill(leader: Pid) {
    let _ = signal::killpg(leader, Signal::SIGKILL);
    let _ = signal::kill(leader, Signal::SIGKILL);
}

/// Writes a message of this stage's to stderr.
pub fn tell(message: impl Display) {
    say(format_args!("sealmark-harness: {message}"));
}

/// Ends the run with this error's message. A neighbour in the pipeline that has gone gives its own.
pub fn fail(error: &Error) -> ! {
    match error {
        Error::Output(source) if source.kind() == io::ErrorKind::BrokenPipe => {}
        _ => tell(error),
    }
    now(FAILURE)
}

/// Kills every side, removes the scratch folder and exits. Of several threads that call this, the first does so.
pub fn now(status: i32) -> ! {
    if ENDING.swap(true, Ordering::SeqCst) {
        loop {
            thread::park();
        }
    }
    // Held to the end, so that a worker stops at the next process that it starts or reaps.
    let groups = lock(&GROUPS);
    debug!(status, processes = groups.len(), "ending the run early");
    for &leader in groups.iter() {
        kill(Pid::from_raw(leader));
    }
    if let Some(scratch) = SCRATCH.get() {
        remove(scratch);
    }
    process::exit(status)
}

pub fn remove(scratch: &Path) {
    // A dying process, or a worker that is staging files, may write for a moment yet.
    for _ in 0..100 {
        if workdir::empty(scratch).and_then(|()| fs::remove_dir(scratch)).is_ok() || !scratch.exists() {
            break;
        }
        thread::sleep(Duration::from_millis(10));
    }
}
