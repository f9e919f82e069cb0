//! The student side: a process that may lie, flood, hang or die at any moment. This is where a unit is killed.
//!
//! The host sends one request at a time, and makes one [`Observation`] of each: an answer, or the reason why there
//! will be none. It holds the pipes, the stopwatch and the limit on output. [`StudentProcess::stop`] ends a process
//! that passes one of these. The watchdog ends one that passes its memory, threads or disk, and is asked why.
//! [`StudentProcess::kill`] is the end of every unit. A [`ProgramRun`] has it run as a whole program.

mod delivery;
mod pipes;
mod program_run;
mod stop;
mod terminal;

use std::os::fd::BorrowedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{io, thread};

use nix::sys::signal::Signal;
use sealmark_confine::Reaped;
use sealmark_formats::plan::Memory;
use sealmark_watchdog::{Allowance, Disk, Overrun, ProcessState, Stopwatch, WatchedProcess, cpu_time};
use tracing::debug;

pub use self::pipes::Output;
use self::pipes::Pipes;
pub use self::program_run::{Halt, ProgramRun};
pub use self::stop::{Budget, Stop, TOOK_TOO_LONG};
use super::ProcessError;
use super::fork_server::{ForkServer, Side};
use super::program::{self, Program};
use crate::context::sandbox::Launch;
use crate::context::{RunContext, limits};

/// How long a process gets to print its stack between SIGABRT and SIGKILL.
const ABORT_GRACE: Duration = Duration::from_millis(200);
/// A dead process has left at most a pipeful in each pipe, unless it started others outside a sandbox.
const LAST_READS: usize = 4;
const LAST_WORDS_BYTES: usize = 1000;

/// What one request led to.
pub enum Observation {
    /// One of the kinds in `protocol.py`, then its payload. Nothing in it can be trusted.
    Answered(Vec<u8>),
    Stopped(Stop),
}

/// What a student side may use.
#[derive(Clone)]
pub struct StudentLimits {
    pub memory: Memory,
    pub disk: Disk,
    /// The size of the teacher's files in its folder. Mapping them costs it no memory.
    pub data_bytes: u64,
    pub answer_bytes: u64,
    pub output_bytes: u64,
    /// How many other processes it may have at once. Above 0, every limit is for all of them together.
    pub processes: u64,
    /// For a built program, whose idle share cannot be measured because it starts work at once.
    pub overhead: Option<Overhead>,
}

/// What a built program's runtime may take, which is not the student's.
#[derive(Clone, Copy, Default)]
pub struct Overhead {
    pub bytes: u64,
    pub threads: u64,
    pub cpu_seconds: f64,
}

enum Child<'a> {
    /// A Python interpreter that takes requests.
    Side(Side<'a>),
    Program(Program),
}

/// What a student side has used, and how it ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    pub cpu: Duration,
    /// Beyond the idle share.
    pub peak_bytes: u64,
    /// It died of a SIGKILL that was neither the host's nor the watchdog's.
    pub killed_from_outside: bool,
    /// A Python side ended its own process, with this status.
    pub exit_code: Option<i32>,
    /// A built program died of this signal.
    pub signal: Option<i32>,
}

pub struct StudentProcess<'a> {
    context: &'a RunContext,
    /// Before `child`, so that the watch is dropped before the process is reaped.
    watched: Option<WatchedProcess<'a>>,
    /// `None` once it has been killed.
    child: Option<Child<'a>>,
    pipes: Pipes,
    pub limits: StudentLimits,
    pub spent: Spent,
    /// The memory that student code already held when the present watch began.
    held_before_watch: u64,
    /// Its CPU time when it was last read, and when [`Self::lap`] was last called.
    cpu_seen: Duration,
    cpu_at_lap: Duration,
    cpu_of_programs: Duration,
    /// The CPU time that [`Self::take_spent`] has given out.
    cpu_taken: Duration,
}

impl<'a> StudentProcess<'a> {
    /// Starts a confined process, which is not watched yet.
    pub fn spawn(context: &'a RunContext, server: &Rc<ForkServer<'a>>, limits: StudentLimits) -> io::Result<Self> {
        if limits.processes > 0 {
            program::adopt_orphans();
        }
        let (side, pipes) = Pipes::spawn(server)?;
        Ok(Self::new(context, Child::Side(side), pipes, limits))
    }

    /// Starts a built program, or a build, and holds it to its limits from the start.
    pub fn launch(
        context: &'a RunContext,
        launch: Launch,
        limits: StudentLimits,
        on_terminal: bool,
    ) -> io::Result<Self> {
        let (pipes, its_streams) = Pipes::for_program(on_terminal)?;
        let child = Child::Program(Program::spawn(context, launch, its_streams)?);
        let mut process = Self::new(context, child, pipes, limits);
        process.watch()?;
        Ok(process)
    }

    fn new(context: &'a RunContext, child: Child<'a>, pipes: Pipes, limits: StudentLimits) -> Self {
        Self {
            context,
            watched: None,
            child: Some(child),
            pipes,
            limits,
            spent: Spent::default(),
            held_before_watch: 0,
            cpu_seen: Duration::ZERO,
            cpu_at_lap: Duration::ZERO,
            cpu_of_programs: Duration::ZERO,
            cpu_taken: Duration::ZERO,
        }
    }

    /// Makes a process that has run no student code as good as new, under other limits.
    pub fn reuse(&mut self, limits: StudentLimits) {
        self.watched = None;
        self.limits = limits;
        self.spent = Spent::default();
    }

    /// Takes what it uses now as its idle share, and holds it to its limits from here on.
    pub fn watch(&mut self) -> io::Result<()> {
        self.watch_within(self.limits.memory.bytes).map(drop)
    }

    /// Holds it to `memory_bytes` beyond what it holds now, and returns what that is.
    fn watch_within(&mut self, memory_bytes: u64) -> io::Result<u64> {
        let data_bytes = self.limits.data_bytes;
        let looks_like_memory = data_bytes > 0 && self.context.scratch.is_in_memory();
        let allowance = Allowance {
            memory_bytes: memory_bytes.saturating_add(if looks_like_memory { data_bytes } else { 0 }),
            threads: limits::THREADS + self.limits.overhead.unwrap_or_default().threads,
            disk: Some(self.limits.disk.clone()),
            mappable_bytes: if looks_like_memory { 0 } else { data_bytes },
            processes: self.limits.processes,
            assumed_idle_bytes: self.limits.overhead.map(|overhead| overhead.bytes),
            ..Allowance::default()
        };
        let watched = self.watched.insert(self.context.sandbox.watch(self.pid()?, allowance)?);
        Ok(watched.idle().held)
    }

    /// What it has used for one of a file's tests. The next starts afresh, with the limit on output too.
    pub fn take_spent(&mut self) -> Spent {
        let total = self.pid().and_then(cpu_time).unwrap_or(self.cpu_taken);
        let cpu = total.saturating_sub(std::mem::replace(&mut self.cpu_taken, total));
        self.pipes.printed_bytes = 0;
        Spent { cpu, ..self.spent }
    }

    pub fn context(&self) -> &'a RunContext {
        self.context
    }

    pub fn has_ended(&self) -> bool {
        self.child.is_none()
    }

    fn pid(&self) -> io::Result<i32> {
        match &self.child {
            Some(Child::Side(side)) => Ok(side.pid()),
            Some(Child::Program(program)) => Ok(program.pid()),
            None => Err(io::Error::other("the student side has ended")),
        }
    }

    pub fn start_stopwatch(&self, budget: Budget<'_>) -> io::Result<Stopwatch> {
        let limit = limits::student_time(budget.cpu_seconds + self.limits.overhead.unwrap_or_default().cpu_seconds);
        if self.limits.processes > 0 {
            Stopwatch::start_for_group(self.pid()?, limit)
        } else {
            Stopwatch::start(self.pid()?, limit)
        }
    }

    /// Sends a request that has one answer, and waits for that.
    pub fn ask(&mut self, request: &[u8], budget: Budget<'_>) -> io::Result<Observation> {
        let mut stopwatch = self.start_stopwatch(budget)?;
        self.send(request)?;
        let observation = self.receive(&mut stopwatch, budget)?;
        let out_of_turn = !self.pipes.inbox.is_empty() || self.pipes.is_sending();
        if out_of_turn && matches!(observation, Observation::Answered(_)) {
            return self.stop(Stop::garbled("it sent something that nobody had asked for")).map(Observation::Stopped);
        }
        Ok(observation)
    }

    pub fn send(&mut self, request: &[u8]) -> io::Result<()> {
        self.pipes.send(request)
    }

    /// Waits for the next answer, and for all that was printed before it.
    pub fn receive(&mut self, stopwatch: &mut Stopwatch, budget: Budget<'_>) -> io::Result<Observation> {
        let mut is_printing = false;
        let reason = loop {
            match self.pipes.inbox.take(1 + self.limits.answer_bytes) {
                Ok(None) => {}
                Ok(Some(answer)) if !answer.is_empty() => {
                    while is_printing && self.output_overrun().is_none() {
                        is_printing = self.pipes.pump_output()?;
                    }
                    match self.output_overrun() {
                        Some(reason) => break reason,
                        None => return Ok(Observation::Answered(answer)),
                    }
                }
                _ => break Stop::garbled("it announced an answer of an impossible size"),
            }
            if self.pipes.hung_up {
                return self.explain_hang_up().map(Observation::Stopped);
            }
            is_printing = self.pipes.pump(stopwatch.next_check())?;
            if let Some(reason) = self.output_overrun() {
                break reason;
            }
            if let Some(expiry) = stopwatch.check() {
                break Stop::timeout(expiry, budget);
            }
        };
        self.stop(reason).map(Observation::Stopped)
    }

    pub fn output_overrun(&self) -> Option<Stop> {
        let limit = self.limits.output_bytes;
        (self.pipes.printed_bytes > limit).then(|| Stop::too_much_output(limit))
    }

    /// Has the watchdog look once more, so that an overrun is laid to the right call. An overrun ends the process.
    pub fn check_limits(&mut self) -> io::Result<Option<Stop>> {
        let ProcessState::Over(overrun) = self.state()? else {
            return Ok(None);
        };
        let reason = Stop::overrun(overrun, &self.memory_limit());
        self.kill()?;
        Ok(Some(reason))
    }

    /// The limit, where it came from, and the idle share.
    pub fn memory_limit(&self) -> String {
        let Memory { bytes, basis, .. } = &self.limits.memory;
        let basis = if basis.is_empty() { String::new() } else { format!(" ({basis})") };
        let idle = self.watched.as_ref().map_or(0, |watched| watched.idle().held);
        let limit = limits::show_bytes(*bytes);
        let beyond = (idle > 0).then(|| format!(", beyond an idle share of {}", limits::show_bytes(idle)));
        format!("the memory limit is {limit}{basis}{}", beyond.unwrap_or_default())
    }

    fn state(&mut self) -> io::Result<ProcessState> {
        let Some(watched) = &mut self.watched else {
            return Ok(ProcessState::Ended);
        };
        let state = watched.check()?;
        self.spent.peak_bytes = self.spent.peak_bytes.max(self.held_before_watch + watched.peak_bytes());
        Ok(match state {
            ProcessState::Over(Overrun::Memory { used }) => {
                ProcessState::Over(Overrun::Memory { used: self.held_before_watch + used })
            }
            _ => state,
        })
    }

    /// Ends the process for this reason, and returns the reason that stands: the watchdog's outranks any other.
    ///
    /// SIGABRT comes first, on which Python prints the line that it was on.
    pub fn stop(&mut self, reason: Stop) -> io::Result<Stop> {
        let mut state = self.state()?;
        if let (ProcessState::Running, Some(Child::Side(side))) = (state, &self.child) {
            side.signal(Signal::SIGABRT);
            let aborted = Instant::now();
            while state == ProcessState::Running && aborted.elapsed() < ABORT_GRACE {
                thread::sleep(Duration::from_millis(1));
                state = self.state()?;
            }
        }
        let reason = match state {
            ProcessState::Over(overrun) => Stop::overrun(overrun, &self.memory_limit()),
            ProcessState::Running | ProcessState::Ended => reason,
        };
        debug!(event = ?reason.event, "stopping the student side");
        self.kill()?;
        self.read_last_output()?;
        Ok(reason)
    }

    /// The process has closed its pipes. This ends it, if it has not ended yet, and says why it did that.
    pub fn explain_hang_up(&mut self) -> io::Result<Stop> {
        let state = self.state()?;
        let memory_limit = self.memory_limit();
        let status = self.kill()?.ok_or_else(|| io::Error::other("the student side has ended"))?;
        self.read_last_output()?;

        let by_sigkill = status.signal() == Some(Signal::SIGKILL as i32);
        Ok(match state {
            ProcessState::Over(overrun) => Stop::overrun(overrun, &memory_limit),
            ProcessState::Running if by_sigkill => Stop::garbled("it closed the pipe for its answers"),
            ProcessState::Running | ProcessState::Ended => {
                self.spent.killed_from_outside = by_sigkill;
                self.spent.exit_code = status.code();
                Stop::death(status)
            }
        })
    }

    /// The error for a stop that came before any student code had run.
    pub fn died_idle(&mut self, stop: &Stop) -> ProcessError {
        let stderr = self.pipes.take_output().stderr;
        let last_words = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(LAST_WORDS_BYTES)..]);
        ProcessError::DiedIdle(format!("{} {}", stop.message, last_words.trim()).trim_end().to_owned())
    }

    /// Kills the process and returns how it ended, unless that has been done.
    pub fn kill(&mut self) -> io::Result<Option<ExitStatus>> {
        self.watched = None;
        if !self.has_ended() {
            self.spent.cpu = self.read_cpu().saturating_sub(self.cpu_taken);
        }
        match self.child.take() {
            Some(Child::Side(side)) => self.kill_side(side).map(Some),
            Some(Child::Program(mut program)) => {
                let reaped = program.kill()?;
                self.count_whole_run(&reaped);
                Ok(Some(reaped.status))
            }
            None => Ok(None),
        }
    }

    fn count_whole_run(&mut self, reaped: &Reaped) {
        self.cpu_seen = reaped.cpu;
        self.spent.cpu = reaped.cpu;
    }

    fn kill_side(&mut self, side: Side<'_>) -> io::Result<ExitStatus> {
        let pid = side.pid();
        let status = side.kill();
        if self.limits.processes > 0 {
            program::reap_orphans(pid);
        }
        status
    }

    /// The CPU time that it has used since this was last called.
    pub fn lap(&mut self) -> Duration {
        let now = self.read_cpu();
        now.saturating_sub(std::mem::replace(&mut self.cpu_at_lap, now)) + std::mem::take(&mut self.cpu_of_programs)
    }

    /// Adds to the present lap the time of a program that a suite's test has run.
    pub fn count_program(&mut self, cpu: Duration) {
        self.cpu_of_programs += cpu;
    }

    fn read_cpu(&mut self) -> Duration {
        if let Ok(cpu) = self.pid().and_then(cpu_time) {
            self.cpu_seen = cpu;
        }
        self.cpu_seen
    }

    fn read_last_output(&mut self) -> io::Result<()> {
        for _ in 0..LAST_READS {
            self.pipes.pump_output()?;
        }
        Ok(())
    }

    /// What was printed since this was last called.
    pub fn take_output(&mut self) -> Output {
        self.pipes.take_output()
    }

    /// What [`Self::take_output`] would give as stderr. After a stop, it ends with the stack that Python printed.
    pub fn unclaimed_stderr(&mut self) -> &mut Vec<u8> {
        self.pipes.unclaimed_stderr()
    }

    /// The pipes for requests, answers, stdout and stderr. Their borrower passes on what is printed.
    pub fn lend_pipes(&self) -> io::Result<[BorrowedFd<'_>; 4]> {
        self.pipes.descriptors()
    }

    /// Takes in what the borrower of the pipes has read from them.
    pub fn add_output(&mut self, output: Output) {
        self.pipes.add_output(output);
    }
}
