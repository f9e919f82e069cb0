//! Resolves `--python` to one real interpreter, and learns where its libraries are.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sealmark_formats::frame::InterpreterIdentity;
use sealmark_formats::plan::digest_of;
use sealmark_formats::stage_exe::TOKEN_VARIABLE;

use super::scratch::Scratch;
use super::search_paths::SearchPaths;
use crate::error::Error;

pub const DEFAULT: &str = "python3";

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
    version: String,
    build: String,
}

impl Interpreter {
    /// Runs the interpreter once, which also compiles `modules`.
    pub fn probe(python: &Path, scratch: &Scratch, modules: &[PathBuf]) -> Result<Self, Error> {
        let unusable = |why: String| Error::NoPython { python: python.to_owned(), why };
        let output = Command::new(python_program(python))
            .args(["-E", "-B"])
            .arg(scratch.runtime().join("probe.py"))
            .args(modules)
            .env_remove(TOKEN_VARIABLE)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| unusable(error.to_string()))?;

        let found = Self::parse(&output.stdout);
        if !output.status.success() || found.version.is_empty() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(unusable(said.trim().lines().last().unwrap_or("it does not answer as Python does").to_owned()));
        }
        if found.libraries.is_empty() {
            return Err(Error::OldPython { python: python.to_owned(), version: found.version });
        }
        Ok(found)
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
