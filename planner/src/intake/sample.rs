//! What the class's first students handed in, as evidence of which of a course's files are theirs to write.

use std::collections::{BTreeSet, HashMap};

use sealmark_formats::plan::sha256;

use super::file_list::ListedFile;
use super::{name_match, python_file};
use crate::paths::{folder_before, folder_names, name_of, stem_of};

/// Larger files are taken to be unchanged.
pub const MAX_COMPARED_BYTES: u64 = 1 << 20;

/// Some students' files. It is empty where there is no class.
#[derive(Default)]
pub struct Sample<'a> {
    students: Vec<Work<'a>>,
}

/// How one of the course's paths fared in a sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct Copies {
    pub students: usize,
    pub handed_in: usize,
    /// Those that differ from the course's copy.
    pub changed: usize,
    /// How many different texts there are among those.
    pub versions: usize,
}

impl Copies {
    pub fn is_mostly_handed_in(self) -> bool {
        self.handed_in * 2 > self.students
    }

    pub fn is_mostly_changed(self) -> bool {
        self.changed * 2 > self.students
    }

    pub fn is_mostly_untouched(self) -> bool {
        self.changed * 2 < self.students
    }

    /// Most changed it, each in their own way. Neither one student nor an older handout can make it look so.
    pub fn is_rewritten(self) -> bool {
        self.is_mostly_changed() && self.versions >= 2 && self.versions * 2 >= self.changed
    }
}

impl<'a> Sample<'a> {
    pub(super) fn new(students: impl Iterator<Item = &'a [ListedFile]>) -> Self {
        Self { students: students.map(Work::new).collect() }
    }

    pub fn size(&self) -> usize {
        self.students.len()
    }

    /// `original` is the [`fingerprint`] of the course's copy, if it has one.
    pub fn copies(&self, path: &str, original: Option<&str>) -> Copies {
        let files: Vec<_> = self.students.iter().filter_map(|work| work.copy_of(path)).collect();
        let mut changed = Vec::new();
        if let Some(original) = original {
            changed.extend(files.iter().filter_map(|file| fingerprint_of(file, path)).filter(|each| each != original));
        }
        let versions = changed.iter().collect::<BTreeSet<_>>().len();
        Copies { students: self.size(), handed_in: files.len(), changed: changed.len(), versions }
    }

    /// Whether most have it under this very path, if perhaps inside a further folder.
    pub fn mostly_has_in_shape(&self, path: &str) -> bool {
        self.students.iter().filter(|work| work.in_shape(path).is_some()).count() * 2 > self.size()
    }

    /// The paths that most have.
    pub fn common_paths(&self) -> Vec<&'a str> {
        let mut counts = HashMap::<&str, usize>::new();
        for file in self.students.iter().flat_map(|work| work.files) {
            *counts.entry(&file.path).or_default() += 1;
        }
        counts.retain(|_, count| *count * 2 > self.size());
        let mut paths: Vec<_> = counts.into_keys().collect();
        paths.sort_unstable();
        paths
    }

    /// Each student's text of this Python file.
    pub fn sources(&self, path: &str) -> impl Iterator<Item = Option<String>> {
        self.students.iter().map(move |work| Some(python_file::load(work.copy_of(path)?, path).ok()?.decoded.text))
    }
}

/// A digest that is the same whatever line ends an editor gave the text.
pub fn fingerprint(content: &[u8]) -> String {
    let without_returns: Vec<_> = content.iter().copied().filter(|byte| *byte != b'\r').collect();
    sha256(without_returns.trim_ascii_end())
}

/// Of a student's file that stands for the course's `path`.
pub(super) fn fingerprint_of(file: &ListedFile, path: &str) -> Option<String> {
    if path.ends_with(".py") {
        Some(fingerprint(python_file::load(file, path).ok()?.decoded.text.as_bytes()))
    } else if file.size <= MAX_COMPARED_BYTES {
        Some(fingerprint(&file.read().ok()?))
    } else {
        None
    }
}

/// One student's files.
struct Work<'a> {
    files: &'a [ListedFile],
    /// By [`plain_name`], the shallowest first.
    by_name: HashMap<String, Vec<&'a ListedFile>>,
    /// How deep the student's topmost Python file lies.
    top_depth: usize,
}

impl<'a> Work<'a> {
    fn new(files: &'a [ListedFile]) -> Self {
        let mut sorted: Vec<_> = files.iter().collect();
        sorted.sort_by_key(|file| depth(file));
        let top_depth = sorted.iter().find(|file| name_match::is_python(&file.path)).map_or(0, |file| depth(file));
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for file in sorted {
            by_name.entry(plain_name(&file.path)).or_default().push(file);
        }
        Self { files, by_name, top_depth }
    }

    fn namesakes(&self, path: &str) -> impl Iterator<Item = &'a ListedFile> {
        self.by_name.get(&plain_name(path)).into_iter().flatten().copied()
    }

    fn in_shape(&self, path: &str) -> Option<&'a ListedFile> {
        self.namesakes(path).find(|file| folder_before(&file.path, path).is_some())
    }

    /// An LMS may have taken the file out of its folder, and a browser may have renamed it.
    fn copy_of(&self, path: &str) -> Option<&'a ListedFile> {
        self.in_shape(path).or_else(|| self.namesakes(path).find(|file| depth(file) <= self.top_depth))
    }
}

fn depth(file: &ListedFile) -> usize {
    folder_names(&file.path).count()
}

/// `lab1.py` for `a/Lab_1 (2).ipynb`.
fn plain_name(path: &str) -> String {
    let name = name_of(path);
    if !name_match::is_python(name) {
        return name.to_owned();
    }
    let original = name_match::original_name(name);
    format!("{}.py", name_match::squashed(stem_of(original.as_deref().unwrap_or(name))))
}
