//! Starts the stages, joins their pipes, and stops them all when one fails.
//!
//! This process keeps both ends of every pipe open, and closes a stage's ends only when that stage has succeeded.
//! So no stage can take a neighbour's death for the end of its input, and only the one that failed has a message.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::process::{Child, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvError, select_biased};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tracing::debug;

use crate::error::Error;
use crate::stage::{Invocation, Stage};

/// How long a stage gets after SIGTERM to remove its processes and scratch folders.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(10);
/// How often a stage is looked at during that time.
const CLEAN_UP_POLL: Duration = Duration::from_millis(5);
/// Ctrl-C reaches every stage, and one may end of it this long before this process has heard.
const SIGNAL_DELAY: Duration = Duration::from_millis(20);

/// The stages that are running. Dropping it ends them.
pub(crate) struct Pipeline {
    running: Vec<StageProcess>,
    /// SIGCHLD when a stage may have ended, and SIGINT or SIGTERM when the user wants to stop.
    signals: Receiver<i32>,
    /// Closing this ends the gradebook's input, and so lets it write its files.
    gradebook_input: Option<PipeWriter>,
}

struct StageProcess {
    stage: Stage,
    child: Child,
    /// This process's copies of the stage's stdin and stdout.
    pipe_ends: Vec<OwnedFd>,
}

struct EndedStage {
    process: StageProcess,
    status: ExitStatus,
}

impl Pipeline {
    pub fn new() -> Result<Self, Error> {
        sealmark_harness::raise_soft_limits();
        Ok(Self { running: Vec::new(), signals: listen_for_signals()?, gradebook_input: None })
    }

    /// Starts stages that each read the one before, and returns the output of the last.
    pub fn start_chain(&mut self, first: Invocation, rest: Vec<Invocation>) -> Result<PipeReader, Error> {
        let (mut output, writer) = io::pipe()?;
        self.start(first, None, Some(writer.into()))?;
        for next in rest {
            let (reader, writer) = io::pipe()?;
            self.start(next, Some(output.into()), Some(writer.into()))?;
            output = reader;
        }
        Ok(output)
    }

    /// Starts the gradebook, and returns its input. Its stdout is this process's, unless another is given.
    pub fn start_gradebook(&mut self, gradebook: Invocation, stdout: Option<OwnedFd>) -> Result<PipeWriter, Error> {
        let (reader, writer) = io::pipe()?;
        self.start(gradebook, Some(reader.into()), stdout)?;
        self.gradebook_input = Some(writer.try_clone()?);
        Ok(writer)
    }

    /// A stage inherits the stdin or stdout that it is not given.
    fn start(&mut self, invocation: Invocation, stdin: Option<OwnedFd>, stdout: Option<OwnedFd>) -> Result<(), Error> {
        let Invocation { stage, args } = invocation;
        let mut command = stage.command()?;
        command.args(&args);
        sealmark_confine::die_with_parent(&mut command, Signal::SIGTERM);
        let mut pipe_ends = Vec::new();
        if let Some(stdin) = stdin {
            command.stdin(stdin.try_clone()?);
            pipe_ends.push(stdin);
        }
        if let Some(stdout) = stdout {
            command.stdout(stdout.try_clone()?);
            pipe_ends.push(stdout);
        }
        let child = command.spawn().map_err(|source| Error::Start { stage, source })?;
        debug!(%stage, pid = child.id(), ?args, "started a stage");
        self.running.push(StageProcess { stage, child, pipe_ends });
        Ok(())
    }

    /// Runs `transfer`, which reads from or writes to the stages, and waits for it and for every stage but the gradebook.
    ///
    /// It runs on a thread of its own, so that a stage's death or Ctrl-C is noticed while it is blocked on a pipe.
    pub fn supervise<T: Send + 'static>(
        &mut self,
        transfer: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, outcome) = crossbeam_channel::bounded(1);
        thread::Builder::new().spawn(move || {
            // Nobody is listening if a stage has failed meanwhile.
            let _ = sender.send(transfer());
        })?;
        let outcome = loop {
            self.check_stages()?;
            select_biased! {
                recv(self.signals) -> signal => stop_if_interrupted(signal)?,
                recv(outcome) -> outcome => break outcome.map_err(io::Error::other)?,
            }
        };

        // A stage that has failed is the better explanation, so it is looked for before the transfer's own error.
        self.check_stages()?;
        let value = outcome?;
        while self.running.iter().any(|process| process.stage != Stage::Gradebook) {
            stop_if_interrupted(self.signals.recv())?;
            self.check_stages()?;
        }
        Ok(value)
    }

    /// Ends the gradebook's input, if there is one, and waits for it. True if it withheld a grade for some fault.
    ///
    /// Once the gradebook is replacing the reports, it does not stop. The run then finishes too, so that the record
    /// and the reports are never those of two runs.
    pub fn finish(&mut self) -> Result<bool, Error> {
        self.gradebook_input = None;
        let mut interruption = None;
        while !self.running.is_empty() {
            match self.take_ended()? {
                None => {
                    if let Err(error) = stop_if_interrupted(self.signals.recv()) {
                        self.ask_all_to_end();
                        interruption = Some(error);
                    }
                }
                Some(ended) if ended.status.success() => {}
                Some(ended) if ended.status.code() == Some(1) => return Ok(true),
                Some(ended) => return Err(interruption.unwrap_or_else(|| self.stop_after_failure(ended))),
            }
        }
        Ok(false)
    }

    /// Closes the pipes of each stage that has succeeded. The gradebook cannot have, while its input is still open.
    fn check_stages(&mut self) -> Result<(), Error> {
        while let Some(ended) = self.take_ended()? {
            if !ended.status.success() || ended.process.stage == Stage::Gradebook {
                return Err(self.stop_after_failure(ended));
            }
        }
        Ok(())
    }

    /// Takes one stage that has ended off the list, without waiting.
    fn take_ended(&mut self) -> io::Result<Option<EndedStage>> {
        for index in 0..self.running.len() {
            if let Some(status) = self.running[index].child.try_wait()? {
                let process = self.running.remove(index);
                debug!(stage = %process.stage, %status, "a stage ended");
                return Ok(Some(EndedStage { process, status }));
            }
        }
        Ok(None)
    }

    /// Stops the other stages while the failed one's pipes are still open, and returns what happened.
    fn stop_after_failure(&mut self, failed: EndedStage) -> Error {
        let EndedStage { process, status } = failed;
        let interruption = self.late_interruption();
        self.stop_all();
        drop(process.pipe_ends);
        if process.stage == Stage::Harness {
            sealmark_harness::remove_scratch_of(process.child.id());
        }
        if let Some(signal) = interruption {
            return Error::Interrupted { signal };
        }
        match status.code() {
            Some(1 | 2) => Error::Refused,
            _ => Error::Died { stage: process.stage, status },
        }
    }

    /// The signal by which the user asked to stop, if one has come or is just about to.
    fn late_interruption(&self) -> Option<i32> {
        while let Ok(signal) = self.signals.recv_timeout(SIGNAL_DELAY) {
            if signal != SIGCHLD {
                return Some(signal);
            }
        }
        None
    }

    fn ask_all_to_end(&self) {
        for process in &self.running {
            debug!(stage = %process.stage, "stopping a stage");
            // It has not been waited for, so the id is still its own.
            let _ = kill(Pid::from_raw(process.child.id().cast_signed()), Signal::SIGTERM);
        }
    }

    /// Asks every stage to end, and kills those that do not.
    fn stop_all(&mut self) {
        self.ask_all_to_end();
        let deadline = Instant::now() + TIME_TO_CLEAN_UP;
        for StageProcess { child, .. } in &mut self.running {
            while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
                thread::sleep(CLEAN_UP_POLL);
            }
            if child.kill().is_ok() {
                let _ = child.wait();
            }
        }
        self.running.clear();
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.stop_all();
    }
}

fn listen_for_signals() -> io::Result<Receiver<i32>> {
    let (sender, receiver) = crossbeam_channel::unbounded();
    let mut signals = Signals::new([SIGCHLD, SIGINT, SIGTERM])?;
    thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            if sender.send(signal).is_err() {
                break;
            }
        }
    })?;
    Ok(receiver)
}

fn stop_if_interrupted(received: Result<i32, RecvError>) -> Result<(), Error> {
    match received.map_err(io::Error::other)? {
        SIGCHLD => Ok(()),
        signal => Err(Error::Interrupted { signal }),
    }
}
