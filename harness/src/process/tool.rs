//! Runs a teacher's program, a linter or a checker script, to its end: sandboxed, bounded, and ended as a group.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::thread;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;
use nix::sys::signal::Signal;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use sealmark_confine::{Limits, OWN_FAILURE, Policy, Processes};
use sealmark_formats::blame::Event;
use sealmark_formats::portable;
use sealmark_watchdog::Allowance;
use sealmark_watchdog::{Expiry, Stopwatch, TimeLimit};

use crate::context::shutdown::ProcessGroup;
use crate::context::{RunContext, limits};
use crate::workdir;

/// For each of its processes.
const CPU_SECONDS: u64 = 10;
/// The kernel ends any of its processes a little later, in case that is not the one which the stopwatch reads.
const CPU_BACKSTOP_SECONDS: u64 = CPU_SECONDS + 1;
const TIME: TimeLimit = TimeLimit { cpu: Duration::from_secs(CPU_SECONDS), wall: Duration::from_secs(30) };
/// For each file that it writes, and so for each of its outputs.
const FILE_BYTES: u64 = 16 * limits::MIB;
/// Its processes, and its threads, where it is watched.
const TASKS: u64 = 2048;

/// A program that exited by itself.
pub struct ToolExit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub read_input: bool,
}

/// A program that passed a limit, or died of a signal.
pub struct ToolStop {
    pub event: Event,
    /// Words to follow its name.
    pub how: String,
    pub read_input: bool,
}

impl ToolExit {
    /// The last thing on stderr, which is where Python names an exception.
    pub fn complaint(&self) -> &str {
        self.stderr.trim().lines().last().unwrap_or("it printed no reason")
    }

    /// It ended with a Python traceback.
    pub fn raised(&self) -> bool {
        self.code != 0 && self.stderr.contains("Traceback (most recent call last):\n  File \"")
    }
}

/// The teacher's sandbox with an empty private folder, which lies beside the calling worker's `unit_folder`.
pub fn policy(context: &RunContext, unit_folder: &Path) -> io::Result<Policy> {
    let private = unit_folder.with_file_name("tool");
    workdir::create(&private)?;
    workdir::empty(&private)?;
    let policy = context.policies.teacher(&private);
    let limits = Limits {
        cpu_seconds: Some(CPU_BACKSTOP_SECONDS),
        file_bytes: Some(FILE_BYTES),
        address_bytes: Some(limits::TEACHER_BYTES),
        ..policy.limits
    };
    Ok(Policy { processes: Processes::Tree, limits, ..policy })
}

/// The outer error is the machine's. The inner one is the program's.
pub fn run(
    context: &RunContext,
    policy: &Policy,
    program: &Path,
    args: &[OsString],
    input: &str,
) -> io::Result<Result<ToolExit, ToolStop>> {
    // Files, not pipes: nothing has to be drained, and a process left behind cannot hold the run up.
    let file = || tempfile::tempfile_in(context.scratch.root());
    let mut stdin = file()?;
    let stdout = file()?;
    let stderr = file()?;
    stdin.write_all_at(input.as_bytes(), 0)?;
    let child = context
        .sandbox
        .command(policy, program)?
        .args(args)
        .stdin(stdin.try_clone()?)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    tracing::debug!(?program, pid = child.id(), "started a tool");
    // With no parent-death signal, and on macOS no address limit, the watchdog stands in for both.
    let watched = portable::is_on().then(|| context.sandbox.watch(child.id() as i32, allowance()));
    let ending = wait(child, TIME, || watched.transpose().map(drop))?;
    let read_input = stdin.stream_position()? > 0;
    let stopped = |event, how| Ok(Err(ToolStop { event, how, read_input }));
    let status = match ending {
        Ok(status) => status,
        Err(Expiry::Cpu) => return stopped(Event::Timeout, format!("did not finish in {CPU_SECONDS} s of CPU time")),
        Err(Expiry::Wall) => {
            return stopped(Event::Timeout, format!("was still waiting after {}", limits::show_time(TIME.wall)));
        }
    };
    if stdout.metadata()?.len().max(stderr.metadata()?.len()) >= FILE_BYTES {
        return stopped(Event::TooMuchOutput, format!("printed more than {} MiB", FILE_BYTES / limits::MIB));
    }
    let Some(code) = status.code() else {
        if status.signal() == Some(Signal::SIGKILL as i32) {
            return stopped(Event::NoVerdict, "was killed".to_owned());
        }
        return stopped(Event::Signalled, format!("crashed ({status})"));
    };
    let exit = ToolExit { code, stdout: text(&stdout)?, stderr: text(&stderr)?, read_input };
    if code == i32::from(OWN_FAILURE) && exit.stderr.starts_with("sealmark-confine") {
        return Err(io::Error::other(exit.complaint()));
    }
    Ok(Ok(exit))
}

fn allowance() -> Allowance {
    Allowance {
        memory_bytes: limits::TEACHER_BYTES,
        threads: TASKS,
        processes: TASKS,
        assumed_idle_bytes: Some(0),
        ..Allowance::default()
    }
}

/// Waits for the child, and ends whatever it leaves in its group. It is timed as student code is.
fn wait(
    mut child: Child,
    limit: TimeLimit,
    before_reaping: impl FnOnce() -> io::Result<()>,
) -> io::Result<Result<ExitStatus, Expiry>> {
    let group = ProcessGroup::led_by(child.id() as i32);
    let mut stopwatch = Stopwatch::start(group.pid(), limit)?;
    let (ended, has_ended) = crossbeam_channel::bounded::<()>(0);
    let pid = Pid::from_child(&child);
    let expiry = thread::scope(|scope| {
        scope.spawn(move || {
            // The child is left unreaped, so that its pid still names its group.
            let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
            drop(ended);
        });
        let mut expiry = None;
        while expiry.is_none() && has_ended.recv_timeout(stopwatch.next_check()) == Err(RecvTimeoutError::Timeout) {
            expiry = stopwatch.check();
        }
        drop(group);
        expiry
    });
    let outcome = before_reaping();
    let status = child.wait()?;
    outcome?;
    Ok(expiry.map_or(Ok(status), Err))
}

fn text(file: &File) -> io::Result<String> {
    let mut bytes = vec![0; file.metadata()?.len().min(FILE_BYTES) as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    /// Returns only once every process that holds the shell's stdout has gone.
    fn outcome(script: &str, wall: Duration) -> Option<i32> {
        let mut child =
            Command::new("sh").args(["-c", script]).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = child.stdout.take().unwrap();
        let status = wait(child, TimeLimit { wall, ..TIME }, || Ok(())).unwrap().ok();
        let mut printed = String::new();
        stdout.read_to_string(&mut printed).unwrap();
        assert_eq!(printed, "");
        status.and_then(|status| status.code())
    }

    #[test]
    fn the_whole_group_ends_with_its_leader_or_at_the_deadline() {
        assert_eq!(outcome("(sleep 20; echo survived) & exit 3", TIME.wall), Some(3));
        assert_eq!(outcome("(sleep 20; echo survived) & wait", Duration::from_millis(50)), None);
    }
}
