//! A tests folder as a whole: its specs or test files, and `assignment.toml`.

mod digests;
mod folder;
pub mod prepared;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use folder::{Folder, read_text};

use crate::plan::{Assignment, Item, Target, Unit, Value};
use crate::prepare::Mistake;
use crate::spec;

const ASSIGNMENT: &str = "assignment.toml";
/// TOML files that belong to something else.
const NOT_SPECS: &[&str] = &[ASSIGNMENT, "pyproject.toml", "ruff.toml", "pytest.toml", "uv.toml", "pylintrc.toml"];
const MAX_DATA_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the tests at {0}: {1}. Give -t the folder that holds the specs")]
    Unreadable(PathBuf, io::Error),
    #[error(
        "{0} has no specs (*.toml) and no test files (test_*.py): give -t their folder, or start with `sealmark init`"
    )]
    Empty(PathBuf),
    #[error("{0} has no specs of its own: did you mean `-t {0}/tests`?")]
    Above(PathBuf),
}

pub struct Bundle {
    pub folder: Folder,
    pub items: Vec<Item>,
    pub assignment: Option<Assignment>,
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<String>,
}

impl Bundle {
    /// `tests` is a folder, or one spec or test file in it. `submissions` are absolute.
    pub fn load(tests: &Path, submissions: Vec<PathBuf>, timeout: f64) -> Result<Self, Error> {
        let unreadable = |error| Error::Unreadable(tests.to_owned(), error);
        let mut root = tests.canonicalize().map_err(unreadable)?;
        root.to_str().ok_or_else(|| unreadable(io::Error::other("its path is not UTF-8")))?;
        let only = root.file_name().filter(|_| root.is_file()).map(|name| name.to_string_lossy().into_owned());
        if only.is_some() {
            root.pop();
        }
        let folder = Folder { root, foreign: submissions };
        let names = only.clone().map_or_else(|| folder.names(""), |name| Ok(vec![name])).map_err(unreadable)?;
        let mut bundle =
            Self { folder, items: Vec::new(), assignment: None, mistakes: Vec::new(), warnings: Vec::new() };
        let specs: Vec<_> = names.into_iter().filter(|name| is_spec(name)).collect();
        if !specs.is_empty() {
            bundle.add_specs(&specs, timeout);
        } else if bundle
            .folder
            .names("tests")
            .is_ok_and(|names| only.is_none() && names.iter().any(|name| is_spec(name)))
        {
            return Err(Error::Above(tests.to_owned()));
        } else {
            bundle.add_test_files(only, timeout);
        }
        if bundle.items.is_empty() && bundle.mistakes.is_empty() {
            return Err(Error::Empty(tests.to_owned()));
        }
        bundle.add_assignment();
        bundle.check_items();
        bundle.warn_of_code_pages();
        Ok(bundle)
    }

    /// The bytes that each of the item's units gets in `data_files`.
    pub fn data_bytes(&self, item: &Item) -> u64 {
        let files = item.data_files.iter().flat_map(|path| self.folder.expand(path).unwrap_or_default());
        files.filter_map(|path| fs::metadata(self.folder.root.join(path)).ok()).map(|file| file.len()).sum()
    }

    fn add_specs(&mut self, names: &[String], timeout: f64) {
        let read = |name: &String| {
            let decoded = folder::read_decoded(&self.folder.root.join(name))?;
            let mut spec = spec::read(name, &decoded.text, &self.folder, timeout);
            spec.warnings.extend(decoded.warning(name));
            Ok(spec)
        };
        let specs: Vec<io::Result<_>> = names.iter().map(read).collect();
        let data: Vec<_> =
            specs.iter().flatten().flat_map(|spec| &spec.item).flat_map(|item| item.data_files.clone()).collect();
        for (name, spec) in names.iter().zip(specs) {
            match spec {
                Ok(spec) if data.contains(name) && spec.item.is_none() => {}
                Ok(spec) => {
                    self.items.extend(spec.item);
                    self.mistakes.extend(spec.mistakes);
                    self.warnings.extend(spec.warnings);
                }
                Err(_) if data.contains(name) => {}
                Err(error) => self.mistakes.push(unreadable(name, &error)),
            }
        }
    }

    /// One item for each test file. `--prepare` finds the student files that it imports.
    fn add_test_files(&mut self, only: Option<String>, timeout: f64) {
        let files = self.folder.own_files();
        let matching = |wanted: fn(&str) -> bool| files.iter().filter(|path| wanted(path)).cloned().collect::<Vec<_>>();
        let suites = match (only, matching(is_test_file)) {
            (Some(only), _) => vec![only],
            // unittest's own pattern is wider than pytest's.
            (None, found) if found.is_empty() => matching(|path| path.starts_with("test") && !path.contains('/')),
            (None, found) => found,
        };
        for path in suites {
            let Some(name) = path.strip_suffix(".py").map(str::to_owned) else { continue };
            self.items.push(Item { name, spec: path.clone(), suite: vec![path], timeout, ..Item::default() });
        }
    }

    fn add_assignment(&mut self) {
        let places = self.folder.root.ancestors().take(2).map(|folder| folder.join(ASSIGNMENT));
        let found: Vec<_> = places.filter(|path| path.symlink_metadata().is_ok()).collect();
        if let [inner, outer] = &found[..] {
            self.warnings.push(format!("using {}, not {}", inner.display(), outer.display()));
        }
        let Some(path) = found.into_iter().next() else { return };
        match read_text(&path) {
            Ok(text) => self.assignment = Some(Assignment { path, text }),
            Err(error) => self.mistakes.push(unreadable(&path.to_string_lossy(), &error)),
        }
    }

    /// Teacher code that is read in the wrong code page could expect the wrong text.
    fn warn_of_code_pages(&mut self) {
        let paths: BTreeSet<_> = self.items.iter().flat_map(|item| item.teacher_files.keys()).collect();
        for path in paths.into_iter().filter(|path| path.ends_with(".py")) {
            if let Ok(decoded) = folder::read_decoded(&self.folder.root.join(path)) {
                self.warnings.extend(decoded.warning(path));
            }
        }
    }

    /// What can only be checked with every spec read. Fills in `teacher_files`.
    fn check_items(&mut self) {
        let mut digests = digests::Digests::new(&self.folder);
        for index in 0..self.items.len() {
            let item = &self.items[index];
            let note = |message| Mistake { file: item.spec.clone(), line: None, message };
            if let Some(first) = self.items[..index].iter().find(|other| other.name == item.name) {
                self.mistakes.push(note(format!(
                    "the item name \"{}\" is already used by {}: rename one",
                    item.name, first.spec
                )));
            }
            if let Some(other) = self.items.iter().find(|other| item.data_files.contains(&other.spec)) {
                self.mistakes
                    .push(note(format!("`data_files` names the spec {}: students would read its answers", other.spec)));
            }
            self.warnings.extend(unlisted_data(&self.folder, item).map(|name| {
                format!("{} passes {name:?}, but students get that file only if `data_files` lists it", item.spec)
            }));
            if self.data_bytes(item) > MAX_DATA_BYTES {
                self.mistakes.push(note(format!("`data_files` holds over {} MiB: use less", MAX_DATA_BYTES >> 20)));
                continue;
            }
            match digests.of(item) {
                Ok(files) => self.items[index].teacher_files = files,
                Err((path, error)) => self.mistakes.push(unreadable(&path, &error)),
            }
        }
    }
}

/// An argument that names a file of the bundle which the student's code will not find.
fn unlisted_data<'a>(folder: &Folder, item: &'a Item) -> Option<&'a str> {
    let calls = item.units.iter().flat_map(Unit::calls).filter(|call| !matches!(call.target, Target::Teacher { .. }));
    let text =
        |value: &'a Value| value.0.as_str().or_else(|| item.vars.as_ref()?.0[value.0["$ref"].as_str()?].as_str());
    let mut names =
        calls.flat_map(|call| &call.args).filter_map(text).filter(|name| name.contains('.') && !name.starts_with('/'));
    let staged = |name: &str| {
        let name = Path::new(name.trim_start_matches("./"));
        item.data_files.iter().chain(&item.files).chain(&item.shared).any(|entry| name.starts_with(entry))
    };
    names.find(|name| !staged(name) && folder.has_file(name))
}

fn unreadable(file: &str, error: &io::Error) -> Mistake {
    Mistake { file: file.to_owned(), line: None, message: format!("cannot be read: {error}") }
}

/// Hidden files and editors' lock files are left out.
fn is_spec(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".toml") && !name.starts_with(['.', '~', '#']) && !NOT_SPECS.contains(&name.as_str())
}

fn is_test_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".py").is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}
