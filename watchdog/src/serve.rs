//! Watches the processes that requests on stdin name, until stdin closes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::thread;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::read;
use rustix::process::{Pid, Signal, kill_process_group};
use tracing::debug;

use crate::TICK;
use crate::meter::{DiskScan, Meter, Sample, Watch};
use crate::overrun::Overrun;
use crate::pidfd::ProcessHandle;
use crate::protocol::{Report, Request, line};

const LONGEST_REQUEST: usize = 1 << 16;
/// The disk costs more to measure than memory does, and fills more slowly.
const TICKS_PER_DISK_CHECK: u64 = 4;
/// How long an aborted process has to say where it was, which on a busy machine includes its wait for a core.
const TICKS_OF_GRACE: u64 = 4;

pub fn serve() -> io::Result<()> {
    debug!("started");
    let mut watchdog = Watchdog { targets: HashMap::new(), unread: Vec::new(), stdin_open: true };
    let result = watchdog.run();
    // Nothing may go on unwatched.
    for target in watchdog.targets.values() {
        target.kill_group();
        if let Some(handle) = ProcessHandle::open(target.meter.watch.pid) {
            handle.signal(Signal::KILL);
        }
    }
    debug!(still_watched = watchdog.targets.len(), "ended");
    result
}

struct Watchdog {
    /// By ticket.
    targets: HashMap<u64, Target>,
    /// The start of a request whose end has not come yet.
    unread: Vec<u8>,
    stdin_open: bool,
}

impl Watchdog {
    fn run(&mut self) -> io::Result<()> {
        loop {
            let had_requests = self.obey_waiting_requests()?;
            if !self.stdin_open {
                return Ok(());
            }
            if !had_requests && self.targets.is_empty() {
                has_input(PollTimeout::NONE)?;
                continue;
            }
            self.tick()?;
            // Sleeping, not polling: most processes are released within a tick, and need not wake anyone.
            thread::sleep(TICK);
        }
    }

    fn tick(&mut self) -> io::Result<()> {
        let mut offenders = Vec::new();
        for (&ticket, target) in &mut self.targets {
            if let Some(overrun) = target.tick()?
                && let Some(handle) = ProcessHandle::open(target.meter.watch.pid)
            {
                offenders.push((ticket, overrun, handle));
            }
        }
        if offenders.is_empty() {
            return Ok(());
        }
        // A pid is released before it is reaped. So if it is still watched after this, the handle is to its process.
        self.obey_waiting_requests()?;
        for (ticket, overrun, handle) in offenders {
            let Some(target) = self.targets.get_mut(&ticket) else {
                continue;
            };
            debug!(pid = target.meter.watch.pid, ?overrun, "ending a process");
            report(&Report::Overrun { ticket, overrun })?;
            let Watch { processes, kill_at_once, .. } = target.meter.watch;
            handle.signal(if kill_at_once || processes > 0 { Signal::KILL } else { Signal::ABORT });
            target.kill_group();
            target.abort = Some(Abort { overrun, handle, at_age: target.age });
        }
        Ok(())
    }

    /// Obeys every request that has come, and says whether there was any.
    fn obey_waiting_requests(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 1 << 14];
        let mut had_requests = false;
        while self.stdin_open && has_input(PollTimeout::ZERO)? {
            had_requests = true;
            let length = read(io::stdin().as_fd(), &mut buffer)?;
            self.stdin_open = length > 0;
            self.unread.extend_from_slice(&buffer[..length]);

            let lines = self.take_whole_lines();
            for request in serde_json::Deserializer::from_slice(&lines).into_iter() {
                self.obey(request.map_err(bad_request)?)?;
            }
            if self.unread.len() > LONGEST_REQUEST {
                return Err(bad_request(format!("it is longer than {LONGEST_REQUEST} bytes")));
            }
        }
        Ok(had_requests)
    }

    /// At the end of the input, the last line needs no line end.
    fn take_whole_lines(&mut self) -> Vec<u8> {
        let whole = if self.stdin_open {
            self.unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
        } else {
            self.unread.len()
        };
        self.unread.drain(..whole).collect()
    }

    fn obey(&mut self, request: Request) -> io::Result<()> {
        match request {
            // To `kill`, these numbers mean whole groups of processes.
            Request::Watch { limits, .. } if limits.pid <= 0 => Err(bad_request("a pid must be positive")),
            // A signal to group 1 goes to every process.
            Request::Watch { limits, .. } if limits.pid == 1 && limits.processes > 0 => {
                Err(bad_request("process 1 leads no group that can be watched"))
            }
            Request::Watch { ticket, limits } => {
                self.targets.insert(ticket, Target { meter: Meter::new(limits, None), age: 0, abort: None });
                Ok(())
            }
            Request::Ask { ticket } => {
                let abort = self.targets.get(&ticket).and_then(|target| target.abort.as_ref());
                report(&Report::Answer { ticket, overrun: abort.map(|abort| abort.overrun) })
            }
            Request::Release { ticket } => self.release(ticket),
        }
    }

    fn release(&mut self, ticket: u64) -> io::Result<()> {
        let Some(target) = self.targets.remove(&ticket) else {
            return Ok(());
        };
        if let Some(abort) = &target.abort {
            abort.handle.signal(Signal::KILL);
        }
        match target.meter.peak_bytes {
            Some(memory_bytes) => report(&Report::Peak { ticket, memory_bytes }),
            None => Ok(()),
        }
    }
}

/// A process that is being watched.
struct Target {
    meter: Meter,
    /// In ticks.
    age: u64,
    abort: Option<Abort>,
}

/// The process has been sent SIGABRT, and SIGKILL is to follow.
struct Abort {
    overrun: Overrun,
    handle: ProcessHandle,
    at_age: u64,
}

impl Target {
    fn kill_group(&self) {
        if self.meter.watch.processes > 0
            && let Some(leader) = Pid::from_raw(self.meter.watch.pid)
        {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    /// Takes a sample, and returns an overrun the first time that there is one.
    fn tick(&mut self) -> io::Result<Option<Overrun>> {
        self.age += 1;
        if let Some(abort) = &self.abort {
            let peak_before = self.meter.peak_bytes;
            // A sample that fails changes nothing: the process is killed when its grace is over.
            let _ = self.meter.sample(DiskScan::None);
            // A process that catches the abort and goes on growing gets no grace.
            if self.age >= abort.at_age + TICKS_OF_GRACE || self.meter.peak_bytes > peak_before {
                abort.handle.signal(Signal::KILL);
            }
            return Ok(None);
        }
        // Most processes are released before their second tick, and so cost nothing.
        if self.age == 1 {
            return Ok(None);
        }
        let disk_is_due = self.age.is_multiple_of(TICKS_PER_DISK_CHECK);
        let scan = if disk_is_due { DiskScan::FolderAndUnlinked } else { DiskScan::None };
        match self.meter.sample(scan)? {
            Sample::Over(overrun) => Ok(Some(overrun)),
            Sample::Within | Sample::Ended => Ok(None),
        }
    }
}

fn has_input(timeout: PollTimeout) -> io::Result<bool> {
    loop {
        match poll(&mut [PollFd::new(io::stdin().as_fd(), PollFlags::POLLIN)], timeout) {
            Err(Errno::EINTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}

fn report(report: &Report) -> io::Result<()> {
    io::stdout().write_all(&line(report)?)
}

fn bad_request(reason: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("cannot read a request on stdin: {reason}. See --help for the format"))
}
