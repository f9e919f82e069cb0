//! The compilers and other commands that an item needs, found once a run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use sealmark_confine::Policy;
use sealmark_formats::frame::ToolIdentity;
use sealmark_formats::language::Language;
use sealmark_formats::plan::Item;
use sealmark_formats::stage_exe::TOKEN_VARIABLE;

use super::{run_to_end, with_processes};
use crate::context::policies::SYSTEM_PATH;
use crate::context::sandbox::Launch;
use crate::context::{RunContext, limits};
use crate::job::outcome::cut;
use crate::process::student::Halt;
use crate::workdir::{self, Files};

/// These build nothing themselves, so the language's own compiler is needed too.
const BUILD_SYSTEMS: [&str; 6] = ["make", "gmake", "cmake", "ninja", "sh", "bash"];
/// Words that start a command in a shell, and are no program.
const SHELL_WORDS: &str = "\
    . : break case cd command continue do done echo elif else esac eval exec exit export false fi for if set shift \
    test then trap true ulimit umask unset until wait while";
const VERSION_CHARS: usize = 200;

pub struct Toolchain {
    /// That of the first graded file in a known language.
    pub language: Option<Language>,
    /// The language's usual compiler, where the build needs it.
    pub compiler: Option<PathBuf>,
    /// By the name that a command calls it.
    tools: BTreeMap<String, Tool>,
    grants: Policy,
}

struct Tool {
    path: PathBuf,
    /// How many other processes it may have.
    processes: u64,
}

impl Toolchain {
    /// `None` for an item with no commands. The error says what to install.
    pub fn find(context: &RunContext, item: &Item) -> Result<Option<Self>, String> {
        let Some(commands) = &item.commands else { return Ok(None) };
        let language = item.files.iter().find_map(|file| Language::of(file));
        let mut toolchain = Self { language, compiler: None, tools: BTreeMap::new(), grants: Policy::default() };

        let in_build = commands.build.as_deref().map(programs_in).unwrap_or_default();
        for name in in_build.iter().filter(|name| !is_in_folder(name)) {
            toolchain.add(context, name, limits::BUILD_PROCESSES).map_err(|why| format!("`build` {why}"))?;
        }
        let delegates = in_build.iter().any(|name| is_in_folder(name) || BUILD_SYSTEMS.contains(&name.as_str()));
        if let Some(language) = language.filter(|language| !language.compilers().is_empty())
            && (commands.build.is_none() || delegates)
        {
            let mut names = language.compilers().iter();
            let found = names.find_map(|name| toolchain.add(context, name, limits::BUILD_PROCESSES).ok());
            toolchain.compiler = Some(found.ok_or_else(|| no_compiler(language))?);
        }

        let by_default = (language == Some(Language::Java)).then_some("java");
        if let Some(name) = commands.run.first().map(String::as_str).or(by_default).filter(|name| !is_in_folder(name)) {
            toolchain.add(context, name, item.processes).map_err(|why| format!("running the program {why}"))?;
        }
        Ok(Some(toolchain))
    }

    fn add(&mut self, context: &RunContext, name: &str, processes: u64) -> Result<PathBuf, String> {
        let is_python = matches!(name, "python" | "python3");
        let wanted = if is_python { context.interpreter.executable.to_string_lossy() } else { name.into() };
        let path_var = env::var_os("PATH").unwrap_or_else(|| SYSTEM_PATH.into());
        let path = self.grants.grant_compiler(&wanted, &path_var).map_err(|error| format!("needs {name}: {error}"))?;
        self.tools.insert(name.to_owned(), Tool { path: path.clone(), processes });
        Ok(path)
    }

    /// The path to run for a command's first word.
    pub fn path_of(&self, name: &str) -> String {
        self.tools.get(name).map_or_else(|| name.to_owned(), |tool| tool.path.to_string_lossy().into_owned())
    }

    pub fn policy(&self, context: &RunContext, folder: &Path) -> Policy {
        context.policies.built(folder, &self.grants, self.tools.values().filter_map(|tool| tool.path.parent()))
    }

    /// Asks each tool that is not `known` yet for its version, and adds it there. Returns all of this toolchain's.
    ///
    /// The inner error names a tool that works only outside the sandbox, and so would fail every student.
    pub fn identify(
        &self,
        context: &RunContext,
        known: &mut Vec<ToolIdentity>,
    ) -> io::Result<Result<Vec<ToolIdentity>, String>> {
        let mut identities = Vec::new();
        for (name, tool) in &self.tools {
            let path = tool.path.to_string_lossy().into_owned();
            if let Some(identity) = known.iter().find(|identity| identity.path == path) {
                identities.push(identity.clone());
                continue;
            }
            let version = match self.ask_version(context, tool)? {
                Ok(version) => version,
                Err(said) if tells_version_unconfined(&tool.path) => return Ok(Err(only_unconfined(&path, &said))),
                Err(_) => String::new(),
            };
            let identity = ToolIdentity { name: name.clone(), path, version };
            known.push(identity.clone());
            identities.push(identity);
        }
        Ok(Ok(identities))
    }

    /// The first line that it prints for `--version`, which is an error if it then fails.
    fn ask_version(&self, context: &RunContext, tool: &Tool) -> io::Result<Result<String, String>> {
        let folder = context.scratch.root().join("versions");
        workdir::create(&folder)?;
        let policy = with_processes(self.policy(context, &folder), tool.processes);
        let words = vec![OsString::from(&tool.path), "--version".into()];
        let launch = Launch { policy, words, runs_what_it_links: false };
        let (halt, said) = run_to_end(context, launch, &Files::new())?;
        let first_line = cut(String::from_utf8_lossy(&said).trim().lines().next().unwrap_or_default(), VERSION_CHARS);
        Ok(if matches!(halt, Halt::Exited(0)) { Ok(first_line) } else { Err(first_line) })
    }
}

fn tells_version_unconfined(tool: &Path) -> bool {
    let mut command = Command::new(tool);
    command.arg("--version").env_remove(TOKEN_VARIABLE).stdin(Stdio::null());
    command.output().is_ok_and(|output| output.status.success())
}

fn only_unconfined(path: &str, said: &str) -> String {
    format!(
        "{path} does not work in the sandbox ({said}). If it only starts another program, as a version manager's \
         shim does, put the real one first on PATH"
    )
}

fn no_compiler(language: Language) -> String {
    let package = match language {
        Language::Java => "default-jdk-headless",
        Language::Cpp => "g++",
        Language::C | Language::Python => "gcc libc6-dev",
    };
    format!(
        "there is no {} compiler on PATH (looked for {}). Install one, as with `apt install {package}`",
        language.name(),
        language.compilers().join(", ")
    )
}

/// Whether a command's first word names a file in the unit's folder, and not a tool of this machine.
pub fn is_in_folder(word: &str) -> bool {
    word.contains('/') && !word.starts_with('/')
}

/// The programs that a shell would start for this script, as far as that can be told without running it.
fn programs_in(script: &str) -> Vec<String> {
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "_+-./".contains(c));
    let before_any_document = script.split("<<").next().unwrap_or(script);
    let mut programs = Vec::new();
    for line in before_any_document.replace("\\\n", " ").lines() {
        let mut starts_command = true;
        // A line that cannot be split goes on in quotes, and the rest is left to the shell.
        let Some(words) = shlex::split(line) else { break };
        for word in words {
            let name = word.trim_end_matches(';');
            if starts_command && !name.is_empty() && is_plain(name) && !SHELL_WORDS.split(' ').any(|own| own == name) {
                programs.push(name.to_owned());
            }
            let is_assignment = starts_command && word.contains('=');
            starts_command = is_assignment || word.ends_with(';') || matches!(word.as_str(), "&&" | "||" | "|");
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_programs_of_a_build_are_found() {
        let script = "cd src && CC=clang make -j2; cp a 'b && c' \\\n  d\nfor f in *.c; do gcc $f; done | ./gen";
        assert_eq!(programs_in(script), ["make", "cp", "./gen"]);
    }
}
