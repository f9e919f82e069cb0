//! Recognises an assignment that was written for otter, nbgrader or ok, and makes its items.
//!
//! This finds the files: the tests, what students hand in, and what they are given. The tests themselves are listed by
//! `sealmark-harness --prepare`, which gets their text through [`contents`].

pub mod contents;
mod handout;
mod nbgrader;
mod ok;
mod otter;

use std::path::Path;

use sealmark_formats::plan::{GraderTests, Item};
use sealmark_formats::prepare::Mistake;
use serde_json::Value as Json;

use crate::tests_folder::{TestsFolder, is_test_file};

/// An assignment. Its folder may lie above or below the one that `-t` named.
pub(crate) struct Found {
    pub folder: TestsFolder,
    pub items: Vec<Item>,
}

/// `None` if it is no other grader's. `only_file` is the file in the folder that `-t` named, if it named one.
pub(crate) fn find(folder: &TestsFolder, only_file: Option<&str>) -> Result<Option<Found>, Mistake> {
    if only_file.is_none() && has_suite(folder) {
        return Ok(None);
    }
    for find_in in [ok::find, otter::find, nbgrader::find] {
        if let Some(found) = find_in(folder, only_file)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Files for pytest or unittest come first, whatever lies beside them.
fn has_suite(folder: &TestsFolder) -> bool {
    let is_suite = |text: String| text.contains("def test") && !text.contains("otter");
    candidates(folder, None).iter().any(|name| is_test_file(name) && folder.text(name).is_ok_and(is_suite))
}

/// The files that an item's results depend on, besides its data.
pub(crate) fn teacher_files(folder: &TestsFolder, tests: &GraderTests) -> Vec<String> {
    if let Some(archive) = &tests.archive {
        return vec![archive.clone()];
    }
    let mut files: Vec<_> = tests.sources().cloned().collect();
    files.extend(handout::modules_mentioned(folder, &files));
    files.extend(tests.given_folder.iter().flat_map(|given| folder.expand(given).unwrap_or_default()));
    files
}

/// `spec` is the file that a message about the item names. `handed_in` are the files that students write.
fn item(name: &str, spec: &str, handed_in: &[String], tests: GraderTests) -> Item {
    let as_python = |path: &String| format!("{}.py", path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem));
    Item {
        name: name.to_owned(),
        spec: spec.to_owned(),
        files: handed_in.iter().map(as_python).collect(),
        sample_folder: tests.copies.first().map(|_| String::new()),
        whole_course: true,
        grader_tests: Some(tests),
        ..Item::default()
    }
}

fn mistake(file: &str, message: impl Into<String>) -> Mistake {
    Mistake { file: file.to_owned(), line: None, message: message.into() }
}

fn is_notebook(path: &str) -> bool {
    path.ends_with(".ipynb")
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

/// The names in the folder, or the one that `-t` named.
fn candidates(folder: &TestsFolder, only_file: Option<&str>) -> Vec<String> {
    let mut names = only_file.map_or_else(|| folder.names("").unwrap_or_default(), |name| vec![name.to_owned()]);
    names.retain(|name| !name.starts_with('.'));
    names
}

/// A file that cannot be read is no grader's, unless `-t` named it.
fn json(folder: &TestsFolder, path: &str, is_named: bool) -> Result<Json, Mistake> {
    let text = folder.text(path).map_err(|error| format!("cannot be read: {error}"));
    let parsed = text.and_then(|text| serde_json::from_str(&text).map_err(|error| format!("not valid JSON: {error}")));
    match parsed {
        Err(message) if is_named => Err(mistake(path, message)),
        parsed => Ok(parsed.unwrap_or_default()),
    }
}

/// At most one of these files may be the assignment.
fn at_most_one(mut paths: Vec<String>) -> Result<Option<String>, Mistake> {
    if let [first, second, ..] = &paths[..] {
        return Err(mistake(first, format!("{second} is an assignment too: give -t the one to grade")));
    }
    Ok(paths.pop())
}

fn rooted_at(folder: &TestsFolder, root: &Path) -> TestsFolder {
    TestsFolder { root: root.to_owned(), ..folder.clone() }
}
