//! Resolves `--python` to one real interpreter, and learns where its libraries are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use sealmark_formats::cache::{Entry, Stamp};
use sealmark_formats::frame::InterpreterIdentity;
use sealmark_formats::plan::digest_of;
use sealmark_formats::stage_exe::TOKEN_VARIABLE;
use serde::{Deserialize, Serialize};

use super::search_paths::SearchPaths;
use crate::error::Error;

pub const DEFAULT: &str = "python3";
const PROBE: &str = include_str!("../../python/probe.py");
const COMPILE: &str = include_str!("../../python/compile.py");
const NOT_PYTHON: &str = "it does not answer as Python does";

/// What to run for `--python`, which is a name, a path, or a virtual environment's folder.
pub fn python_program(python: &Path) -> PathBuf {
    let in_environment = python.join("bin/python");
    if in_environment.is_file() { in_environment } else { python.to_owned() }
}

#[derive(Default)]
pub struct Interpreter {
    /// What a name or a shim really runs. A virtual environment's link stays a link: its place selects the packages.
    pub executable: PathBuf,
    pub prefix: PathBuf,
    /// The prefix, and those of the installation behind a virtual environment.
    pub prefixes: Vec<PathBuf>,
    /// The standard library and the package folders.
    pub libraries: Vec<PathBuf>,
    /// `sys.path`, less what a `.pth` file adds from outside the installation: that may be the teacher's own project.
    pub path: Vec<PathBuf>,
    /// What the environment adds. Its packages are among `libraries` and `path` too.
    pub search_paths: SearchPaths,
    /// The package folders that it would use if they existed.
    possible_libraries: Vec<PathBuf>,
    version: String,
    build: String,
}

/// What the cache keeps of an interpreter.
#[derive(Serialize, Deserialize)]
struct Description {
    words: Vec<u8>,
    stamps: Vec<Option<Stamp>>,
}

/// Runs a program of sealmark's own, outside the sandbox. The error is what the interpreter said last.
fn run(python: &Path, program: &str, arguments: &[PathBuf]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(python);
    command.args(["-E", "-B", "-c", program]).args(arguments);
    let output = command.env_remove(TOKEN_VARIABLE).stdin(Stdio::null()).output().map_err(|error| error.to_string())?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(String::from_utf8_lossy(&output.stderr).trim().lines().last().unwrap_or(NOT_PYTHON).to_owned())
}

fn find_program(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program).ok();
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

impl Interpreter {
    /// Asks the interpreter about itself, unless the cache has an answer and nothing that it rests on has changed.
    pub fn probe(python: &Path) -> Result<Self, Error> {
        let program = python_program(python);
        let path = find_program(&program);
        let settings = ["HOME", "PYTHONUSERBASE"].map(env::var_os);
        let entry =
            path.as_ref().and_then(|path| Entry::new("interpreters", digest_of(&(path.to_str()?, settings, PROBE))));
        let known = entry.as_ref().and_then(Entry::read).and_then(|known| serde_json::from_slice(&known).ok());
        if let Some(Description { words, stamps }) = known {
            let found = Self::parse(&words);
            if found.stamps() == stamps {
                return Ok(found);
            }
        }

        let words = run(&program, PROBE, &[]).map_err(|why| Error::NoPython { python: python.to_owned(), why })?;
        let found = Self::parse(&words);
        if found.version.is_empty() {
            return Err(Error::NoPython { python: python.to_owned(), why: NOT_PYTHON.to_owned() });
        }
        if found.libraries.is_empty() {
            return Err(Error::OldPython { python: python.to_owned(), version: found.version });
        }
        // A shim may choose another interpreter the next time.
        if let Some(entry) = entry.filter(|_| path.as_ref() == Some(&found.executable)) {
            entry.write(&serde_json::to_vec(&Description { words, stamps: found.stamps() }).unwrap_or_default());
        }
        Ok(found)
    }

    fn stamps(&self) -> Vec<Option<Stamp>> {
        let settings = self.prefix.join("pyvenv.cfg");
        let paths = [&self.executable, &settings].into_iter().chain(&self.libraries).chain(&self.possible_libraries);
        paths.map(|path| Stamp::of(path)).collect()
    }

    /// Replaces each of these files with its bytecode.
    pub fn compile(&self, sources: &[PathBuf]) -> Result<(), Error> {
        let compiled = run(&self.executable, COMPILE, sources);
        compiled.map(drop).map_err(|why| Error::NoPython { python: self.executable.clone(), why })
    }

    /// Its version, and when and how it was compiled.
    pub fn build(&self) -> &str {
        &self.build
    }

    fn parse(words: &[u8]) -> Self {
        let mut found = Self::default();
        for word in words.split(|&byte| byte == 0) {
            let mut halves = word.splitn(2, |&byte| byte == b'=');
            let (Some(key), Some(value)) = (halves.next(), halves.next()) else { continue };
            let path = PathBuf::from(OsStr::from_bytes(value));
            match key {
                b"version" => found.version = String::from_utf8_lossy(value).into_owned(),
                b"build" => found.build = String::from_utf8_lossy(value).into_owned(),
                b"executable" => found.executable = path,
                b"prefix" => found.prefix = path,
                b"base" => found.prefixes.push(path),
                b"packages" | b"standard" => found.libraries.push(path),
                b"possible" => found.possible_libraries.push(path),
                b"path" => found.path.push(path),
                _ => {}
            }
        }
        found.prefixes.push(found.prefix.clone());
        found.prefixes.sort();
        found.prefixes.dedup();
        let homes = [found.libraries.clone(), found.library_folders()].concat();
        found.path.retain(|entry| homes.iter().any(|home| entry.starts_with(home)));
        found
    }

    /// As in plain Python, these packages come before the interpreter's own.
    pub fn add_search_paths(&mut self, search_paths: &SearchPaths) {
        self.path.retain(|folder| !search_paths.packages.contains(folder));
        self.path.splice(..0, search_paths.packages.iter().cloned());
        self.libraries.extend(search_paths.packages.iter().cloned());
        self.search_paths = search_paths.clone();
    }

    /// Where the prefixes keep modules and shared libraries.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        self.prefixes.iter().flat_map(|prefix| ["lib", "lib64"].map(|name| prefix.join(name))).collect()
    }

    /// Whether a folder on its path has this top-level package, module or extension.
    pub fn has_module(&self, name: &str) -> bool {
        let is_it = |entry: &str| match entry.split_once('.') {
            Some((stem, _)) => stem == name && [".py", ".pyc", ".so"].iter().any(|ending| entry.ends_with(ending)),
            None => entry == name,
        };
        let mut entries = self.path.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        entries.any(|entry| is_it(&entry.file_name().to_string_lossy()))
    }

    /// What the record says of it. The digest changes with the build, and with any installed package.
    pub fn identity(&self) -> InterpreterIdentity {
        let mut packages = Vec::new();
        for entries in self.path.iter().filter_map(|folder| fs::read_dir(folder).ok()) {
            let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
            packages.extend(names.filter(|name| name.ends_with(".dist-info") || name.ends_with(".egg-info")));
        }
        packages.sort();
        InterpreterIdentity {
            path: self.executable.to_string_lossy().into_owned(),
            version: self.version.clone(),
            digest: digest_of(&(&self.build, packages)),
        }
    }
}
