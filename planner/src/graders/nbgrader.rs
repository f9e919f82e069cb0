//! An nbgrader assignment is the folder `source/NAME`. Each of its notebooks is an item.

use sealmark_formats::plan::{Grader, GraderTests};
use sealmark_formats::prepare::Mistake;

use super::{Found, at_most_one, candidates, is_notebook, item, json, mistake, rooted_at, stem};
use crate::tests_folder::TestsFolder;

pub fn find(folder: &TestsFolder, only_file: Option<&str>) -> Result<Option<Found>, Mistake> {
    let notebooks = graded_notebooks(folder, only_file)?;
    if notebooks.is_empty() {
        return if only_file.is_none() { find_below(folder) } else { Ok(None) };
    }
    let mut given = folder.own_files();
    given.retain(|path| !is_notebook(path) && path != "assignment.toml");
    let assignment = folder.root.file_name().map(|name| name.to_string_lossy().into_owned());
    let mut items = Vec::new();
    for notebook in notebooks {
        let mut tests = GraderTests::new(Grader::Nbgrader, vec![notebook.clone()]);
        tests.copies.push(notebook.clone());
        tests.assignment.clone_from(&assignment);
        let mut item = item(stem(&notebook), &notebook, std::slice::from_ref(&notebook), tests);
        if given.contains(&item.files[0]) {
            return Err(mistake(
                &notebook,
                format!("its code runs as {}, which lies beside it: rename one", item.files[0]),
            ));
        }
        item.data_files.clone_from(&given);
        items.push(item);
    }
    Ok(Some(Found { folder: folder.clone(), items }))
}

fn graded_notebooks(folder: &TestsFolder, only_file: Option<&str>) -> Result<Vec<String>, Mistake> {
    let names = candidates(folder, only_file);
    let mut notebooks = Vec::new();
    for name in names.iter().filter(|name| is_notebook(name)) {
        // One that is damaged must not drop out of the maximum.
        let is_nbgraders = folder.text(name).is_ok_and(|text| text.contains("\"nbgrader\""));
        let notebook = json(folder, name, is_nbgraders)?;
        let mut settings = notebook["cells"].as_array().into_iter().flatten().map(|cell| &cell["metadata"]["nbgrader"]);
        if settings.any(|cell| cell["grade"] == true || cell["task"] == true) {
            notebooks.push(name.clone());
        }
    }
    Ok(notebooks)
}

/// `-t` may name the course's folder or its `source`, if that has one assignment.
fn find_below(folder: &TestsFolder) -> Result<Option<Found>, Mistake> {
    let source = if folder.root.ends_with("source") { "" } else { "source/" };
    let below = |path: &str| rooted_at(folder, &folder.root.join(path));
    let mut assignments = Vec::new();
    for name in folder.names(source).unwrap_or_default().iter().filter(|name| !name.starts_with('.')) {
        let path = format!("{source}{name}");
        if !graded_notebooks(&below(&path), None)?.is_empty() {
            assignments.push(path);
        }
    }
    at_most_one(assignments)?.map_or(Ok(None), |path| find(&below(&path), None))
}
