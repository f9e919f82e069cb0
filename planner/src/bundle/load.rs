//! Reads a tests folder into a [`Bundle`], and finds the mistakes that show only with every spec read.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use sealmark_formats::plan::{Assignment, Item, Target, Unit, Value};
use sealmark_formats::prepare::Mistake;
use tracing::debug;

use super::digests::Digests;
use super::owners::{self, SuiteGroup};
use super::spec_names::{ASSIGNMENT, has_spec_name, specs_in};
use crate::course::{self, Contents, Installed, Settled};
use crate::graders;
use crate::intake::Sample;
use crate::paths::{folder_of, name_of};
use crate::spec::{self, Declared, Spec};
use crate::tests_folder::{MAX_FILES, TestsFolder, is_test_file, read_decoded, read_text};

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
    suites: Vec<SuiteGroup>,
}

impl Bundle {
    /// `tests` is a folder, or one spec or test file in it. `submissions` are absolute.
    pub fn load(tests: &Path, submissions: Vec<PathBuf>, timeout: f64) -> Result<Self, Error> {
        let unreadable = |error| Error::Unreadable(tests.to_owned(), error);
        let (root, only_file) = split_tests_path(tests).map_err(unreadable)?;
        let folder = TestsFolder { root, submissions };
        let specs = match &only_file {
            Some(name) => Vec::from_iter(has_spec_name(name).then(|| name.clone())),
            None => specs_in(&folder, "", folder.names("").map_err(unreadable)?),
        };
        let mut bundle = Self {
            folder,
            items: Vec::new(),
            assignment: None,
            mistakes: Vec::new(),
            warnings: Vec::new(),
            suites: Vec::new(),
        };
        let without_spec = Item { timeout, ..Item::default() };
        if !specs.is_empty() {
            bundle.add_specs(&specs, timeout);
            if only_file.is_none() && bundle.mistakes.is_empty() && !bundle.has_suites() {
                bundle.warn_of_unused_test_files();
            }
        } else if bundle.add_other_graders(only_file.as_deref(), timeout) {
            debug!("read another grader's assignment");
        } else if let Some(name) = only_file {
            bundle.add_items(owners::items_for(vec![name], &without_spec, None), Declared::default());
        } else if has_specs_in_tests_subfolder(&bundle.folder) {
            return Err(Error::Above(tests.to_owned()));
        } else {
            bundle.add_course(&without_spec, Declared::default(), &[]);
        }
        if bundle.items.is_empty() && bundle.mistakes.is_empty() {
            return Err(Error::Empty(tests.to_owned()));
        }
        bundle.add_assignment();
        debug!(path = ?bundle.folder.root, items = bundle.items.len(), "read the bundle");
        Ok(bundle)
    }

    /// Whether the folder or the file is an assignment of otter's, nbgrader's or ok's.
    fn add_other_graders(&mut self, only_file: Option<&str>, timeout: f64) -> bool {
        match graders::find(&self.folder, only_file) {
            Ok(None) => return false,
            Ok(Some(found)) => {
                self.folder = found.folder;
                self.items.extend(found.items.into_iter().map(|item| Item { timeout, ..item }));
            }
            Err(mistake) => self.mistakes.push(mistake),
        }
        true
    }

    fn add_specs(&mut self, names: &[String], timeout: f64) {
        let specs: Vec<_> = names.iter().map(|name| self.read_spec(name, timeout)).collect();
        let items = specs.iter().flatten().filter_map(|spec| spec.item.as_ref());
        let data_files: Vec<_> = items.clone().flat_map(|item| item.data_files.clone()).collect();
        let taken: Vec<_> = items.flat_map(|item| item.suite.clone()).collect();
        for (name, spec) in names.iter().zip(specs) {
            // A TOML file that is no spec may be data for the students' code.
            let has_item = spec.as_ref().is_ok_and(|spec| spec.item.is_some());
            if !has_item && data_files.contains(name) {
                continue;
            }
            match spec {
                Ok(spec) => {
                    match spec.item {
                        Some(item) if item.whole_course => self.add_course(&item, spec.declared, &taken),
                        item => self.add_items(Vec::from_iter(item), spec.declared),
                    }
                    self.mistakes.extend(spec.mistakes);
                    self.warnings.extend(spec.warnings);
                }
                Err(error) => self.mistakes.push(unreadable(name, &error)),
            }
        }
    }

    /// Beside a spec, a test file runs only if one asks for it.
    fn warn_of_unused_test_files(&mut self) {
        let lists = self.items.iter().flat_map(|item| [&item.files, &item.imports, &item.shared, &item.data_files]);
        let used: BTreeSet<_> = lists.flatten().collect();
        for name in self.folder.names("").unwrap_or_default() {
            if is_test_file(&name) && !used.contains(&name) {
                self.warnings.push(format!("{name} is not run: to grade it too, add a spec with `suite = true`"));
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

    /// One item for each test file that no spec has taken.
    fn add_course(&mut self, template: &Item, declared: Declared, taken: &[String]) {
        let course = Contents::read(&self.folder);
        let mut tests = course::test_files(&course);
        if course.files.len() >= MAX_FILES {
            self.warnings
                .push(format!("only the course's first {MAX_FILES} files were seen: give -t a smaller folder"));
        }
        for path in course::skipped_tests(&course, &tests) {
            self.warnings
                .push(format!("{path} is left out, as it lies in a solution's folder: move it to have it run"));
        }
        // The spec may say that students write one of them.
        tests.retain(|path| !taken.contains(path) && !template.files.contains(path));
        debug!(?tests, "took each test file as an item");
        if let Some(file) = declared.spec.clone().filter(|_| tests.is_empty()) {
            let message = "`suite = true` finds no test files (test_*.py): list them in `suite`".to_owned();
            self.mistakes.push(Mistake { file, line: None, message });
        }
        self.add_items(owners::items_for(tests, template, declared.name.as_deref()), declared);
    }

    fn add_items(&mut self, items: Vec<Item>, declared: Declared) {
        if items.iter().any(|item| !item.suite.is_empty()) {
            self.suites.push(SuiteGroup { items: self.items.len()..self.items.len() + items.len(), declared });
        }
        self.items.extend(items);
    }

    pub fn nbgrader_assignment(&self) -> Option<String> {
        self.items.iter().find_map(|item| item.grader_tests.as_ref()?.assignment.clone())
    }

    pub fn has_suites(&self) -> bool {
        !self.suites.is_empty()
    }

    /// The files that the items would want with no class to go by, which help to find the class.
    pub fn likely_files(&self) -> Vec<String> {
        let course = Contents::read(&self.folder);
        let mut files: Vec<_> = self.items.iter().flat_map(|item| item.files.clone()).collect();
        for group in &self.suites {
            files.extend(course::likely_files(&course, &group.declared, &self.items[group.items.clone()]));
        }
        files
    }

    /// Gives each file of the course its owner, and completes the items. `roster` is kept from students.
    pub fn settle(&mut self, class: &Sample, installed: Installed, roster: Option<&Path>) -> Settled {
        let mut settled = Settled::default();
        if self.has_suites() {
            let mut course = Contents::read(&self.folder);
            course.settings = self.settings_files(&course, roster);
            settled = owners::settle(&course, &self.suites, class, installed, &mut self.items);
        }
        self.mistakes.append(&mut settled.mistakes);
        self.check_items(&settled);
        self.warn_of_code_pages();
        settled
    }

    /// The specs, the roster, and whatever `assignment.toml` names, such as marks given by hand.
    fn settings_files(&self, course: &Contents, roster: Option<&Path>) -> BTreeSet<String> {
        let roster = roster.and_then(|path| path.canonicalize().ok());
        let assignment = self.assignment.as_ref().map_or("", |assignment| &assignment.text);
        let is_settings = |path: &&String| {
            let is_spec = !specs_in(&self.folder, folder_of(path), vec![name_of(path).to_owned()]).is_empty();
            let is_named = ['"', '\''].iter().any(|quote| assignment.contains(&format!("{}{quote}", name_of(path))));
            is_spec || is_named || roster == Some(self.folder.root.join(path))
        };
        course.files.iter().filter(is_settings).cloned().collect()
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
    fn check_items(&mut self, settled: &Settled) {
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
            match digests.teacher_files(item, settled.layouts.get(&item.name)) {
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
    !specs_in(folder, "tests/", folder.names("tests").unwrap_or_default()).is_empty()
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
