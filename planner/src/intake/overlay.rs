//! What staging has to know of a course in order to lay a student's files over it.

use std::collections::{BTreeMap, BTreeSet};

use super::file_list::ListedFile;
use super::sample::{Sample, fingerprint_of};
use crate::paths::{folder_of, folders_around, name_of};
use crate::tests_folder::is_test_file;

/// The course's paths, as one item sees them.
#[derive(Debug, Default)]
pub struct Overlay {
    /// The teacher's tests, helpers and data.
    pub teachers_files: BTreeSet<String>,
    /// Folders in which this item has nothing of the student's.
    pub teachers_folders: BTreeSet<String>,
    /// The files that are the student's, as far as the course or its tests show them.
    pub students_files: BTreeSet<String>,
    /// The names in the tests' strings, among which are those of files that students must add.
    pub named_by_tests: BTreeSet<String>,
    /// The files that were only guessed to be the course's.
    pub guesses: BTreeMap<String, Guess>,
    /// The starter files that hold code, each with the remedy in case it should not stand in.
    pub stand_ins: BTreeMap<String, String>,
    /// Private modules that students' code imports, each with the remedy.
    pub private_modules: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Guess {
    /// Of the course's copy.
    pub fingerprint: String,
    /// A sentence on what to do if the guess is wrong.
    pub remedy: String,
}

impl Overlay {
    /// Whether it is part of a test run. No student's version of such a file is wanted.
    pub(super) fn is_part_of_tests(&self, path: &str) -> bool {
        let name = name_of(path);
        let is_copied_test = self.teachers_files.contains(path) && is_test_file(path);
        !self.students_files.contains(path) && (is_copied_test || matches!(name, "conftest.py" | "pytest.ini"))
    }

    /// Whether a student's file lies where the teacher's do. It then comes along only if the student's code names it.
    pub(super) fn is_in_teachers_place(&self, path: &str) -> bool {
        if self.teachers_files.contains(path) {
            return true;
        }
        let is_asked_for = self.students_files.contains(path) || self.named_by_tests.contains(name_of(path));
        !is_asked_for && folders_around(path).any(|folder| self.teachers_folders.contains(folder))
    }

    /// Whether a file that lies in the teacher's place is the student's own data, whose absence they should know of.
    pub(super) fn is_added_data(&self, path: &str) -> bool {
        let is_with_data = self.teachers_files.iter().any(|file| folder_of(file) == folder_of(path));
        is_with_data && !path.ends_with(".py") && !self.teachers_files.contains(path)
    }

    /// The course's path for a file that has lost its folder, if only one has that name.
    pub(super) fn path_named(&self, name: &str) -> Option<&str> {
        let mut paths = self.students_files.iter().filter(|path| name_of(path) == name);
        paths.next().filter(|_| paths.next().is_none()).map(String::as_str)
    }

    /// Says that the tests will not use the student's file, if that rests on a guess and the file was changed.
    pub(super) fn note_if_ignored(&self, file: &ListedFile, path: &str) -> Option<String> {
        let Guess { fingerprint, remedy } = self.guesses.get(path)?;
        let is_changed = fingerprint_of(file, path)? != *fingerprint;
        is_changed.then(|| format!("the tests use the course's {path}, not the changed \"{}\". {remedy}", file.path))
    }
}

/// Tells once for the class of each file of the course that takes the place of students' own, or that they miss.
pub(super) fn warnings<'a>(
    overlays: &BTreeMap<String, Overlay>,
    class: impl Iterator<Item = &'a [ListedFile]>,
) -> Vec<String> {
    let guesses: BTreeMap<_, _> = overlays.values().flat_map(|overlay| &overlay.guesses).collect();
    let stand_ins: BTreeMap<_, _> = overlays.values().flat_map(|overlay| &overlay.stand_ins).collect();
    let private: BTreeMap<_, _> = overlays.values().flat_map(|overlay| &overlay.private_modules).collect();
    if guesses.is_empty() && stand_ins.is_empty() && private.is_empty() {
        return Vec::new();
    }
    let class = Sample::new(class);
    let share = |count: usize| format!("{count} of {} submissions", class.size());
    let mut warnings = Vec::new();
    for (path, Guess { fingerprint, remedy }) in guesses {
        if let changed @ 1.. = class.copies(path, Some(fingerprint)).changed {
            warnings
                .push(format!("{path} was changed in {}, but the tests use the course's. {remedy}", share(changed)));
        }
    }
    let lacking =
        stand_ins.into_iter().map(|(path, remedy)| (path, remedy, class.size() - class.copies(path, None).handed_in));
    let lacking: Vec<_> = lacking.filter(|(.., count)| *count > 0).collect();
    if let Some((_, remedy, _)) = lacking.first() {
        let paths: Vec<_> = lacking.iter().map(|(path, _, count)| format!("{path} in {}", share(*count))).collect();
        warnings.push(format!("the course's copy stands in for {}. {remedy}", paths.join(", ")));
    }
    for (path, remedy) in private.into_iter().filter(|(path, _)| class.copies(path, None).handed_in == 0) {
        warnings.push(format!("a student's code imports {path}, which students do not get. {remedy}"));
    }
    warnings
}
