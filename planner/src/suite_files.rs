//! For `--scan`, which runs no Python: guesses which student files a suite tests, where its spec names none.

use sealmark_formats::plan::Item;

use crate::intake::Class;
use crate::python;
use crate::tests_folder::TestsFolder;

/// How many students are looked at to tell a graded file from a library.
const STUDENTS_SAMPLED: usize = 50;

/// The file name of each module that the item's suite imports from outside the bundle.
pub fn imported_by_suite(item: &Item, folder: &TestsFolder) -> Vec<String> {
    let mut files = Vec::new();
    for path in &item.suite {
        files.extend(python::imported_files(&folder.text(path).unwrap_or_default()));
    }
    files.retain(|name| !folder.has_file(name) || item.solution.as_ref() == Some(name));
    files.sort();
    files.dedup();
    files
}

/// Narrows such a guess to the files that some student has by that very name. The rest are libraries.
pub fn keep_handed_in(item: &mut Item, class: &Class) {
    let mut paths = Vec::new();
    let present = class.students().into_iter().enumerate().filter(|(_, student)| student.absence.is_none());
    for (index, _) in present.take(STUDENTS_SAMPLED) {
        // An item that asks for no file gets all that the student handed in.
        for submission in class.submissions(index, &[Item::default()]) {
            paths.extend(submission.files.into_iter().map(|file| file.path));
        }
    }
    item.files.retain(|name| paths.iter().any(|path| path.rsplit('/').next() == Some(name)));
}
