//! The driver for built languages: a sandboxed build once a job, and then the program itself for each case.
//!
//! The build runs in the unit's folder under the student's own rules, so it can read nothing that their program cannot.

mod c;
mod java;
mod recipe;
pub mod sanitizer;
mod toolchain;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use sealmark_confine::{Policy, Processes};
use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::plan::Memory;

use self::recipe::{Recipe, Runtime};
pub use self::toolchain::Toolchain;
use super::analysis::Analysis;
use super::driver::Driver;
use super::outcome::{Failure, TEXT_CHARS, cut, cut_bytes};
use super::submission::disk_allowance;
use super::{Job, program};
use crate::context::sandbox::Launch;
use crate::context::{RunContext, limits};
use crate::process::ProcessError;
use crate::process::student::{Halt, Overhead, ProgramRun, StudentLimits, StudentProcess};
use crate::workdir::{self, Files};

const FIRST_ERROR_CHARS: usize = 300;

/// A submission that has been built.
pub struct Build {
    /// The unit's folder as the build left it.
    pub files: Files,
    /// The command that starts the program.
    words: Vec<String>,
    runtime: Runtime,
}

pub struct BuiltDriver<'a> {
    context: &'a RunContext,
    unit_folder: PathBuf,
    /// The last item's name and policy, which takes longer to work out than a small program takes to run.
    policy: Option<(String, Policy)>,
}

impl<'a> BuiltDriver<'a> {
    pub fn new(context: &'a RunContext, unit_folder: PathBuf) -> Self {
        Self { context, unit_folder, policy: None }
    }

    fn policy(&mut self, job: Job<'_>, processes: u64) -> io::Result<Policy> {
        let name = &job.item.spec.name;
        let policy = match self.policy.take_if(|(item, _)| item == name) {
            Some((_, policy)) => policy,
            None => toolchain(job)?.policy(self.context, &self.unit_folder),
        };
        self.policy = Some((name.clone(), policy.clone()));
        Ok(with_processes(policy, processes))
    }

    /// The inner error is the failure of every case.
    fn build(&mut self, job: Job<'_>) -> io::Result<Result<Build, Failure>> {
        let recipe = Recipe::new(job, toolchain(job)?);
        let mut files = recipe.files.clone();
        if let Some(words) = &recipe.build {
            workdir::stage(&self.unit_folder, &files)?;
            let launch = Launch {
                policy: self.policy(job, limits::BUILD_PROCESSES)?,
                words: words.clone(),
                runs_what_it_links: recipe.is_the_specs(),
            };
            let (halt, said) = run_to_end(self.context, launch, &files)?;
            if let Some(failure) = build_failure(&job.item.spec.files[0], halt, &said) {
                return Ok(Err(failure));
            }
            files = workdir::collect(&self.unit_folder, &files)?;
        }
        Ok(recipe.run(&files).map(|(words, runtime)| Build { files, words, runtime }))
    }

    fn launch(&mut self, job: Job<'_>, build: &Build, index: usize, case: usize) -> io::Result<StudentProcess<'a>> {
        let unit = &job.item.spec.units[index];
        let call =
            unit.cases[case].call.as_ref().ok_or_else(|| io::Error::other("the plan has a case with no call"))?;
        let mut launch = Launch {
            policy: self.policy(job, job.item.spec.processes)?,
            words: build.words.iter().map(String::as_str).chain(program::arguments(call)).map(Into::into).collect(),
            runs_what_it_links: false,
        };
        let overhead = build.runtime.adapt(&mut launch, &unit.memory);
        let limits = StudentLimits {
            memory: unit.memory.clone(),
            disk: disk_allowance(&build.files, &self.unit_folder),
            data_bytes: job.item.staged_bytes(),
            answer_bytes: 0,
            output_bytes: limits::OUTPUT_BYTES + job.item.spec_bytes(index),
            processes: job.item.spec.processes,
            overhead: Some(overhead),
        };
        StudentProcess::launch(self.context, launch, limits, call.is_typed())
    }
}

impl<'a> Driver<'a> for BuiltDriver<'a> {
    fn analyse(&mut self, job: Job<'_>) -> Result<Arc<Analysis>, ProcessError> {
        job.analysis_or(|| Ok(Analysis::of_build(self.build(job)?)))
    }

    fn start(&mut self, job: Job<'_>, index: usize) -> io::Result<StudentProcess<'a>> {
        let analysis = self.analyse(job).map_err(io::Error::other)?;
        workdir::stage(&self.unit_folder, &built(&analysis)?.files)?;
        self.start_next(job, index, 0)
    }

    fn start_next(&mut self, job: Job<'_>, index: usize, case: usize) -> io::Result<StudentProcess<'a>> {
        let analysis = self.analyse(job).map_err(io::Error::other)?;
        self.launch(job, built(&analysis)?, index, case)
    }

    fn discard_spare(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn toolchain(job: Job<'_>) -> io::Result<&Toolchain> {
    job.item.toolchain.as_ref().ok_or_else(|| io::Error::other("the item has no commands"))
}

fn built(analysis: &Analysis) -> io::Result<&Build> {
    let build = analysis.build.as_ref().and_then(|build| build.as_ref().ok());
    build.ok_or_else(|| io::Error::other("the submission has not been built"))
}

fn with_processes(policy: Policy, processes: u64) -> Policy {
    Policy { processes: if processes > 0 { Processes::Tree } else { Processes::Single }, ..policy }
}

/// Runs a command under a build's limits, in a folder that holds `files`. Also returns all that it printed.
fn run_to_end(context: &RunContext, launch: Launch, files: &Files) -> io::Result<(Halt, Vec<u8>)> {
    let limits = StudentLimits {
        memory: Memory { bytes: limits::BUILD_BYTES, basis: "that of every build".to_owned(), ..Memory::default() },
        disk: disk_allowance(files, &launch.policy.folder.clone().unwrap_or_default()),
        data_bytes: 0,
        answer_bytes: 0,
        output_bytes: limits::OUTPUT_BYTES,
        processes: limits::BUILD_PROCESSES,
        overhead: Some(Overhead::default()),
    };
    let mut process = StudentProcess::launch(context, launch, limits, false)?;
    let halt = ProgramRun::new(&mut process, limits::BUILD_SECONDS)?.finish_with(io::empty())?;
    if process.spent.killed_from_outside {
        return Err(io::Error::other("the build was killed from outside"));
    }
    let output = process.take_output();
    Ok((halt, [output.stdout, output.stderr].concat()))
}

/// Why the build of `file` failed, if it did, with the compiler's words.
fn build_failure(file: &str, halt: Halt, said: &[u8]) -> Option<Failure> {
    let mut failure = match halt {
        Halt::Exited(0) => return None,
        Halt::Stopped(stop) => Failure::of(stop.event, Origin::Submission, format!("building {file} {}", stop.message)),
        _ => {
            let text = String::from_utf8_lossy(said);
            let reason = first_error(&text).map(|line| format!(": {}", cut(line, FIRST_ERROR_CHARS)));
            Failure::of(
                Event::SyntaxError,
                Origin::Submission,
                format!("{file} does not compile{}", reason.unwrap_or_default()),
            )
        }
    };
    let said = without_temporary_names(said);
    failure.detail.stderr = (!said.is_empty()).then(|| cut_bytes(&said, TEXT_CHARS));
    Some(failure)
}

/// The first line that is about an error, and not about a warning or the lines around one.
fn first_error(said: &str) -> Option<&str> {
    const LINKER_ERRORS: [&str; 3] = ["undefined reference", "multiple definition", "cannot find -l"];
    let of_linker = |line: &'_ str| LINKER_ERRORS.iter().find_map(|words| line.find(words));
    let mut lines = said.lines().filter(|line| !line.starts_with(' '));
    let line =
        lines.clone().find(|line| line.contains("error:") || line.starts_with("error") || of_linker(line).is_some());
    let line = line.or_else(|| lines.next_back())?;
    // The linker starts with an offset, and ends with a temporary file's name.
    Some(of_linker(line).and_then(|start| line[start..].split(';').next()).unwrap_or(line))
}

/// A linker names gcc's temporary objects, whose paths and names differ from run to run.
fn without_temporary_names(said: &[u8]) -> Vec<u8> {
    let is_temporary = |word: &[u8]| word.starts_with(b"/") && word.windows(8).any(|part| part == b"/unit/cc");
    let words = said.split_inclusive(u8::is_ascii_whitespace).filter(|word| !is_temporary(word));
    words.flatten().copied().collect()
}
