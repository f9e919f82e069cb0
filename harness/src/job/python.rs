//! The driver for Python: a forked child analyses the submission, and each unit gets another.

mod marshal;
pub mod protocol;

use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use sealmark_formats::plan::{Item, Memory};

use self::protocol::AnalysisAnswer;
use super::Job;
use super::analysis::Analysis;
use super::driver::Driver;
use super::submission::disk_allowance;
use super::suite::{place_of, together};
use crate::context::{RunContext, limits};
use crate::process::ProcessError;
use crate::process::fork_server::{ForkServer, Role};
use crate::process::pool::Pool;
use crate::process::student::{Budget, Observation, Stop, StudentLimits, StudentProcess};
use crate::workdir::{self, Files};

const CASES_ENTRY: &str = "_sealmark.runner.server";
const SUITE_ENTRY: &str = "_sealmark.suite.student_side.server";
const TOGETHER_ENTRY: &str = "_sealmark.suite.together_server";

/// Memory that the analysis has freed would be the unit's for nothing, so a padded source must not get to keep it.
const SPARE_BYTES: u64 = 512 << 10;

pub struct PythonDriver<'a> {
    context: &'a RunContext,
    unit_folder: PathBuf,
    /// The process that has just analysed the submission of the unit to come. Before `servers`, to be dropped first.
    spare: Option<StudentProcess<'a>>,
    servers: Pool<Rc<ForkServer<'a>>>,
}

impl<'a> PythonDriver<'a> {
    pub fn new(context: &'a RunContext, unit_folder: PathBuf) -> Self {
        Self { context, unit_folder, spare: None, servers: Pool::new() }
    }

    fn spawn(&mut self, job: Job<'_>, limits: StudentLimits) -> io::Result<StudentProcess<'a>> {
        self.spawn_in(usual_entry(&job.item.spec), &job.item.spec, &job.submission.files, limits)
    }

    /// Starts a student side that will also run this file of tests, and so needs the teacher's files.
    fn spawn_with_tests(
        &mut self,
        job: Job<'_>,
        file: &str,
        mut limits: StudentLimits,
    ) -> io::Result<StudentProcess<'a>> {
        self.discard_spare()?;
        let mut files = together::teacher_files(&self.context.policies.bundle, &job.item.spec, file)?;
        files.extend(job.submission.files.clone());
        limits.disk = disk_allowance(&files, &self.unit_folder);
        self.spawn_in(TOGETHER_ENTRY, &job.item.spec, &files, limits)
    }

    fn spawn_in(
        &mut self,
        entry: &str,
        item: &Item,
        files: &Files,
        limits: StudentLimits,
    ) -> io::Result<StudentProcess<'a>> {
        let server = self.server(entry, item);
        server.make_ready()?;
        workdir::stage(&self.unit_folder, files)?;
        StudentProcess::spawn(self.context, &server, limits)
    }

    /// What it loads depends on the item alone, so the analysis and the unit after it have one server.
    fn server(&mut self, entry: &str, item: &Item) -> Rc<ForkServer<'a>> {
        let RunContext { policies, interpreter, .. } = self.context;
        let mut modules = vec![entry.to_owned()];
        if item.processes > 0 {
            modules.push("_sealmark.runner.processes".to_owned());
        }
        modules.extend(item.allowed_imports.iter().cloned());
        self.servers.get(&modules, || {
            let policy = match item.processes {
                0 => policies.student(&self.unit_folder),
                _ => policies.student_with_processes(&self.unit_folder, interpreter),
            };
            ForkServer::new(self.context, Role::Student, policy, modules.clone())
        })
    }

    fn unit_limits(&self, job: Job<'_>, index: usize) -> StudentLimits {
        self.limits(job, job.item.spec.units[index].memory.clone(), job.item.spec_bytes(index))
    }

    fn limits(&self, job: Job<'_>, memory: Memory, spec_bytes: u64) -> StudentLimits {
        StudentLimits {
            memory,
            disk: disk_allowance(&job.submission.files, &self.unit_folder),
            data_bytes: job.item.staged_bytes(),
            answer_bytes: limits::ANSWER_BYTES + 4 * spec_bytes,
            output_bytes: limits::OUTPUT_BYTES + spec_bytes,
            processes: job.item.spec.processes,
            overhead: None,
        }
    }

    fn analyse_in_child(&mut self, job: Job<'_>) -> Result<Analysis, ProcessError> {
        let memory = Memory { bytes: limits::ANALYSIS_BYTES, ..Memory::default() };
        let request = protocol::analyse(job, &memory);
        let mut child = self.spawn(job, self.limits(job, memory, 0))?;
        let analysis = collect_findings(&mut child, &request);

        let is_whole = analysis.as_ref().is_ok_and(|analysis| analysis.is_whole);
        if is_whole && child.check_limits()?.is_none() && child.spent.peak_bytes <= SPARE_BYTES {
            self.spare = Some(child);
        } else {
            child.kill()?;
        }
        analysis
    }
}

impl<'a> Driver<'a> for PythonDriver<'a> {
    fn analyse(&mut self, job: Job<'_>) -> Result<Arc<Analysis>, ProcessError> {
        job.analysis_or(|| self.analyse_in_child(job))
    }

    fn start(&mut self, job: Job<'_>, index: usize) -> io::Result<StudentProcess<'a>> {
        let limits = self.unit_limits(job, index);
        let unit = &job.item.spec.units[index];
        if let Some((file, _)) = place_of(unit).filter(|_| unit.settings.together) {
            return self.spawn_with_tests(job, file, limits);
        }
        match self.spare.take() {
            Some(mut spare) => {
                spare.reuse(limits);
                Ok(spare)
            }
            None => self.spawn(job, limits),
        }
    }

    fn start_next(&mut self, job: Job<'_>, index: usize, _case: usize) -> io::Result<StudentProcess<'a>> {
        let server = self.server(usual_entry(&job.item.spec), &job.item.spec);
        server.make_ready_in_place()?;
        StudentProcess::spawn(self.context, &server, self.unit_limits(job, index))
    }

    fn discard_spare(&mut self) -> io::Result<()> {
        if let Some(mut spare) = self.spare.take() {
            spare.kill()?;
        }
        Ok(())
    }
}

fn usual_entry(item: &Item) -> &'static str {
    if item.has_test_code() { SUITE_ENTRY } else { CASES_ENTRY }
}

/// An analysis that a limit cuts short keeps what it had found.
fn collect_findings(child: &mut StudentProcess<'_>, request: &[u8]) -> Result<Analysis, ProcessError> {
    let budget = Budget::seconds(limits::ANALYSIS_SECONDS);
    child.watch()?;
    let mut stopwatch = child.start_stopwatch(budget)?;
    child.send(request)?;

    let mut analysis = Analysis::default();
    let mut has_started = false;
    loop {
        let answer = match child.receive(&mut stopwatch, budget)? {
            Observation::Answered(answer) => answer,
            // No student code has run, so a death before the work began, or by another's hand, is the machine's.
            Observation::Stopped(stop) if !has_started || child.spent.killed_from_outside => {
                return Err(child.died_idle(&stop));
            }
            Observation::Stopped(_) => return Ok(analysis),
        };
        match protocol::read_analysis_answer(&answer) {
            Some(AnalysisAnswer::Started) => has_started = true,
            Some(AnalysisAnswer::Found(finding)) => analysis.add(finding),
            Some(AnalysisAnswer::Done) => {
                analysis.is_whole = true;
                return Ok(analysis);
            }
            None => {
                child.stop(Stop::garbled("its answer did not fit the question"))?;
                return Ok(analysis);
            }
        }
    }
}
