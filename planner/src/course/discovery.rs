//! Finds the test files of a course.

use super::contents::Contents;
use super::names::is_in_solution_folder;
use crate::paths::{folder_names, folder_of, is_covered, name_of, stem_of};
use crate::tests_folder::is_test_file;

/// What pytest keeps out of unless `norecursedirs` says otherwise.
const SKIPPED_FOLDERS: [&str; 6] = ["*.egg", "build", "dist", "node_modules", "venv", "site-packages"];

/// The files to make items of, in order. Each kind of file counts only if the course has none of the kinds before.
pub fn test_files(course: &Contents) -> Vec<String> {
    let everywhere = named_like_tests(course);
    let mut as_configured = everywhere.clone();
    as_configured.retain(|path| !is_in_solution_folder(path) && is_searched(course, path));
    let mut in_test_paths = as_configured.clone();
    in_test_paths.retain(|path| course.pytest.paths("testpaths").any(|entry| is_covered(path, entry)));
    // These may make their tests only when they run.
    let at_top = course.code_of_top().filter(|path| path.starts_with("test")).collect();
    let found = [in_test_paths, as_configured, everywhere, at_top].into_iter().find(|files| !files.is_empty());
    found.unwrap_or_default().into_iter().map(str::to_owned).collect()
}

/// The tests that were passed over for lying in a solution's folder, and that are no copies of chosen ones.
pub fn skipped_tests<'a>(course: &'a Contents, chosen: &[String]) -> Vec<&'a str> {
    let mut skipped = named_like_tests(course);
    skipped.retain(|path| is_in_solution_folder(path) && chosen.iter().all(|test| name_of(test) != name_of(path)));
    skipped
}

impl Contents<'_> {
    fn code_of_top(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str).filter(|path| path.ends_with(".py") && !path.contains('/'))
    }
}

fn named_like_tests<'a>(course: &'a Contents) -> Vec<&'a str> {
    let patterns = course.pytest.words("python_files");
    let is_collected = |path: &str| match patterns {
        [] => is_test_file(path),
        _ => patterns.iter().any(|pattern| is_covered(name_of(path), pattern) || is_covered(path, pattern)),
    };
    let code = course.files.iter().map(String::as_str).filter(|path| path.ends_with(".py"));
    let (collected, mut others): (Vec<_>, Vec<_>) = code.partition(|path| is_collected(path));
    let is_all_tests = collected.is_empty() && course.folder.root.ends_with("tests");
    others.retain(|path| patterns.is_empty() && (is_all_tests || has_wider_name(path)));
    others.retain(|path| name_of(path) != "conftest.py" && course.outline(path).has_tests);

    let candidates = [collected, others].concat();
    let mut tests = candidates.clone();
    // A file that a test imports is a helper, unless it is surely a test file too.
    tests.retain(|path| {
        ((is_collected(path) || matches!(stem_of(path), "test" | "tests")) && course.outline(path).has_tests)
            || !is_imported(course, path, &candidates)
    });
    tests.sort_unstable();
    tests
}

/// `test.py`, `tests.py`, `testlab.py`, `lab_tests.py`, or any name in a folder called `tests`.
fn has_wider_name(path: &str) -> bool {
    let stem = stem_of(path).to_lowercase();
    stem.starts_with("test")
        || stem.ends_with("_tests")
        || folder_names(path).any(|name| matches!(name, "test" | "tests"))
}

fn is_imported(course: &Contents, path: &str, tests: &[&str]) -> bool {
    let module = stem_of(path);
    let is_near = |test: &str| test.starts_with(folder_of(path)) || path.starts_with(folder_of(test));
    tests.iter().filter(|test| **test != path && is_near(test)).any(|test| {
        let outline = course.outline(test);
        let mut imports = outline.imports.iter();
        imports
            .any(|import| import.module.rsplit('.').next() == Some(module) || import.names.iter().any(|n| n == module))
    })
}

fn is_searched(course: &Contents, path: &str) -> bool {
    let skipped: Vec<_> = match course.pytest.words("norecursedirs") {
        [] => SKIPPED_FOLDERS.to_vec(),
        configured => configured.iter().map(String::as_str).collect(),
    };
    let is_skipped = |pattern: &&str| {
        is_covered(folder_of(path), pattern) || folder_names(path).any(|name| is_covered(name, pattern))
    };
    !skipped.iter().any(is_skipped)
}
