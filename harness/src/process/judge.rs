//! The teacher side, which runs the Python judge and the teacher's own code.
//!
//! It is timed and limited from outside, like the student side. It says when teacher code starts and returns, so that
//! the host knows whose time is running, and kills it if that runs out.

pub mod messages;

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags};
use sealmark_formats::blame::Event;
use sealmark_watchdog::{Allowance, Disk, Expiry, ProcessState, Stopwatch, TimeLimit, WatchedProcess};
use serde::Serialize;
use tracing::debug;

use self::messages::{Message, TeacherCode};
use super::ProcessError;
use super::fork_server::{ForkServer, Side};
use super::inbox::{self, Inbox};
use super::python::{last_line, send_with_descriptors};
use crate::context::{RunContext, limits};

/// Only a stopped process takes this long to read a request.
const SEND_TIMEOUT: Duration = Duration::from_secs(180);

/// What a wait for the teacher side led to.
pub enum Heard {
    Message(Message),
    /// Teacher code passed a limit, and the process has been killed.
    Overran(TeacherOverrun),
    /// Nothing yet.
    Silence,
}

pub struct TeacherOverrun {
    pub code: TeacherCode,
    pub event: Event,
    pub message: String,
}

pub struct JudgeProcess<'a> {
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
    /// The teacher code that is running, if it is not the judge's own.
    running: Option<TeacherCode>,
    /// Times whichever of the two is running.
    stopwatch: Stopwatch,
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
        let watched = context.sandbox.watch(side.pid(), allowance)?;
        let stopwatch = Stopwatch::start(side.pid(), limits::teacher_time(limits::JUDGE_SECONDS))?;
        Ok(Self {
            watched: Some(watched),
            side: Some(side),
            requests,
            messages,
            inbox: Inbox::default(),
            log,
            teacher_seconds: 0.0,
            running: None,
            stopwatch,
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
        if self.write(request, descriptors).and_then(|()| self.start_timing(None)).is_err() {
            // The request never arrived, so no teacher code is to blame.
            let message = self.last_words();
            self.kill()?;
            return Err(ProcessError::NotStarted(message));
        }
        Ok(())
    }

    /// Answers a message that waits for the host. That wait is not the teacher side's time.
    pub fn answer(&mut self, answer: &impl Serialize) -> Result<(), ProcessError> {
        self.stopwatch.skip_wait();
        match self.write(answer, &[]) {
            Ok(()) => Ok(()),
            Err(_) => Err(self.lose(self.last_words())),
        }
    }

    fn write(&self, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let bytes = inbox::with_length(&serde_json::to_vec(message)?)?;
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
                Ok(Message::Running(code)) => self.start_timing(Some(code))?,
                Ok(Message::Finished) => self.start_timing(None)?,
                Ok(message) => return Ok(Some(message)),
                Err(error) => return Err(self.lose(format!("the teacher side sent a bad message: {error}"))),
            }
        }
    }

    fn start_timing(&mut self, code: Option<TeacherCode>) -> io::Result<()> {
        let side = self.side.as_ref().ok_or_else(|| io::Error::other("the teacher side has ended"))?;
        let seconds = if code.is_some() { self.teacher_seconds } else { limits::JUDGE_SECONDS };
        self.stopwatch = Stopwatch::start(side.pid(), limits::teacher_time(seconds))?;
        self.running = code;
        Ok(())
    }

    /// While it waits for the student side, its wall clock stands still.
    pub fn set_waiting(&mut self, is_waiting: bool) {
        self.is_waiting = is_waiting;
    }

    /// It has waited this long for the student side, without saying so at the time.
    pub fn leave_out_wait(&mut self, waited: Duration) {
        self.stopwatch.extend(TimeLimit { cpu: Duration::ZERO, wall: waited });
    }

    /// Kills the process if its time has run out.
    pub fn check_time(&mut self) -> Result<Option<TeacherOverrun>, ProcessError> {
        if self.is_waiting {
            self.stopwatch.skip_wait();
        }
        let Some(expiry) = self.stopwatch.check() else {
            return Ok(None);
        };
        let Some(code) = self.running.take() else {
            return Err(self.lose(format!("the teacher side did not answer in {} s", limits::JUDGE_SECONDS)));
        };
        debug!(what = ?code.what, ?expiry, "stopping the teacher side");
        self.kill()?;
        let limit = limits::teacher_time(self.teacher_seconds);
        let message = match expiry {
            Expiry::Cpu => format!("{} did not finish in {}", code.what, limits::show_time(limit.cpu)),
            Expiry::Wall => format!("{} was still waiting after {}", code.what, limits::show_time(limit.wall)),
        };
        Ok(Some(TeacherOverrun { code, event: Event::Timeout, message }))
    }

    fn explain_death(&mut self) -> Result<Heard, ProcessError> {
        let state = match &mut self.watched {
            Some(watched) => watched.check()?,
            None => ProcessState::Ended,
        };
        let message = match state {
            ProcessState::Over(_) => "the teacher side passed its limit of memory, disk or threads".to_owned(),
            ProcessState::Running | ProcessState::Ended => self.last_words(),
        };
        Err(self.lose(message))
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
