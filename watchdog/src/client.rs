//! Drives a `sealmark-watchdog` process.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender};
use sealmark_formats::{log, portable};

use crate::meter::Watch;
use crate::overrun::Overrun;
use crate::protocol::{Report, Request, line};

/// Why a process cannot be watched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot start {path}: {source}")]
    Start { path: PathBuf, source: io::Error },
    #[error("cannot describe the limits to the watchdog: {0}")]
    Request(#[from] serde_json::Error),
    #[error("the watchdog has ended")]
    Ended,
}

/// Stands for one watch, until it is released.
#[derive(Debug)]
#[must_use = "a watch must be released before its process is reaped"]
pub struct Ticket(u64);

/// A running watchdog, which threads may share. Dropping it ends whatever is still watched.
pub struct Client {
    requests: Mutex<Option<io::PipeWriter>>,
    answers: Mutex<Receiver<Option<Overrun>>>,
    tickets: AtomicU64,
    closing: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl Client {
    /// Starts the watchdog. If it ends before the client is dropped, another thread calls `on_death` with the reason.
    pub fn start(watchdog_exe: &Path, on_death: impl FnOnce(String) + Send + 'static) -> Result<Self, Error> {
        let failed = |source| Error::Start { path: watchdog_exe.to_owned(), source };
        let (input, requests) = io::pipe().map_err(failed)?;
        let mut command = Command::new(watchdog_exe);
        portable::pass_on(command.env_clear());
        let child = command
            .envs(env::var_os(log::VARIABLE).map(|level| (log::VARIABLE, level)))
            // In a group of its own it outlives Ctrl-C, and is there to end what it watches.
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::piped())
            .spawn()
            .map_err(failed)?;

        let (sender, answers) = crossbeam_channel::unbounded();
        let closing = Arc::new(AtomicBool::new(false));
        let death_is_expected = Arc::clone(&closing);
        let listener = thread::Builder::new().name("watchdog".into()).spawn(move || {
            let reason = listen(child, sender);
            if !death_is_expected.load(Ordering::SeqCst) {
                on_death(reason);
            }
        });
        Ok(Self {
            requests: Mutex::new(Some(requests)),
            answers: Mutex::new(answers),
            tickets: AtomicU64::new(0),
            closing,
            listener: Some(listener.map_err(failed)?),
        })
    }

    /// Has a process watched from the next tick on, without waiting for a reply.
    pub fn watch(&self, limits: Watch) -> Result<Ticket, Error> {
        let ticket = self.tickets.fetch_add(1, Ordering::Relaxed);
        self.send(&Request::Watch { ticket, limits })?;
        Ok(Ticket(ticket))
    }

    /// Asks whether the watchdog ended the process, and why. The answer takes up to a tick.
    pub fn overrun(&self, ticket: &Ticket) -> Result<Option<Overrun>, Error> {
        // Held from question to answer, so that no thread takes another's.
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        self.send(&Request::Ask { ticket: ticket.0 })?;
        answers.recv().map_err(|_| Error::Ended)
    }

    /// Ends a watch, without waiting for a reply. Call it before the process is reaped and its pid can be reused.
    pub fn release(&self, ticket: Ticket) {
        // A watchdog that has ended has nothing to release, and `on_death` tells of it.
        let _ = self.send(&Request::Release { ticket: ticket.0 });
    }

    fn send(&self, request: &Request) -> Result<(), Error> {
        let line = line(request)?;
        let mut requests = self.requests.lock().unwrap_or_else(PoisonError::into_inner);
        let pipe = requests.as_mut().ok_or(Error::Ended)?;
        pipe.write_all(&line).map_err(|_| Error::Ended)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::SeqCst);
        self.requests.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        // `on_death` may itself drop the client.
        if let Some(listener) = self.listener.take()
            && listener.thread().id() != thread::current().id()
        {
            let _ = listener.join();
        }
    }
}

/// Passes on answers until the watchdog ends, and says how it did.
fn listen(mut child: Child, answers: Sender<Option<Overrun>>) -> String {
    if let Some(reports) = child.stdout.take() {
        for line in BufReader::new(reports).lines().map_while(Result::ok) {
            if let Ok(Report::Answer { overrun, .. }) = serde_json::from_str(&line) {
                let _ = answers.send(overrun);
            }
        }
    }
    let how = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
    format!("sealmark-watchdog ended in mid-run ({how})")
}
