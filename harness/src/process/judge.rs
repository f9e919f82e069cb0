//! The teacher side, which runs the Python judge and the teacher's own code.
//!
//! It is timed and limited from outside, like the student side. It says when teacher code starts and returns, so that
//! the host knows whose time is running, and kills it if that runs out. Once it has something of the student's, it is
//! held to the tighter [`ValueLimits`], and passing any limit is a fact about that value.

pub mod messages;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};
use nix::sys::signal::Signal;
use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::frame::{Detail, with_length};
use sealmark_watchdog::{Allowance, Disk, Expiry, Overrun, ProcessState, Stopwatch, TimeLimit, WatchedProcess};
use serde::Serialize;
use tracing::debug;

use self::messages::{Message, TeacherCode};
use super::ProcessError;
use super::fork_server::{ForkServer, Side};
use super::inbox::{self, Inbox};
use super::python::{last_line, send_with_descriptors};
use crate::context::RunContext;
use crate::context::limits::{self, ValueLimits};

/// Only a stopped process takes this long to read a request.
const SEND_TIMEOUT: Duration = Duration::from_secs(180);
/// The signals by which a process ends itself, as when a deeply nested value overflows its stack.
const CRASHES: [Signal; 5] = [Signal::SIGSEGV, Signal::SIGBUS, Signal::SIGABRT, Signal::SIGILL, Signal::SIGFPE];

/// What a wait for the teacher side led to.
pub enum Heard {
    Message(Message),
    /// Teacher code passed a limit or crashed, and the process has been killed.
    Overran(Box<TeacherOverrun>),
    /// Nothing yet.
    Silence,
}

pub struct TeacherOverrun {
    pub code: TeacherCode,
    pub event: Event,
    pub message: String,
}

pub struct JudgeProcess<'a> {
    context: &'a RunContext,
    allowance: Allowance,
    /// Before `side`, so that the watch is dropped before the process is reaped.
    watched: Option<WatchedProcess<'a>>,
    /// `None` once it has been killed.
    side: Option<Side<'a>>,
    requests: UnixStream,
    messages: UnixStream,
    inbox: Inbox,
    /// Its stderr.
    log: File,
    /// CPU seconds for each piece of teacher code that the present request runs.
    teacher_seconds: f64,
    /// Those of the present unit. A request about a whole item has none.
    pub value_limits: Option<ValueLimits>,
    /// The present request has brought it an answer of the student's.
    has_answer: bool,
    /// The teacher code that is running, if it is not the judge's own.
    running: Option<TeacherCode>,
    /// Times whichever of the two is running.
    stopwatch: Stopwatch,
    /// The CPU time for which the stopwatch's wall limit has been raised.
    cpu_allowed_for: Duration,
    /// The messages to the student side for which its CPU limit has been raised.
    crossings_allowed_for: u64,
    /// How much of its wait for a core [`Self::take_queueing`] has given.
    queueing_taken: Duration,
    is_waiting: bool,
}

impl<'a> JudgeProcess<'a> {
    /// `private` is the folder to watch, for a side that runs teacher code.
    pub fn spawn(context: &'a RunContext, server: &Rc<ForkServer<'a>>, private: Option<&Path>) -> io::Result<Self> {
        let (requests, its_requests) = UnixStream::pair()?;
        let (messages, its_messages) = UnixStream::pair()?;
        requests.set_write_timeout(Some(SEND_TIMEOUT))?;
        let null = OpenOptions::new().write(true).open("/dev/null")?;
        let log = tempfile::tempfile_in(context.scratch.root())?;

        server.make_ready()?;
        let side = server.spawn([null.as_fd(), log.as_fd(), its_requests.as_fd(), its_messages.as_fd()])?;
        let disk =
            private.map(|folder| Disk { folder: folder.into(), bytes: limits::FILE_BYTES, files: limits::DISK_FILES });
        let allowance =
            Allowance { memory_bytes: limits::TEACHER_BYTES, threads: limits::THREADS, disk, ..Allowance::default() };
        let watched = context.sandbox.watch(side.pid(), allowance.clone())?;
        let stopwatch = Stopwatch::start(side.pid(), limits::teacher_time(limits::JUDGE_SECONDS))?;
        Ok(Self {
            context,
            allowance,
            watched: Some(watched),
            side: Some(side),
            requests,
            messages,
            inbox: Inbox::default(),
            log,
            teacher_seconds: 0.0,
            value_limits: None,
            has_answer: false,
            running: None,
            stopwatch,
            cpu_allowed_for: Duration::ZERO,
            crossings_allowed_for: 0,
            queueing_taken: Duration::ZERO,
            is_waiting: false,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.side.is_none()
    }

    /// Starts a request, in which each piece of teacher code may take `teacher_seconds` of CPU time.
    pub fn request(
        &mut self,
        request: &impl Serialize,
        descriptors: &[BorrowedFd<'_>],
        teacher_seconds: f64,
    ) -> Result<(), ProcessError> {
        self.teacher_seconds = teacher_seconds;
        self.has_answer = false;
        if self.write(request, descriptors).and_then(|()| self.start_timing(None)).is_err() {
            // The request never arrived, so no teacher code is to blame.
            let message = self.last_words();
            self.kill()?;
            return Err(ProcessError::NotStarted(message));
        }
        Ok(())
    }

    /// The present request has brought it an answer of the student's, so the judge's own work is on that too.
    pub fn note_students_answer(&mut self) {
        self.has_answer = true;
        self.limit_memory_for_values();
    }

    /// Takes what it holds now as its own, unless it is under this limit already.
    fn limit_memory_for_values(&mut self) {
        let (Some(side), Some(ValueLimits { memory_bytes, .. })) = (&self.side, self.value_limits) else { return };
        if memory_bytes == self.allowance.memory_bytes {
            return;
        }
        let allowance = Allowance { memory_bytes, ..self.allowance.clone() };
        // A process that has just ended cannot be watched, and its earlier watch will say why it did.
        if let Ok(watched) = self.context.sandbox.watch(side.pid(), allowance.clone()) {
            self.watched = Some(watched);
            self.allowance = allowance;
        }
    }

    /// Answers a message that waits for the host. That wait is not the teacher side's time.
    pub fn answer(&mut self, answer: &impl Serialize) -> Result<(), ProcessError> {
        self.answer_with(answer, &[])
    }

    pub fn answer_with(&mut self, answer: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> Result<(), ProcessError> {
        self.stopwatch.skip_wait();
        match self.write(answer, descriptors) {
            Ok(()) => Ok(()),
            Err(_) => Err(self.lose(self.last_words())),
        }
    }

    fn write(&self, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let bytes = with_length(&serde_json::to_vec(message)?)?;
        send_with_descriptors(&self.requests, &bytes, descriptors)
    }

    /// Waits for a message, for at most `longest`.
    pub fn listen(&mut self, longest: Duration) -> Result<Heard, ProcessError> {
        if let Some(message) = self.take_message()? {
            return Ok(Heard::Message(message));
        }
        let mut polled = [PollFd::new(self.messages.as_fd(), PollFlags::POLLIN)];
        inbox::wait_for(&mut polled, longest.min(self.stopwatch.next_check()))?;
        if polled[0].any() != Some(true) {
            return Ok(Heard::Silence);
        }
        if !self.inbox.fill(&self.messages).unwrap_or(false) {
            return self.explain_death();
        }
        Ok(self.take_message()?.map_or(Heard::Silence, Heard::Message))
    }

    /// The next whole message, other than those that only say whose time is running.
    fn take_message(&mut self) -> Result<Option<Message>, ProcessError> {
        loop {
            let body = match self.inbox.take(limits::JUDGE_MESSAGE_BYTES) {
                Ok(Some(body)) => body,
                Ok(None) => return Ok(None),
                Err(_) => return Err(self.lose("the teacher side sent a message that is too long".to_owned())),
            };
            match serde_json::from_slice(&body) {
                Ok(Message::Running(code)) => self.start_timing(Some(*code))?,
                Ok(Message::Finished) => self.start_timing(None)?,
                Ok(message) => return Ok(Some(message)),
                Err(error) => return Err(self.lose(format!("the teacher side sent a bad message: {error}"))),
            }
        }
    }

    fn start_timing(&mut self, code: Option<TeacherCode>) -> io::Result<()> {
        self.running = code;
        let side = self.side.as_ref().ok_or_else(|| io::Error::other("the teacher side has ended"))?;
        self.stopwatch = Stopwatch::start(side.pid(), self.time_limit())?;
        self.cpu_allowed_for = Duration::ZERO;
        self.crossings_allowed_for = 0;
        self.queueing_taken = Duration::ZERO;
        if self.limits_of_running_code().is_some() {
            self.limit_memory_for_values();
        }
        Ok(())
    }

    /// `None` unless teacher code is running that has something of the student's.
    fn limits_of_running_code(&self) -> Option<ValueLimits> {
        self.value_limits.filter(|_| self.running.as_ref().is_some_and(|code| code.after_student))
    }

    fn time_limit(&self) -> TimeLimit {
        let seconds = if self.running.is_some() { self.teacher_seconds } else { limits::JUDGE_SECONDS };
        let limit = limits::teacher_time(seconds);
        self.limits_of_running_code().map_or(limit, |limits| TimeLimit { wall: limits.wait, ..limit })
    }

    /// While it waits for the student side, its wall clock stands still.
    pub fn set_waiting(&mut self, is_waiting: bool) {
        self.is_waiting = is_waiting;
    }

    /// It has waited this long for the student side, without saying so at the time.
    pub fn leave_out_wait(&mut self, waited: Duration) {
        self.stopwatch.extend(TimeLimit { cpu: Duration::ZERO, wall: waited });
    }

    /// How long it has waited for a core since this was last asked.
    pub fn take_queueing(&mut self) -> Duration {
        let untaken = self.stopwatch.queued().saturating_sub(self.queueing_taken);
        self.queueing_taken += untaken;
        untaken
    }

    /// It has sent this many more messages to the student side, which take none of its own time.
    pub fn allow_for_crossings(&mut self, messages: u64) {
        let messages = messages.min(limits::FREE_CROSSINGS - self.crossings_allowed_for);
        self.crossings_allowed_for += messages;
        self.stopwatch.extend(limits::teachers_crossing_time(messages));
    }

    /// Kills the process if its time has run out.
    pub fn check_time(&mut self) -> Result<Option<TeacherOverrun>, ProcessError> {
        if self.is_waiting {
            self.stopwatch.skip_wait();
        }
        if self.limits_of_running_code().is_some() {
            // Its wall limit is for waiting alone. Work gets twice its CPU time on top, as the student's does.
            let worked = self.stopwatch.cpu_used().saturating_sub(self.cpu_allowed_for);
            self.stopwatch.extend(TimeLimit { cpu: Duration::ZERO, wall: 2 * worked });
            self.cpu_allowed_for += worked;
        }
        let Some(expiry) = self.stopwatch.check() else {
            return Ok(None);
        };
        let limit = self.time_limit();
        let how = match expiry {
            Expiry::Cpu => format!("did not finish in {}", limits::show_time(limit.cpu)),
            Expiry::Wall => format!("was still waiting after {}", limits::show_time(limit.wall)),
        };
        // The judge's own code waits for nothing, whatever the answer.
        self.has_answer &= expiry == Expiry::Cpu;
        self.end_running_code(Event::Timeout, &how).map(Some)
    }

    fn explain_death(&mut self) -> Result<Heard, ProcessError> {
        let state = match &mut self.watched {
            Some(watched) => watched.check()?,
            None => ProcessState::Ended,
        };
        let (event, how) = match state {
            ProcessState::Over(Overrun::Memory { .. }) => {
                let limit = limits::show_bytes(self.allowance.memory_bytes);
                (Event::OutOfMemory, format!("needed more than {limit} of memory"))
            }
            ProcessState::Over(Overrun::Threads { .. } | Overrun::Processes { .. }) => {
                (Event::TooManyThreads, format!("started more than {} threads", limits::THREADS))
            }
            ProcessState::Over(Overrun::DiskBytes { .. } | Overrun::DiskFiles { .. }) => {
                (Event::TooMuchDisk, "wrote too much to disk".to_owned())
            }
            ProcessState::Running | ProcessState::Ended => match self.reap_crash()? {
                Some(signal) => (Event::Signalled, format!("crashed with {signal}")),
                None => return Err(self.lose(self.last_words())),
            },
        };
        self.end_running_code(event, &how).map(Box::new).map(Heard::Overran)
    }

    /// Ends the process, and returns the signal that it had died of, if that was of its own making.
    fn reap_crash(&mut self) -> io::Result<Option<Signal>> {
        self.watched = None;
        let Some(side) = self.side.take() else { return Ok(None) };
        let number = side.kill()?.signal();
        Ok(CRASHES.into_iter().find(|crash| number == Some(*crash as i32)))
    }

    /// Kills the process, and says what it was running. `how` follows the name of that code.
    fn end_running_code(&mut self, event: Event, how: &str) -> Result<TeacherOverrun, ProcessError> {
        let code = match self.running.take() {
            Some(code) => code,
            None if self.has_answer => TeacherCode {
                origin: Origin::Sealmark,
                what: "checking the result".to_owned(),
                after_student: true,
                detail: Detail::default(),
            },
            None => return Err(self.lose(format!("the teacher side {how}"))),
        };
        debug!(what = ?code.what, ?event, "stopping the teacher side");
        self.kill()?;
        let message = format!("{} {how}", code.what);
        Ok(TeacherOverrun { code, event, message })
    }

    fn last_words(&self) -> String {
        let said = last_line(&self.log).map(|line| format!(": {line}")).unwrap_or_default();
        format!("the teacher side ended before its verdict{said}")
    }

    /// Gives up on this process. If its fork server turns out to have died, that is the real error.
    pub fn lose(&mut self, message: String) -> ProcessError {
        debug!(?message, "lost the teacher side");
        match self.kill() {
            Ok(()) => ProcessError::JudgeLost(message),
            Err(error) => error.into(),
        }
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.watched = None;
        match self.side.take() {
            Some(side) => side.kill().map(drop),
            None => Ok(()),
        }
    }
}
