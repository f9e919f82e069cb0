//! One worker's teacher sides. The judge's own code runs in one resident process. Teacher code may change anything
//! around it, so each unit that runs any gets a fresh one.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use sealmark_confine::Policy;
use sealmark_formats::plan::Item;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::item::LoadedItem;
use super::requests::{Envelope, Subject};
use super::script;
use crate::context::RunContext;
use crate::context::limits::ValueLimits;
use crate::process::ProcessError;
use crate::process::fork_server::{ForkServer, Role};
use crate::process::judge::messages::Message;
use crate::process::judge::{Heard, JudgeProcess};
use crate::process::pool::Pool;
use crate::workdir;

const JUDGE_ENTRY: &str = "_sealmark.judge.server";
const SUITE_ENTRY: &str = "_sealmark.suite.teacher_side.server";
const OTHER_GRADER_ENTRY: &str = "_sealmark.suite.teacher_side.other_graders.server";
/// Tells a fork server which test files to compile.
const SUITES_VARIABLE: &str = "SEALMARK_SUITES";

/// What that variable holds.
#[derive(Serialize)]
struct Preloaded<'a> {
    bundle: &'a Path,
    folder: &'a Path,
    items: &'a [serde_json::Value],
}

/// Which teacher side a request goes to.
#[derive(Clone, Copy)]
pub enum JudgeKind<'i> {
    /// It runs no teacher code, other than a pattern.
    Resident,
    /// A fresh one that has imported no library, so that it can report one that does not import.
    Bare,
    /// A fresh one for this item's modules and checkers.
    ForCalls(&'i Item),
    /// A fresh one for this item's test files.
    ForSuite(&'i Item),
    /// A fresh one for this item's `grader_tests`.
    ForOtherGrader(&'i Item),
}

pub struct Judges<'a> {
    pub context: &'a RunContext,
    unit_folder: PathBuf,
    /// The teacher sides' own folder.
    private_folder: PathBuf,
    /// Before the servers, to be dropped first.
    resident: Option<JudgeProcess<'a>>,
    cold_server: Rc<ForkServer<'a>>,
    servers: Pool<Rc<ForkServer<'a>>>,
}

impl<'a> Judges<'a> {
    pub fn new(context: &'a RunContext, unit_folder: PathBuf, private_folder: PathBuf) -> Self {
        let policy = policy(context, &private_folder, &unit_folder);
        let cold_server = ForkServer::new(context, Role::ColdTeacher, policy, vec![JUDGE_ENTRY.to_owned()]);
        Self { context, unit_folder, private_folder, resident: None, cold_server, servers: Pool::new() }
    }

    /// Starts the interpreter that this item is going to ask first.
    pub fn warm_up(&mut self, item: Option<&Item>) -> io::Result<()> {
        match item.filter(|item| !item.suite.is_empty()) {
            Some(item) => self.server(SUITE_ENTRY, item).make_ready(),
            None => self.cold_server.make_ready(),
        }
    }

    /// Starts nothing until the first request.
    pub fn session<'s>(&'s mut self, kind: JudgeKind<'s>) -> JudgeSession<'s, 'a> {
        JudgeSession { judges: self, kind, process: None, is_busy: false, value_limits: None }
    }

    fn take(&mut self, kind: JudgeKind<'_>) -> io::Result<JudgeProcess<'a>> {
        let server = match kind {
            JudgeKind::Resident => {
                return self
                    .resident
                    .take()
                    .map_or_else(|| JudgeProcess::spawn(self.context, &self.cold_server, None), Ok);
            }
            JudgeKind::Bare => Rc::clone(&self.cold_server),
            JudgeKind::ForCalls(item) => self.server(JUDGE_ENTRY, item),
            JudgeKind::ForSuite(item) => self.server(SUITE_ENTRY, item),
            JudgeKind::ForOtherGrader(item) => self.server(OTHER_GRADER_ENTRY, item),
        };
        JudgeProcess::spawn(self.context, &server, Some(&self.private_folder))
    }

    fn server(&mut self, entry: &str, item: &Item) -> Rc<ForkServer<'a>> {
        // A checker's parameters are read with `inspect`, which takes longer to import than most units take to run.
        let mut modules = vec![entry.to_owned(), "inspect".to_owned()];
        modules.extend(item.allowed_imports.iter().cloned());
        self.servers.get(&modules, || {
            let mut policy = policy(self.context, &self.private_folder, &self.unit_folder);
            if entry == SUITE_ENTRY && !self.context.is_cold() {
                let preloaded = Preloaded {
                    bundle: &self.context.policies.bundle,
                    folder: &self.unit_folder,
                    items: &self.context.suites,
                };
                policy.env.insert(SUITES_VARIABLE.to_owned(), serde_json::to_string(&preloaded).unwrap_or_default());
            }
            ForkServer::new(self.context, Role::Teacher, policy, modules.clone())
        })
    }
}

fn policy(context: &RunContext, private_folder: &Path, unit_folder: &Path) -> Policy {
    let mut policy = context.policies.teacher(private_folder);
    // It reads the files that the student's code left, and a teacher's setup may put some there.
    policy.write.push(unit_folder.to_owned());
    policy
}

/// The requests about one subject.
pub struct JudgeSession<'s, 'a> {
    judges: &'s mut Judges<'a>,
    kind: JudgeKind<'s>,
    process: Option<JudgeProcess<'a>>,
    /// A request has not had its reply.
    is_busy: bool,
    /// Set if the subject is a unit.
    pub value_limits: Option<ValueLimits>,
}

impl<'s, 'a> JudgeSession<'s, 'a> {
    /// The subject of requests about an item as a whole.
    pub fn subject<'i>(&self, item: &'i LoadedItem) -> Subject<'i> {
        Subject {
            bundle: self.judges.context.policies.bundle.clone(),
            folder: self.judges.unit_folder.clone(),
            item: &item.settings,
            purpose: item.purpose,
            unit: None,
            sources: BTreeMap::new(),
            syntax_errors: &[],
        }
    }

    pub fn unit_folder(&self) -> &Path {
        &self.judges.unit_folder
    }

    pub fn bundle(&self) -> &Path {
        &self.judges.context.policies.bundle
    }

    /// Asks about an item as a whole. The inner error says how teacher code passed a limit.
    pub fn ask_about<T: DeserializeOwned>(
        &mut self,
        item: &LoadedItem,
        request: &impl Serialize,
        teacher_seconds: f64,
    ) -> Result<Result<T, String>, ProcessError> {
        let subject = (!self.is_open()).then(|| self.subject(item));
        self.send(subject, request, &[], teacher_seconds)?;
        loop {
            match self.listen(Duration::MAX)? {
                Heard::Message(Message::Reply(reply)) => return self.parse(&reply).map(Ok),
                Heard::Message(_) => return Err(self.lose("a message that is not due".to_owned())),
                Heard::Overran(overrun) => return Ok(Err(overrun.message)),
                Heard::Silence => {}
            }
        }
    }

    /// Whether the next request goes to a process that knows the subject.
    pub fn is_open(&self) -> bool {
        self.process.as_ref().is_some_and(|process| !process.has_ended())
    }

    /// Sends later requests to another kind of teacher side.
    pub fn switch_to(&mut self, kind: JudgeKind<'s>) -> io::Result<()> {
        self.close()?;
        self.kind = kind;
        Ok(())
    }

    /// `subject` is needed unless the session is open. Each piece of teacher code may take `teacher_seconds`.
    pub fn send<R: Serialize>(
        &mut self,
        subject: Option<Subject<'_>>,
        request: &R,
        descriptors: &[BorrowedFd<'_>],
        teacher_seconds: f64,
    ) -> Result<(), ProcessError> {
        if !self.is_open() {
            self.close()?;
            self.process = Some(self.judges.take(self.kind)?);
        }
        self.is_busy = true;
        self.process()?.value_limits = self.value_limits;
        self.process()?.request(&Envelope { subject, request }, descriptors, teacher_seconds)
    }

    pub fn process(&mut self) -> Result<&mut JudgeProcess<'a>, ProcessError> {
        self.process.as_mut().ok_or_else(|| ProcessError::JudgeLost("the teacher side has ended".to_owned()))
    }

    /// Waits for at most `longest`, and kills the process if its time has run out.
    pub fn listen(&mut self, longest: Duration) -> Result<Heard, ProcessError> {
        let process = self.process()?;
        let heard = process.listen(longest)?;
        if matches!(&heard, Heard::Message(message) if message.ends_request()) {
            self.is_busy = false;
            return Ok(heard);
        }
        if process.has_ended() {
            return Ok(heard);
        }
        Ok(process.check_time()?.map(Box::new).map_or(heard, Heard::Overran))
    }

    /// Runs a checker script for the teacher side, and tells it the outcome.
    pub fn run_script(&mut self, path: &str, input: &str) -> Result<(), ProcessError> {
        let outcome = script::run(self.judges.context, &self.judges.unit_folder, path, input)?;
        self.process()?.answer(&outcome)
    }

    pub fn parse<T: DeserializeOwned>(&mut self, reply: &RawValue) -> Result<T, ProcessError> {
        serde_json::from_str(reply.get()).map_err(|error| self.lose(format!("a reply that is not valid: {error}")))
    }

    /// Gives up on a teacher side that has sent this.
    pub fn lose(&mut self, what: String) -> ProcessError {
        match self.process() {
            Ok(process) => process.lose(format!("the teacher side sent {what}")),
            Err(error) => error,
        }
    }

    /// Keeps the resident process for the next session, and ends any other.
    pub fn close(&mut self) -> io::Result<()> {
        let Some(mut process) = self.process.take() else {
            return Ok(());
        };
        if matches!(self.kind, JudgeKind::Resident) && !self.is_busy && !process.has_ended() {
            self.judges.resident = Some(process);
            return Ok(());
        }
        process.kill()?;
        workdir::empty(&self.judges.private_folder)
    }
}
