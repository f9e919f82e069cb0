//! Starts sides of one kind for one worker: forked from a warm server, or each in a new interpreter.

use std::cell::{Cell, RefCell};
use std::io;
use std::os::fd::BorrowedFd;
use std::process::ExitStatus;
use std::rc::Rc;

use nix::sys::signal::Signal;
use sealmark_confine::{Policy, Processes};
use tracing::debug;

use super::python::{Boot, PythonProcess};
use crate::context::RunContext;
use crate::context::shutdown::ProcessGroup;
use crate::workdir;

/// After this many deaths in a row, the whole run goes on without fork servers.
const MAX_DEATHS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Student,
    /// A teacher side for one unit's teacher code.
    Teacher,
    /// A teacher side that is started so seldom that a server would gain it nothing.
    ColdTeacher,
}

/// It has one side at a time, and starts its interpreter again whenever that is gone.
pub struct ForkServer<'a> {
    context: &'a RunContext,
    role: Role,
    policy: Policy,
    preload: Vec<String>,
    /// The server between two sides, or a cold interpreter that has not been given its unit yet.
    waiting: RefCell<Option<PythonProcess>>,
    deaths: Cell<u32>,
}

/// A running side. Dropping it kills it, and its server too; [`Side::kill`] keeps the server.
pub struct Side<'a> {
    group: ProcessGroup,
    python: PythonProcess,
    server: Rc<ForkServer<'a>>,
}

impl<'a> ForkServer<'a> {
    pub fn new(context: &'a RunContext, role: Role, policy: Policy, preload: Vec<String>) -> Rc<Self> {
        Rc::new(Self { context, role, policy, preload, waiting: RefCell::new(None), deaths: Cell::new(0) })
    }

    /// Has an interpreter waiting. One that has to be started empties its working folder, so stage files after this.
    pub fn make_ready(&self) -> io::Result<()> {
        while self.waiting.borrow().is_none() {
            // A fork server's child can start no process.
            let can_fork = self.role != Role::ColdTeacher && self.policy.processes == Processes::Single;
            let warm = can_fork && !self.context.is_cold();
            match self.start_python(warm) {
                Ok(python) => *self.waiting.borrow_mut() = Some(python),
                Err(error) if warm => self.count_death(&format!("the fork server cannot start ({error})")),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Has an interpreter waiting, and leaves its working folder as it is.
    pub fn make_ready_in_place(&self) -> io::Result<()> {
        if self.waiting.borrow().is_none() {
            *self.waiting.borrow_mut() = Some(self.boot(false)?);
        }
        Ok(())
    }

    fn start_python(&self, warm: bool) -> io::Result<PythonProcess> {
        // A child can read its server's memory, so a server must find no submission in its folder.
        if let Some(folder) = &self.policy.folder {
            workdir::empty(folder)?;
        }
        self.boot(warm)
    }

    fn boot(&self, warm: bool) -> io::Result<PythonProcess> {
        let side = if self.role == Role::Student { "student" } else { "teacher" };
        PythonProcess::start(self.context, &Boot { side, policy: &self.policy, preload: &self.preload, warm })
    }

    /// Starts a side with these as its descriptors 1 to 4: stdout, stderr, what it reads and what it writes.
    pub fn spawn(self: &Rc<Self>, descriptors: [BorrowedFd<'_>; 4]) -> io::Result<Side<'a>> {
        let mut python = self.waiting.take().ok_or_else(|| io::Error::other("no interpreter is waiting"))?;
        self.context.sandbox.share_staged_files(&self.policy)?;
        let group = python.make_side(descriptors).map_err(|error| self.lost(&python, error))?;
        debug!(pid = group.pid(), role = ?self.role, "started a side");
        Ok(Side { group, python, server: Rc::clone(self) })
    }

    /// What to report when `python` no longer answers.
    fn lost(&self, python: &PythonProcess, error: io::Error) -> io::Error {
        if !python.is_fork_server() {
            return error;
        }
        self.count_death("the fork server died twice in a row");
        io::Error::other("the fork server died")
    }

    fn count_death(&self, why: &str) {
        self.deaths.set(self.deaths.get() + 1);
        debug!(role = ?self.role, deaths = self.deaths.get(), "lost a fork server");
        if self.deaths.get() >= MAX_DEATHS {
            self.context.go_cold(why);
        }
    }
}

impl Side<'_> {
    pub fn pid(&self) -> i32 {
        self.group.pid()
    }

    pub fn signal(&self, signal: Signal) {
        self.group.signal(signal);
    }

    /// Kills the side and waits for it. An error means that its server died, so that its end says nothing about it.
    pub fn kill(self) -> io::Result<ExitStatus> {
        let Self { group, mut python, server } = self;
        let pid = group.pid();
        drop(group);
        let status = python.reap_side().map_err(|error| server.lost(&python, error))?;
        debug!(pid, %status, "ended a side");
        if python.is_fork_server() {
            *server.waiting.borrow_mut() = Some(python);
            server.deaths.set(0);
        }
        Ok(status)
    }
}
