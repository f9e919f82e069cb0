//! otter's tests lie in an autograder's zip, in a `tests/` folder, or in the metadata of the teacher's notebook.

use sealmark_formats::plan::{Grader, GraderTests};
use sealmark_formats::prepare::Mistake;

use super::contents::Archive;
use super::{Found, at_most_one, candidates, handout, is_notebook, item, json, mistake, rooted_at, stem};
use crate::tests_folder::TestsFolder;

const SETTINGS: &str = "otter_config.json";
const GIVEN: &str = "files";
const TESTS: &str = "tests";
/// otter grades the one notebook that was handed in, whatever its name.
const ANY_NAME: &str = "notebook.ipynb";

pub fn find(folder: &TestsFolder, only_file: Option<&str>) -> Result<Option<Found>, Mistake> {
    let names = candidates(folder, only_file);
    if let Some(zip) = only_file.filter(|name| name.ends_with(".zip")) {
        return in_archive(folder, zip).map(Some);
    }
    let mut notebooks = Vec::new();
    let mut with_tests = Vec::new();
    for name in names.iter().filter(|name| is_notebook(name)) {
        let notebook = json(folder, name, only_file.is_some())?;
        if notebook["metadata"]["otter"]["tests"].as_object().is_some_and(|tests| !tests.is_empty()) {
            with_tests.push(name.clone());
        } else if folder.text(name).is_ok_and(|text| text.contains("# BEGIN QUESTION")) && only_file.is_some() {
            return Err(mistake(
                name,
                "this is a master notebook: run `otter assign`, and give -t its autograder folder",
            ));
        }
        notebooks.push(name.clone());
    }

    let zips: Vec<_> = names.iter().filter(|name| name.contains("autograder") && name.ends_with(".zip")).collect();
    let test_files =
        if only_file.is_none_or(is_notebook) { test_files(folder, &format!("{TESTS}/")) } else { Vec::new() };
    if let Some(notebook) = at_most_one(with_tests)?.filter(|_| test_files.is_empty() || only_file.is_some()) {
        return Ok(Some(in_folder(folder, vec![notebook.clone()], Some(notebook))));
    }
    if !test_files.is_empty() {
        return Ok(Some(in_folder(folder, test_files, only_one(notebooks))));
    }
    if let [zip] = zips[..]
        && let Ok(found) = in_archive(folder, zip)
    {
        return Ok(Some(found));
    }
    Ok(in_tests_folder(folder, only_file))
}

/// `-t` names the test files' own folder, or one of them.
fn in_tests_folder(folder: &TestsFolder, only_file: Option<&str>) -> Option<Found> {
    let mut files = test_files(folder, "");
    files.retain(|file| only_file.is_none_or(|only| only == file));
    if files.is_empty() {
        return None;
    }
    let above = rooted_at(folder, folder.root.parent()?);
    if let Some(ok) = super::ok::find(&above, None).ok().flatten().filter(|_| only_file.is_none()) {
        return Some(ok);
    }
    let notebook = only_one(candidates(&above, None).into_iter().filter(|name| is_notebook(name)).collect());
    let is_assignment = notebook.is_some() || above.has_file(SETTINGS);
    if !is_assignment || !folder.root.ends_with(TESTS) {
        return Some(in_folder(folder, files, None));
    }
    Some(in_folder(&above, files.iter().map(|file| format!("{TESTS}/{file}")).collect(), notebook))
}

fn in_folder(folder: &TestsFolder, test_files: Vec<String>, notebook: Option<String>) -> Found {
    let spec = test_files[0].clone();
    let mut tests = GraderTests::new(Grader::Otter, test_files);
    tests.copies.extend(notebook.clone());
    tests.settings = folder.has_file(SETTINGS).then(|| SETTINGS.to_owned());
    let is_unpacked = folder.has_file("run_otter.py") && folder.root.join(GIVEN).is_dir();
    tests.given_folder = is_unpacked.then(|| GIVEN.to_owned());
    let data_files = if is_unpacked { Vec::new() } else { handout::files(folder, &tests) };
    let handed_in = notebook.unwrap_or_else(|| ANY_NAME.to_owned());
    let mut item = item(stem(&handed_in), &spec, std::slice::from_ref(&handed_in), tests);
    item.data_files = data_files;
    Found { folder: folder.clone(), items: vec![item] }
}

fn in_archive(folder: &TestsFolder, zip: &str) -> Result<Found, Mistake> {
    let archive = Archive::open(&folder.root.join(zip)).map_err(|error| mistake(zip, error))?;
    let is_test = |path: &&str| {
        let name = path.strip_prefix("tests/").unwrap_or("/");
        name.ends_with(".py") && !name.contains('/') && !name.starts_with(['_', '.'])
    };
    let mut test_files: Vec<_> = archive.paths().filter(is_test).map(str::to_owned).collect();
    test_files.sort();
    let has = |wanted: &str| archive.paths().any(|path| path == wanted);
    if test_files.is_empty() || !(has("run_otter.py") || has(SETTINGS)) {
        return Err(mistake(zip, "this is no autograder of otter's: unpack it, and give -t the folder"));
    }
    let mut tests = GraderTests::new(Grader::Otter, test_files);
    tests.archive = Some(zip.to_owned());
    tests.settings = has(SETTINGS).then(|| SETTINGS.to_owned());
    tests.given_folder = Some(GIVEN.to_owned());
    // `otter assign` calls it `lab01-autograder_DATE.zip`.
    let handed_in = zip.split_once("-autograder").map_or(ANY_NAME.to_owned(), |(name, _)| format!("{name}.ipynb"));
    let item = item(stem(&handed_in), zip, std::slice::from_ref(&handed_in), tests);
    Ok(Found { folder: folder.clone(), items: vec![item] })
}

/// The test files in this folder, which is empty or ends with a slash.
fn test_files(folder: &TestsFolder, inside: &str) -> Vec<String> {
    let is_test = |text: String| {
        let sets = |name: &str| text.lines().any(|line| line.split('=').next().is_some_and(|it| it.trim_end() == name));
        sets("OK_FORMAT") || (sets("test") && text.contains("suites")) || text.contains("otter.test_files")
    };
    let paths = folder.names(inside).unwrap_or_default().into_iter().map(|name| format!("{inside}{name}"));
    paths.filter(|path| path.ends_with(".py") && folder.text(path).is_ok_and(is_test)).collect()
}

fn only_one(mut paths: Vec<String>) -> Option<String> {
    paths.pop().filter(|_| paths.is_empty())
}
