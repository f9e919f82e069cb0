//! Finds what students are given, in a folder that may also hold solutions, grades and anything else.

use sealmark_formats::plan::GraderTests;

use super::{contents, is_notebook, stem};
use crate::python;
use crate::tests_folder::TestsFolder;

/// A file that only a test mentions stays the teacher's, if its name has one of these.
const ANSWER_WORDS: [&str; 4] = ["expect", "sol", "answer", "key"];
const NEVER_GIVEN: [&str; 3] = [".py", ".ipynb", ".ok"];

/// The modules that the teacher's copy imports, and the data that they or the tests mention.
pub fn files(folder: &TestsFolder, tests: &GraderTests) -> Vec<String> {
    let mut candidates = folder.own_files();
    candidates.retain(|path| !tests.sources().any(|source| source == path) && !path.starts_with("tests/"));
    let mut code: Vec<_> = tests.copies.iter().filter_map(|copy| code_of(folder, copy)).collect();
    let mut given = Vec::new();
    let is_copy = |path: &str| tests.copies.iter().any(|copy| stem(copy) == stem(path));
    let mut modules: Vec<_> = candidates.iter().filter(|path| path.ends_with(".py") && !is_copy(path)).collect();
    let mut followed = 0;
    while let Some(text) = code.get(followed).cloned() {
        let imported = python::names_in_imports(&text);
        for path in modules.extract_if(.., |path| imported.contains(&top_name(path))) {
            code.extend(code_of(folder, path));
            given.push(path.clone());
        }
        followed += 1;
    }
    let test_code = tests.tests.iter().filter(|path| !is_notebook(path)).filter_map(|path| folder.text(path).ok());
    let test_code: Vec<_> = test_code.collect();
    for path in candidates.iter().filter(|path| !NEVER_GIVEN.iter().any(|ending| path.ends_with(ending))) {
        let may_be_answer = ANSWER_WORDS.iter().any(|word| path.to_lowercase().contains(word));
        if is_mentioned(path, &code, may_be_answer) || (!may_be_answer && is_mentioned(path, &test_code, true)) {
            given.push(path.clone());
        }
    }
    given.sort();
    given
}

/// The teacher's own modules whose names these files have anywhere, since a test may import one.
pub fn modules_mentioned(folder: &TestsFolder, paths: &[String]) -> Vec<String> {
    let text: String = paths.iter().filter_map(|path| folder.text(path).ok()).collect();
    folder.own_files().into_iter().filter(|path| path.ends_with(".py") && text.contains(stem(path))).collect()
}

fn code_of(folder: &TestsFolder, path: &str) -> Option<String> {
    contents::code(path, &folder.text(path).ok()?).ok()
}

fn top_name(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

/// By its name or, unless `only_by_name`, by its folder or by a pattern such as `f"{year}.csv"`.
fn is_mentioned(path: &str, code: &[String], only_by_name: bool) -> bool {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    let mut spellings: Vec<_> = ["'", "\"", "/"].iter().map(|before| format!("{before}{name}")).collect();
    spellings.retain(|_| name.contains('.'));
    let ending = name.rfind('.').map(|dot| &name[dot..]).filter(|_| !only_by_name);
    match ending {
        Some(ending) if parent.is_empty() => spellings.extend(["*", "}"].map(|before| format!("{before}{ending}"))),
        Some(_) => spellings.extend(["'", "\"", "./"].map(|before| format!("{before}{parent}/"))),
        None => {}
    }
    code.iter().any(|text| spellings.iter().any(|spelling| text.contains(spelling)))
}
