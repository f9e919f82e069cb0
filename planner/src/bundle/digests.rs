//! Finds the teacher files that an item's results depend on, and hashes them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::path::Path;

use sealmark_formats::plan::{Check, Item};

use crate::course::ItemLayout;
use crate::graders;
use crate::tests_folder::{TestsFolder, is_test_file, sha256_of_file};

/// Files that pytest or a linter reads without being told to.
const SETTINGS: &[&str] = &["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "ruff.toml"];

/// Hashes each file once, however many items name it.
pub struct Digests<'a> {
    folder: &'a TestsFolder,
    own_files: Option<Vec<String>>,
    known: HashMap<String, String>,
}

impl<'a> Digests<'a> {
    pub fn new(folder: &'a TestsFolder) -> Self {
        Self { folder, own_files: None, known: HashMap::new() }
    }

    /// An item's `teacher_files`, or the file that cannot be read.
    pub fn teacher_files(
        &mut self,
        item: &Item,
        layout: Option<&ItemLayout>,
    ) -> Result<BTreeMap<String, String>, (String, io::Error)> {
        let mut files = teacher_code(item);
        if !files.is_empty() || item.lint.is_some() {
            self.add_dependencies(item, layout, &mut files);
        }
        files.extend(item.prelude.iter().chain(&item.solution).chain(&item.shared).chain(&item.starter_files).cloned());
        files.extend(layout.iter().flat_map(|layout| layout.answers.clone()));
        files.extend(item.data_files.iter().flat_map(|path| self.folder.expand(path).unwrap_or_default()));
        files.extend(item.grader_tests.iter().flat_map(|tests| graders::teacher_files(self.folder, tests)));
        let mut digests = BTreeMap::new();
        for path in files {
            let digest = self.digest(&path).map_err(|error| (path.clone(), error))?;
            digests.insert(path, digest);
        }
        Ok(digests)
    }

    /// Teacher code may import any module of the bundle. Another test file or a file of data counts only where the
    /// code mentions it, so that editing one item's tests leaves the other items' results standing.
    fn add_dependencies(&mut self, item: &Item, layout: Option<&ItemLayout>, files: &mut BTreeSet<String>) {
        let own_files = match layout {
            Some(layout) => &layout.within_reach,
            None => &*self.own_files.get_or_insert_with(|| self.folder.own_files()),
        };
        if !files.is_empty() {
            files.extend(own_files.iter().filter(|path| path.ends_with(".py") && !is_test_file(path)).cloned());
        }
        let mut mentions: String = files.iter().filter_map(|path| self.folder.text(path).ok()).collect();
        mentions.extend(item.lint.iter().flat_map(|lint| &lint.command).map(String::as_str));
        let settings = item.lint.is_some() || !item.suite.is_empty();
        let used = |path: &&String| is_mentioned(path, &mentions) || (settings && SETTINGS.contains(&path.as_str()));
        files.extend(own_files.iter().filter(|path| **path != item.spec).filter(used).cloned());
    }

    fn digest(&mut self, path: &str) -> io::Result<String> {
        if let Some(digest) = self.known.get(path) {
            return Ok(digest.clone());
        }
        let digest = sha256_of_file(&self.folder.root.join(path))?;
        self.known.insert(path.to_owned(), digest.clone());
        Ok(digest)
    }
}

/// The files that run with the whole bundle to read.
fn teacher_code(item: &Item) -> BTreeSet<String> {
    let mut files: BTreeSet<_> = item.imports.iter().chain(&item.suite).cloned().collect();
    for expect in item.units.iter().flat_map(|unit| &unit.cases).map(|case| &case.expect) {
        files.extend(expect.reference.as_ref().map(|reference| reference.file.clone()));
        if let Some(Check::Python { path }) = &expect.check {
            files.insert(path.clone());
        }
    }
    files
}

/// Whether `code` has the file's name, its module's name, or one of its folders at the start of a string.
fn is_mentioned(path: &str, code: &str) -> bool {
    let mut parts = Path::new(path).iter().filter_map(|part| part.to_str());
    let name = parts.next_back().unwrap_or(path);
    code.contains(name.strip_suffix(".py").unwrap_or(name))
        || parts.any(|folder| ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{folder}"))))
}
