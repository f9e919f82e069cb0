//! An ok assignment is a folder with `NAME.ok`, which names the student's files and where the tests are.

use sealmark_formats::plan::{Grader, GraderTests};
use sealmark_formats::prepare::Mistake;
use serde_json::Value as Json;

use super::{Found, at_most_one, candidates, handout, is_notebook, item, json, mistake, stem};
use crate::tests_folder::TestsFolder;

pub fn find(folder: &TestsFolder, only_file: Option<&str>) -> Result<Option<Found>, Mistake> {
    let mut names = candidates(folder, only_file);
    // Other tools name their expected output so.
    names.retain(|name| name.ends_with(".ok") && folder.text(name).is_ok_and(|text| text.contains("\"src\"")));
    let Some(file) = at_most_one(names)? else { return Ok(None) };
    let settings = json(folder, &file, true)?;
    let sources = settings["src"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let sources: Vec<_> =
        sources.filter(|path| path.ends_with(".py") || is_notebook(path)).map(str::to_owned).collect();
    if sources.is_empty() {
        return Err(mistake(&file, "`src` names no Python file or notebook, so there is nothing to grade"));
    }
    let own_files = folder.own_files();
    if let Some(missing) = sources.iter().find(|path| !own_files.contains(path)) {
        return Err(mistake(&file, format!("`src` names {missing}: put your own copy of it beside this file")));
    }
    let patterns: Vec<_> = settings["tests"].as_object().into_iter().flat_map(|tests| tests.keys()).collect();
    let may_match = |path: &String| patterns.iter().any(|pattern| path.starts_with(fixed_start(pattern)));
    let tests =
        own_files.into_iter().filter(|path| path.ends_with(".py") && !sources.contains(path) && may_match(path));

    let mut tests = GraderTests::new(Grader::Ok, tests.collect());
    tests.copies.clone_from(&sources);
    tests.settings = Some(file.clone());
    let data_files = handout::files(folder, &tests);
    let mut item = item(stem(&file), &file, &sources, tests);
    item.data_files = data_files;
    Ok(Some(Found { folder: folder.clone(), items: vec![item] }))
}

/// `tests/` of `tests/*.py`. The reader of the tests matches the whole pattern.
fn fixed_start(pattern: &str) -> &str {
    pattern.split(['*', '?', '[', ':']).next().unwrap_or_default()
}
