//! The files of a course, listed once, with what their text shows read once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::rc::Rc;

use super::pytest_config::PytestConfig;
use crate::intake::{MAX_COMPARED_BYTES, fingerprint};
use crate::python::outline::Outline;
use crate::tests_folder::TestsFolder;

pub struct Contents<'a> {
    pub folder: &'a TestsFolder,
    pub files: BTreeSet<String>,
    /// Those that are there for sealmark: specs, `assignment.toml`, the roster and the like.
    pub settings: BTreeSet<String>,
    pub(super) pytest: PytestConfig,
    outlines: RefCell<HashMap<String, Rc<Outline>>>,
}

impl<'a> Contents<'a> {
    pub fn read(folder: &'a TestsFolder) -> Self {
        let files = folder.own_files().into_iter().collect();
        let pytest = PytestConfig::read(folder);
        Self { folder, files, settings: BTreeSet::new(), pytest, outlines: RefCell::default() }
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.files.contains(path)
    }

    /// Every file in a folder, at any depth.
    pub(super) fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let from_there = self.files.range(folder.to_owned()..).map(String::as_str);
        from_there.take_while(move |path| path.starts_with(folder))
    }

    /// The module's one file, or the Python files of a package.
    pub(super) fn code_of(&self, module: &str) -> Vec<&str> {
        if module.ends_with('/') {
            self.under(module).filter(|path| path.ends_with(".py")).collect()
        } else {
            self.files.get(module).map(String::as_str).into_iter().collect()
        }
    }

    /// It is empty for a file that is missing or cannot be read.
    pub(super) fn outline(&self, path: &str) -> Rc<Outline> {
        let read = || Rc::new(Outline::of(&self.folder.text(path).unwrap_or_default()));
        Rc::clone(self.outlines.borrow_mut().entry(path.to_owned()).or_insert_with(read))
    }

    /// `None` if it cannot be read.
    pub(super) fn size(&self, path: &str) -> Option<u64> {
        Some(fs::File::open(self.folder.root.join(path)).ok()?.metadata().ok()?.len())
    }

    /// What students' copies are compared with.
    pub(super) fn fingerprint(&self, path: &str) -> Option<String> {
        if path.ends_with(".py") {
            Some(fingerprint(self.folder.text(path).ok()?.as_bytes()))
        } else if self.size(path)? <= MAX_COMPARED_BYTES {
            Some(fingerprint(&fs::read(self.folder.root.join(path)).ok()?))
        } else {
            None
        }
    }
}
