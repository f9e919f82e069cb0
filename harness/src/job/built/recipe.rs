//! What to build for one submission, and how to start what has been built. It runs nothing.

use std::ffi::OsString;
use std::path::Path;

use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::language::Language;
use sealmark_formats::plan::{Commands, Memory};

use super::toolchain::{Toolchain, is_in_folder};
use super::{c, java, sanitizer};
use crate::context::limits::{self, MIB};
use crate::context::sandbox::Launch;
use crate::job::Job;
use crate::job::outcome::Failure;
use crate::process::student::Overhead;
use crate::workdir::{self, Files};

/// What a student's own compiler made. A build must not take it for up to date.
const STALE_ENDINGS: [&str; 4] = [".o", ".class", ".gch", ".pch"];
/// The names that `make` looks for.
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// For a runtime that nothing is known of.
const UNKNOWN_RUNTIME_BYTES: u64 = 64 * MIB;

/// What runs besides the student's code.
#[derive(Clone, Copy)]
pub enum Runtime {
    Native,
    /// Native, with a sanitizer that shadows its memory.
    Sanitized,
    Jvm,
    Unknown,
}

pub struct Recipe<'j> {
    job: Job<'j>,
    toolchain: &'j Toolchain,
    commands: Commands,
    /// What the build starts with.
    pub files: Files,
    pub build: Option<Vec<OsString>>,
}

impl<'j> Recipe<'j> {
    pub fn new(job: Job<'j>, toolchain: &'j Toolchain) -> Self {
        let item = job.item;
        let mut files = job.submission.files.clone();
        files.retain(|path, content| item.staged.contains_key(path) || !is_stale(path, content));
        files.retain(|path, _| !would_hide_a_makefile(path, &item.staged));
        let commands = item.spec.commands.clone().unwrap_or_default();
        let arguments = match (&commands.build, toolchain.language) {
            (Some(script), _) => Some(vec!["-ec".to_owned(), script.clone()]),
            (None, Some(Language::Java)) => Some(java::compiler_arguments(item, &mut files)),
            (None, Some(language @ (Language::C | Language::Cpp))) => {
                let output = program_name(job);
                files.retain(|path, _| !Path::new(path).starts_with(&output));
                Some(c::compiler_arguments(item, language, &files, &output))
            }
            (None, Some(Language::Python) | None) => None,
        };
        let compiler = toolchain.compiler.as_deref().filter(|_| commands.build.is_none());
        let program = OsString::from(compiler.unwrap_or(Path::new("/bin/sh")));
        let build = arguments.map(|words| [program].into_iter().chain(words.into_iter().map(Into::into)).collect());
        Self { job, toolchain, commands, files, build }
    }

    /// Whether the build is the spec's own, and not the language's usual one.
    pub fn is_the_specs(&self) -> bool {
        self.commands.build.is_some()
    }

    /// The command that starts the program among the `built` files, and what it runs on.
    pub fn run(&self, built: &Files) -> Result<(Vec<String>, Runtime), Failure> {
        let mut words = match (self.commands.run.as_slice(), self.toolchain.language) {
            ([], Some(Language::Java)) => {
                java::command(self.job.item, &self.files, built).ok_or_else(|| self.no_main_method())?
            }
            ([], _) => vec![format!("./{}", self.find_program(built)?)],
            (words, _) => words.to_vec(),
        };
        let first = words[0].clone();
        words[0] = self.toolchain.path_of(&first);
        if !is_in_folder(&first) {
            return Ok((words, if Path::new(&first).ends_with("java") { Runtime::Jvm } else { Runtime::Unknown }));
        }
        let program = built.get(first.trim_start_matches("./")).filter(|content| workdir::is_program(content));
        let program =
            program.ok_or_else(|| self.no_program(&format!("there is no program {first} after the build")))?;
        let runtime = match self.toolchain.language {
            _ if self.is_the_specs() && sanitizer::is_in(program) => Runtime::Sanitized,
            Some(Language::C | Language::Cpp) => Runtime::Native,
            _ => Runtime::Unknown,
        };
        if matches!(runtime, Runtime::Sanitized) && sanitizer::checks_addresses(program) && limits::has_address_limit()
        {
            let message = "`ulimit -v` leaves no room for the address sanitizer. Grade from a shell without it";
            return Err(Failure::of(Event::NotStarted, Origin::Sealmark, message));
        }
        Ok((words, runtime))
    }

    /// The one that is named after the graded file, or else the only one that the build has made.
    fn find_program(&self, built: &Files) -> Result<String, Failure> {
        let usual = program_name(self.job);
        let is_new_program = |(path, content): &(&String, &_)| {
            workdir::is_program(content) && !self.files.contains_key(*path) && !is_library(path)
        };
        let programs: Vec<_> = built.iter().map(|(path, content)| (path, &**content)).filter(is_new_program).collect();
        match programs[..] {
            _ if programs.iter().any(|(path, _)| **path == usual) => Ok(usual),
            [(only, _)] => Ok(only.clone()),
            [] => Err(self.no_program("the build made no program")),
            _ => Err(self.no_program(&format!("the build made several programs, and none is called {usual}"))),
        }
    }

    fn no_main_method(&self) -> Failure {
        let message = format!("{} has no method `public static void main(String[] args)`", self.job.item.spec.files[0]);
        Failure::of(Event::Undefined, Origin::Submission, message)
    }

    /// It costs no marks where the spec's commands are the likelier cause. The solution's trial would show that.
    fn no_program(&self, what: &str) -> Failure {
        if self.job.item.spec.solution.is_some() || self.follows_students_rules() {
            return Failure::of(Event::Undefined, Origin::Submission, what);
        }
        Failure::of(Event::Undecided, Origin::Submission, format!("{what}: see that `build` makes what `run` starts"))
    }

    /// Whether `build` leaves the work to a file that the student has handed in.
    fn follows_students_rules(&self) -> bool {
        let delegates = self.commands.build.is_some() && self.toolchain.compiler.is_some();
        let is_students = |name: &&str| self.files.contains_key(*name) && !self.job.item.staged.contains_key(*name);
        delegates && MAKEFILES.iter().chain(&["CMakeLists.txt"]).any(is_students)
    }
}

/// The graded file's name without its ending, unless the item needs that name for something else.
fn program_name(job: Job<'_>) -> String {
    let spec = &job.item.spec;
    let stem = Path::new(&spec.files[0]).file_stem().unwrap_or_default().to_string_lossy();
    let is_taken = spec.files.iter().chain(job.item.staged.keys()).any(|path| Path::new(path).starts_with(&*stem));
    if is_taken { "a.out".to_owned() } else { stem.into_owned() }
}

fn is_stale(path: &str, content: &[u8]) -> bool {
    let is_machine_code = workdir::is_program(content) && !content.starts_with(b"#!");
    is_machine_code || STALE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Whether this is a student's makefile beside the teacher's, where `make` might take it instead.
fn would_hide_a_makefile(path: &str, teachers: &Files) -> bool {
    let is_teachers = |name| Path::new(path).with_file_name(name).to_str().is_some_and(|it| teachers.contains_key(it));
    let is_makefile = MAKEFILES.iter().any(|name| Path::new(path).ends_with(name));
    is_makefile && !teachers.contains_key(path) && MAKEFILES.into_iter().any(is_teachers)
}

fn is_library(path: &str) -> bool {
    [".o", ".so", ".dylib"].iter().any(|ending| path.ends_with(ending))
}

/// A path as a compiler's argument, where it must not be read as an option or as a file of options.
pub fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() }
}

impl Runtime {
    /// Fits a launch to this runtime and to the student's memory limit, and returns what the runtime may take.
    pub fn adapt(self, launch: &mut Launch, memory: &Memory) -> Overhead {
        let bytes = match self {
            Self::Jvm => return java::adapt(launch, memory),
            Self::Native => {
                launch.policy.limits.address_bytes = Some(limits::address_bytes(memory));
                0
            }
            // These two may reserve terabytes of addresses, so only the watchdog limits them.
            Self::Sanitized => {
                sanitizer::allow_and_abort(&mut launch.policy);
                UNKNOWN_RUNTIME_BYTES + memory.bytes
            }
            Self::Unknown => UNKNOWN_RUNTIME_BYTES,
        };
        Overhead { bytes, ..Overhead::default() }
    }
}
