//! Reads a tests folder into a [`Bundle`], and finds the mistakes that show only with every spec read.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use sealmark_formats::plan::{Assignment, Item, Target, Unit, Value};
use sealmark_formats::prepare::Mistake;
use tracing::debug;

use super::digests::Digests;
use crate::spec::{self, Spec};
use crate::tests_folder::{TestsFolder, is_test_file, read_decoded, read_text};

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

/// All that the teacher gave. It has at least one item or one mistake.
pub struct Bundle {
    pub folder: TestsFolder,
    pub items: Vec<Item>,
    pub assignment: Option<Assignment>,
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<String>,
}

impl Bundle {
    /// `tests` is a folder, or one spec or test file in it. `submissions` are absolute.
    pub fn load(tests: &Path, submissions: Vec<PathBuf>, timeout: f64) -> Result<Self, Error> {
        let unreadable = |error| Error::Unreadable(tests.to_owned(), error);
        let (root, only_file) = split_tests_path(tests).map_err(unreadable)?;
        let folder = TestsFolder { root, submissions };
        let mut specs = match &only_file {
            Some(name) => vec![name.clone()],
            None => folder.names("").map_err(unreadable)?,
        };
        specs.retain(|name| is_spec(name));
        let mut bundle =
            Self { folder, items: Vec::new(), assignment: None, mistakes: Vec::new(), warnings: Vec::new() };
        if !specs.is_empty() {
            bundle.add_specs(&specs, timeout);
        } else if let Some(name) = only_file {
            bundle.add_test_files(vec![name], timeout);
        } else if has_specs_in_tests_subfolder(&bundle.folder) {
            return Err(Error::Above(tests.to_owned()));
        } else {
            bundle.add_test_files(test_files(&bundle.folder), timeout);
        }
        if bundle.items.is_empty() && bundle.mistakes.is_empty() {
            return Err(Error::Empty(tests.to_owned()));
        }
        bundle.add_assignment();
        bundle.check_items();
        bundle.warn_of_code_pages();
        debug!(path = ?bundle.folder.root, items = bundle.items.len(), "read the bundle");
        Ok(bundle)
    }

    fn add_specs(&mut self, names: &[String], timeout: f64) {
        let specs: Vec<_> = names.iter().map(|name| self.read_spec(name, timeout)).collect();
        let items = specs.iter().flatten().filter_map(|spec| spec.item.as_ref());
        let data_files: Vec<_> = items.flat_map(|item| item.data_files.clone()).collect();
        for (name, spec) in names.iter().zip(specs) {
            // A TOML file that is no spec may be data for the students' code.
            let has_item = spec.as_ref().is_ok_and(|spec| spec.item.is_some());
            if !has_item && data_files.contains(name) {
                continue;
            }
            match spec {
                Ok(spec) => {
                    self.items.extend(spec.item);
                    self.mistakes.extend(spec.mistakes);
                    self.warnings.extend(spec.warnings);
                }
                Err(error) => self.mistakes.push(unreadable(name, &error)),
            }
        }
    }

    fn read_spec(&self, name: &str, timeout: f64) -> io::Result<Spec> {
        let decoded = read_decoded(&self.folder.root.join(name))?;
        let mut spec = spec::read(name, &decoded.text, &self.folder, timeout);
        spec.warnings.extend(decoded.warning(name));
        debug!(file = name, decoded.encoding, mistakes = spec.mistakes.len(), "read a spec");
        Ok(spec)
    }

    /// One item for each test file. `--prepare` finds the student files that it imports.
    fn add_test_files(&mut self, paths: Vec<String>, timeout: f64) {
        for path in paths {
            let Some(name) = path.strip_suffix(".py").map(str::to_owned) else { continue };
            debug!(file = path, "took a test file as an item");
            self.items.push(Item { name, spec: path.clone(), suite: vec![path], timeout, ..Item::default() });
        }
    }

    /// `assignment.toml` lies in the tests folder, or beside it.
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
            if let Ok(decoded) = read_decoded(&self.folder.root.join(path)) {
                self.warnings.extend(decoded.warning(path));
            }
        }
    }

    /// What can only be checked with every spec read. Fills in `teacher_files`.
    fn check_items(&mut self) {
        let mut digests = Digests::new(&self.folder);
        for index in 0..self.items.len() {
            let item = &self.items[index];
            let mut report = |message| self.mistakes.push(Mistake { file: item.spec.clone(), line: None, message });
            if let Some(first) = self.items[..index].iter().find(|other| other.name == item.name) {
                report(format!("the item name \"{}\" is already used by {}: rename one", item.name, first.spec));
            }
            if let Some(other) = self.items.iter().find(|other| item.data_files.contains(&other.spec)) {
                report(format!("`data_files` names the spec {}: students would read its answers", other.spec));
            }
            if let Some(name) = unlisted_data_file(&self.folder, item) {
                let spec = &item.spec;
                self.warnings
                    .push(format!("{spec} passes {name:?}, but students get that file only if `data_files` lists it"));
            }
            if self.folder.total_bytes(&item.data_files) > MAX_DATA_BYTES {
                report(format!("`data_files` holds over {} MiB: use less", MAX_DATA_BYTES >> 20));
                continue;
            }
            match digests.teacher_files(item) {
                Ok(files) => self.items[index].teacher_files = files,
                Err((path, error)) => self.mistakes.push(unreadable(&path, &error)),
            }
        }
    }
}

/// The absolute tests folder, and the one file in it that `tests` names, if it names one.
fn split_tests_path(tests: &Path) -> io::Result<(PathBuf, Option<String>)> {
    let mut path = tests.canonicalize()?;
    if path.to_str().is_none() {
        return Err(io::Error::other("its path is not UTF-8"));
    }
    if !path.is_file() {
        return Ok((path, None));
    }
    let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
    path.pop();
    Ok((path, name))
}

fn has_specs_in_tests_subfolder(folder: &TestsFolder) -> bool {
    folder.names("tests").is_ok_and(|names| names.iter().any(|name| is_spec(name)))
}

/// The files that pytest would collect. If there are none, those of unittest's wider pattern.
fn test_files(folder: &TestsFolder) -> Vec<String> {
    let mut files = folder.own_files();
    if files.iter().any(|path| is_test_file(path)) {
        files.retain(|path| is_test_file(path));
    } else {
        files.retain(|path| path.starts_with("test") && !path.contains('/'));
    }
    files
}

/// An argument that names a file of the bundle which the student's code will not find.
fn unlisted_data_file<'a>(folder: &TestsFolder, item: &'a Item) -> Option<&'a str> {
    let is_relative_file_name = |text: &str| text.contains('.') && !text.starts_with('/');
    let is_staged = |name: &str| {
        let name = Path::new(name.trim_start_matches("./"));
        item.data_files.iter().chain(&item.files).chain(&item.shared).any(|entry| name.starts_with(entry))
    };
    let calls = item.units.iter().flat_map(Unit::calls).filter(|call| !matches!(call.target, Target::Teacher { .. }));
    let mut texts = calls.flat_map(|call| &call.args).filter_map(|argument| argument_text(argument, item));
    texts.find(|text| is_relative_file_name(text) && !is_staged(text) && folder.has_file(text))
}

/// The argument if it is text, or the text of the var that it refers to.
fn argument_text<'a>(argument: &'a Value, item: &'a Item) -> Option<&'a str> {
    match argument.0["$ref"].as_str() {
        Some(var) => item.vars.as_ref()?.0[var].as_str(),
        None => argument.0.as_str(),
    }
}

fn unreadable(file: &str, error: &io::Error) -> Mistake {
    Mistake { file: file.to_owned(), line: None, message: format!("cannot be read: {error}") }
}

/// Hidden files and editors' lock files are left out.
pub fn is_spec(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".toml") && !name.starts_with(['.', '~', '#']) && !NOT_SPECS.contains(&name.as_str())
}
