//! Tells when a program is waiting for input, from what its threads are doing and not from how long it has been quiet.
//! So a slow program on a busy machine is never taken for one that waits.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

#[cfg(target_os = "linux")]
use nix::libc;
use nix::libc::c_long;

use crate::group;
use crate::measure::cpu_time;
use crate::measure::detail::{as_user_of, threads};

/// An idle program's timers may use this fraction of the time.
const IDLE_CPU_DIVISOR: u32 = 50;

#[cfg(target_os = "linux")]
const READING_CALLS: &[c_long] = &[libc::SYS_read, libc::SYS_readv];
/// The calls that wait for several descriptors, each with the argument that is 0 where it is only used to sleep.
#[cfg(target_os = "linux")]
const POLLING_CALLS: &[(c_long, usize)] = &[
    (libc::SYS_ppoll, 1),
    (libc::SYS_pselect6, 0),
    (libc::SYS_epoll_pwait, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_poll, 1),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_select, 0),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_epoll_wait, 2),
];
// No other system says which call a thread is in.
#[cfg(not(target_os = "linux"))]
const READING_CALLS: &[c_long] = &[];
#[cfg(not(target_os = "linux"))]
const POLLING_CALLS: &[(c_long, usize)] = &[];

/// What a thread is doing. A program is doing the last of these that any of its threads is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Activity {
    /// Asleep, for something other than input.
    Sleeping,
    /// Asleep, perhaps for input: it waits for several descriptors, or the kernel does not say.
    Unclear,
    Reading,
    /// Running, or waiting for a core or the disk.
    Busy,
}

/// Whether a program has nothing left to do but wait for input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Yes,
    No,
    /// It has stayed idle since the last look, and the kernel does not say why. Time will tell.
    Perhaps,
}

/// Follows one program until its next wait for input.
pub struct InputWait {
    pid: i32,
    is_group: bool,
    /// The device and inode of its pipe or terminal.
    input: (u64, u64),
    patience: Duration,
    /// When it was first seen idle, and its CPU time then.
    idle_since: Option<(Instant, Duration)>,
}

impl InputWait {
    /// `input` describes what the program reads. With `is_group`, any process of its group may be the reader.
    ///
    /// A program that may or may not be waiting for its input is taken to be, once it has been idle for `patience`.
    pub fn new(pid: i32, is_group: bool, input: &Metadata, patience: Duration) -> Self {
        Self { pid, is_group, input: (input.dev(), input.ino()), patience, idle_since: None }
    }

    /// Ask only when the program has read all that it was given.
    pub fn look(&mut self) -> Waiting {
        let pids = if self.is_group { group::members(self.pid) } else { vec![self.pid] };
        let cpu = || pids.iter().filter_map(|&pid| cpu_time(pid).ok()).sum::<Duration>();
        let cpu_before = cpu();
        match self.activity(&pids) {
            // One thread may wake another between the looks at the two, which a second round shows.
            Activity::Reading if self.activity(&pids) == Activity::Reading && cpu() == cpu_before => Waiting::Yes,
            Activity::Unclear => self.judge_by_idleness(cpu_before),
            Activity::Reading | Activity::Sleeping | Activity::Busy => {
                self.idle_since = None;
                Waiting::No
            }
        }
    }

    /// For how long the program had to be seen idle, before it could be taken to be waiting.
    pub fn idle_time(&self) -> Duration {
        self.idle_since.map_or(Duration::ZERO, |(since, _)| since.elapsed())
    }

    fn judge_by_idleness(&mut self, cpu: Duration) -> Waiting {
        match self.idle_since {
            Some((since, cpu_then)) if cpu.saturating_sub(cpu_then) <= self.patience / IDLE_CPU_DIVISOR => {
                if since.elapsed() >= self.patience { Waiting::Yes } else { Waiting::Perhaps }
            }
            _ => {
                self.idle_since = Some((Instant::now(), cpu));
                Waiting::No
            }
        }
    }

    fn activity(&self, pids: &[i32]) -> Activity {
        let of_process = |&pid: &i32| as_user_of(pid, || threads(pid).map(|thread| self.activity_of(&thread)).max());
        pids.iter().filter_map(of_process).max().unwrap_or(Activity::Unclear)
    }

    fn activity_of(&self, thread: &Path) -> Activity {
        match state(thread) {
            Some(b'S') => {}
            Some(b'R' | b'D') => return Activity::Busy,
            _ => return Activity::Sleeping,
        }
        let Ok(text) = fs::read_to_string(thread.join("syscall")) else {
            return Activity::Unclear;
        };
        let Some((call, arguments)) = parse_call(&text) else {
            return Activity::Busy;
        };
        if READING_CALLS.contains(&call) {
            let source = fs::metadata(thread.join(format!("fd/{}", arguments[0])));
            let is_input = source.is_ok_and(|source| (source.dev(), source.ino()) == self.input);
            return if is_input { Activity::Reading } else { Activity::Sleeping };
        }
        let is_polling = POLLING_CALLS.iter().any(|&(polling, count)| polling == call && arguments[count] != 0);
        if is_polling { Activity::Unclear } else { Activity::Sleeping }
    }
}

/// The letter after the thread's name, which may itself hold anything.
fn state(thread: &Path) -> Option<u8> {
    let stat = fs::read(thread.join("stat")).ok()?;
    stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2).copied()
}

/// The number and first arguments of the call that a thread is blocked in. `None` if it is in none.
fn parse_call(text: &str) -> Option<(c_long, [u64; 3])> {
    let mut words = text.split_ascii_whitespace();
    let call = words.next()?.parse().ok()?;
    let mut argument = || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    Some((call, [argument()?, argument()?, argument()?]))
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs::File;
    use std::os::fd::OwnedFd;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};
    use std::thread;

    use super::*;

    #[test]
    fn a_program_waits_only_once_it_has_reached_its_read() {
        let folder = tempfile::tempdir().unwrap();
        let mut child = Command::new("sh")
            .args(["-c", "sleep 0.7; : > awake; head -n 1"])
            .current_dir(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let input = File::from(OwnedFd::from(child.stdin.take().unwrap()));
        let mut wait = InputWait::new(child.id() as i32, true, &input.metadata().unwrap(), Duration::MAX);
        while wait.look() != Waiting::Yes {
            thread::sleep(Duration::from_millis(5));
        }
        assert!(folder.path().join("awake").exists());
        drop(input);
        child.wait().unwrap();
    }
}
