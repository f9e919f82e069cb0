//! Runs a student side as a whole program: gives it its input, and follows it until it ends or asks for more.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::Duration;

use sealmark_formats::blame::Event;
use sealmark_watchdog::{Expiry, InputWait, ProcessState, Stopwatch, TimeLimit, Waiting};

use super::{Budget, Child, Observation, Output, Stop, StudentProcess};
use crate::context::limits;
use crate::process::program::Exit;

/// All that a pipe holds.
const PIECE_BYTES: u64 = 1 << 16;
/// What no pipe announces is looked for after a pause, which starts at the first of these and doubles up to the second.
const SHORTEST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// Where the kernel does not say what a program waits for, it is taken to want input once it has been idle this long.
const USUAL_PATIENCE: Duration = Duration::from_millis(500);

/// Why a program is no longer at work.
pub enum Halt {
    WaitsForInput,
    Exited(i32),
    /// A Python program has ended, and this is the student side's word on how. Its process is still there.
    Answered(Vec<u8>),
    Stopped(Stop),
}

pub struct ProgramRun<'s, 'a> {
    student: &'s mut StudentProcess<'a>,
    budget: Budget<'static>,
    stopwatch: Stopwatch,
    pause: Duration,
    patience: Duration,
    /// It may be waiting for the host, so its time on the wall clock cannot run out just now.
    may_be_waiting: bool,
}

impl<'s, 'a> ProgramRun<'s, 'a> {
    /// A built program is running already. A Python side is to get [`Self::request`] next.
    pub fn new(student: &'s mut StudentProcess<'a>, cpu_seconds: f64) -> io::Result<Self> {
        let budget = Budget::seconds(cpu_seconds);
        let stopwatch = student.start_stopwatch(budget)?;
        Ok(Self { student, budget, stopwatch, pause: SHORTEST_PAUSE, patience: USUAL_PATIENCE, may_be_waiting: false })
    }

    /// For a program that may sleep: no pause that its time limit allows is taken for a wait for input.
    pub fn expect_pauses(&mut self) {
        self.patience = limits::student_time(self.budget.cpu_seconds).wall;
    }

    /// Sends a Python side its last request. It answers once it has made the pipe for requests its stdin.
    pub fn request(&mut self, request: &[u8]) -> io::Result<Observation> {
        self.student.pipes.carry_input()?;
        self.student.send(request)?;
        self.student.receive(&mut self.stopwatch, self.budget)
    }

    /// Streams all of `input` to the program, and waits for its end.
    pub fn finish_with(&mut self, mut input: impl Read) -> io::Result<Halt> {
        loop {
            while self.student.pipes.takes_input() && !self.student.pipes.is_sending() {
                let mut piece = Vec::new();
                match input.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? {
                    0 => self.student.pipes.end_input()?,
                    _ => self.student.pipes.feed(piece)?,
                }
            }
            if let Some(halt) = self.advance(self.student.pipes.has_closed_stderr())? {
                return Ok(halt);
            }
        }
    }

    /// Waits until the program has read all that it was given and wants more, or has ended.
    pub fn until_it_asks(&mut self) -> io::Result<Halt> {
        let (halt, idle_time) = self.wait_for_halt()?;
        self.stopwatch.extend(TimeLimit { cpu: Duration::ZERO, wall: idle_time });
        Ok(halt)
    }

    /// Also returns how long the host took to see that the program was waiting.
    fn wait_for_halt(&mut self) -> io::Result<(Halt, Duration)> {
        if !self.student.pipes.takes_input() {
            return Ok((self.finish_with(io::empty())?, Duration::ZERO));
        }
        let input = self.student.pipes.input_metadata()?;
        let mut wait = InputWait::new(self.student.pid()?, self.student.limits.processes > 0, &input, self.patience);
        self.pause = SHORTEST_PAUSE;
        loop {
            if let Some(halt) = self.advance(true)? {
                return Ok((halt, Duration::ZERO));
            }
            let has_read_all = self.student.pipes.takes_input() && !self.student.pipes.has_unread_input()?;
            let waiting = if has_read_all { wait.look() } else { Waiting::No };
            self.may_be_waiting = waiting == Waiting::Perhaps;
            if waiting == Waiting::Yes {
                return Ok((self.after_all_output(Halt::WaitsForInput)?, wait.idle_time()));
            }
        }
    }

    pub fn type_line(&mut self, line: &str) -> io::Result<()> {
        self.student.pipes.feed(format!("{line}\n").into_bytes())
    }

    /// Ends the input of a program that has been typed to, and waits for its end.
    pub fn finish(&mut self) -> io::Result<Halt> {
        loop {
            self.student.pipes.end_input()?;
            match self.wait_for_halt()? {
                (Halt::WaitsForInput, _) => {}
                (halt, _) => return Ok(halt),
            }
        }
    }

    pub fn take_output(&mut self) -> Output {
        self.student.take_output()
    }

    /// Moves what is ready through the pipes. With `is_impatient`, it returns soon even if nothing is.
    fn advance(&mut self, is_impatient: bool) -> io::Result<Option<Halt>> {
        if let Some(halt) = self.find_halt()? {
            return Ok(Some(halt));
        }
        let mut longest = self.stopwatch.next_check();
        if is_impatient {
            longest = longest.min(self.pause);
            // A poll cannot wait for less than a millisecond.
            if self.pause < Duration::from_millis(1) {
                thread::sleep(self.pause);
            }
            self.pause = LONGEST_PAUSE.min(2 * self.pause);
        }
        self.student.pipes.pump(longest)?;
        let expiry = self.stopwatch.check().filter(|&expiry| !(expiry == Expiry::Wall && self.may_be_waiting));
        let timeout = expiry.map(|expiry| Stop::timeout(expiry, self.budget));
        self.student.output_overrun().or(timeout).map(|reason| self.stop(reason)).transpose()
    }

    fn find_halt(&mut self) -> io::Result<Option<Halt>> {
        if let Some(Child::Program(program)) = &self.student.child {
            return program.exit()?.map(|exit| self.after_exit(exit)).transpose();
        }
        match self.student.pipes.inbox.take(1 + self.student.limits.answer_bytes) {
            Ok(Some(answer)) => self.after_all_output(Halt::Answered(answer)).map(Some),
            Ok(None) if self.student.pipes.hung_up => {
                let stop = self.student.explain_hang_up()?;
                let code = self.student.spent.exit_code.filter(|_| stop.event == Event::ProcessExited);
                Ok(Some(code.map_or(Halt::Stopped(stop), Halt::Exited)))
            }
            Ok(None) => Ok(None),
            Err(_) => self.stop(Stop::garbled("it announced an answer of an impossible size")).map(Some),
        }
    }

    /// A built program has ended, perhaps by the watchdog's doing, and perhaps past a limit that no sample caught.
    fn after_exit(&mut self, exit: Exit) -> io::Result<Halt> {
        let student = &mut *self.student;
        let memory_limit = student.memory_limit();
        // Asking the watchdog takes longer than most programs run, and it ends a program only with SIGKILL.
        let state = if exit == Exit::BySigkill { student.state()? } else { ProcessState::Ended };
        let watch = student.watched.take().map(|watched| watched.limits().clone());
        let (Some(watch), Some(Child::Program(mut program))) = (watch, student.child.take()) else {
            return Err(io::Error::other("the program was not watched"));
        };
        let reaped = program.kill()?;
        student.count_whole_run(&reaped);
        student.spent.signal = reaped.status.signal();
        student.spent.peak_bytes = student.spent.peak_bytes.max(reaped.peak_bytes.saturating_sub(watch.idle.held));

        let overrun = match state {
            ProcessState::Over(overrun) => Some(overrun),
            ProcessState::Running | ProcessState::Ended => watch.overrun_at_end(reaped.peak_bytes),
        };
        let halt = match (overrun, reaped.status.signal()) {
            (Some(overrun), _) => Halt::Stopped(Stop::overrun(overrun, &memory_limit)),
            (None, Some(_)) => Halt::Stopped(Stop::death(reaped.status)),
            (None, None) => Halt::Exited(reaped.status.code().unwrap_or_default()),
        };
        student.spent.killed_from_outside = exit == Exit::BySigkill && overrun.is_none();
        let halt = self.after_all_output(halt)?;
        match program.launch_failure(self.student.unclaimed_stderr()) {
            Some(why) => Err(io::Error::other(why)),
            None => Ok(halt),
        }
    }

    /// Reads all that was printed before the halt.
    fn after_all_output(&mut self, halt: Halt) -> io::Result<Halt> {
        while self.student.pipes.pump_output()? {
            if let Some(reason) = self.student.output_overrun() {
                return self.stop(reason);
            }
        }
        Ok(halt)
    }

    fn stop(&mut self, reason: Stop) -> io::Result<Halt> {
        self.student.stop(reason).map(Halt::Stopped)
    }
}
