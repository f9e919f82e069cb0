//! Presents a teacher's solution or reference as a submission, so that it runs the way a student's work does.

use std::path::Path;
use std::{fs, io};

use sealmark_formats::plan::{Content, Item, Obstacle, Origin, Student, Submission, SubmittedFile, digest_of, sha256};

use crate::graders::contents;
use crate::python;
use crate::tests_folder::{TestsFolder, is_test_file, read_text};

/// A folder of the solution gives no more files than this, and no data file larger than that.
const MAX_FILES: usize = 500;
const MAX_DATA_BYTES: u64 = 1 << 20;

/// `file` under the name of the item's graded file, with the bundle's modules that it imports.
///
/// Where the item has several files or whole packages, the others lie beside `file` under their own names.
pub fn submission(bundle: &Path, item: &Item, file: &str) -> io::Result<Submission> {
    let (folder, own_name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
    // `key/shop/main.py` stands for `shop/main.py`, whose package lies in `key/`.
    let in_shape = item.files.iter().find_map(|name| Some((name.as_str(), folder_before(file, name)?)));
    let (graded_name, root) = in_shape.unwrap_or((item.files.first().map_or(own_name, String::as_str), folder));
    let source = contents::code(file, &read_text(&bundle.join(file))?).map_err(io::Error::other)?;
    let mut wanted = item.files.clone();
    wanted.extend(python::imported_files(&source));
    let mut files = vec![submitted(graded_name, source)];
    while let Some(name) = wanted.pop() {
        if name == own_name || files.iter().any(|file| file.path == name) {
            continue;
        }
        // A module that the bundle lacks is a library.
        if let Some(source) = read_module(bundle, item, [root, folder], &name) {
            wanted.extend(python::imported_files(&source));
            files.push(submitted(&name, source));
        }
    }
    add_paths(bundle, item, root, &item.student_paths, &mut files)?;
    Ok(with_digest(files))
}

/// The item's `solution`, or else the bundle's own version of the student's files, which may be only a starter.
pub fn sample(bundle: &Path, item: &Item) -> io::Result<Option<Submission>> {
    if let Some(file) = &item.solution {
        return submission(bundle, item, file).map(Some);
    }
    let Some(folder) = &item.sample_folder else { return Ok(None) };
    if let Some(copy) = item.grader_tests.as_ref().and_then(|tests| tests.copies.first()) {
        return submission(bundle, item, copy).map(Some);
    }
    let mut files = Vec::new();
    for name in &item.files {
        // A solution's folder often leaves out the `src/` that the student's files lie in.
        let tails = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
        let mut places = [name.as_str()].into_iter().chain(tails).map(|tail| bundle.join(folder).join(tail));
        let Some(path) = places.find(|path| path.is_file()) else { return Ok(None) };
        files.push(submitted(name, read_text(&path)?));
    }
    let whole_folder = [String::new()];
    let paths = if folder.is_empty() { &item.student_paths[..] } else { &whole_folder };
    add_paths(bundle, item, folder, paths, &mut files)?;
    Ok(Some(with_digest(files)))
}

/// `key/` for `key/shop/main.py` and `shop/main.py`.
fn folder_before<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    path.strip_suffix(name).filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// Looks beside the solution, then among the item's `imports`, then at the top of the bundle.
fn read_module(bundle: &Path, item: &Item, solution_folders: [&str; 2], name: &str) -> Option<String> {
    let mut paths = solution_folders.map(|folder| format!("{folder}{name}")).to_vec();
    paths.extend(item.imports.iter().find(|path| Path::new(path).ends_with(name)).cloned());
    paths.push(name.to_owned());
    paths.iter().find_map(|path| read_text(&bundle.join(path)).ok())
}

/// Adds these files and folders of the bundle's folder `root`, without the tests among them.
fn add_paths(
    bundle: &Path,
    item: &Item,
    root: &str,
    paths: &[String],
    files: &mut Vec<SubmittedFile>,
) -> io::Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let folder = TestsFolder { root: bundle.join(root), submissions: Vec::new() };
    let mut names = folder.own_files();
    names.retain(|name| paths.iter().any(|path| Path::new(name).starts_with(path)));
    names.retain(|name| !is_test_file(name) && !item.suite.contains(name) && !name.ends_with("conftest.py"));
    names.retain(|name| files.iter().all(|file| file.path != *name));
    names.sort_by_key(|name| !name.ends_with(".py"));
    for name in names.into_iter().take(MAX_FILES) {
        let path = folder.root.join(&name);
        if name.ends_with(".py") {
            files.extend(read_text(&path).ok().map(|text| submitted(&name, text)));
        } else if fs::metadata(&path)?.len() <= MAX_DATA_BYTES {
            let sha256 = sha256(&fs::read(&path)?);
            let content = Content::Origin(Origin { path, entries: Vec::new() });
            files.push(SubmittedFile { path: name, sha256, content, cells: Vec::new(), text_cells: Vec::new() });
        }
    }
    Ok(())
}

fn submitted(path: &str, text: String) -> SubmittedFile {
    let sha256 = sha256(text.as_bytes());
    SubmittedFile {
        path: path.to_owned(),
        sha256,
        content: Content::Text(text),
        cells: Vec::new(),
        text_cells: Vec::new(),
    }
}

fn with_digest(files: Vec<SubmittedFile>) -> Submission {
    let digests: Vec<_> = files.iter().map(|file| (&file.path, &file.sha256)).collect();
    Submission { digest: digest_of(&digests), files, ..Submission::default() }
}

/// The one student of `--check` without files, if any item has a solution or a sample.
pub(crate) fn student(items: &[Item]) -> Option<Student> {
    let units = items.iter().map(|item| item.units.len()).sum();
    let student = Student { id: "solution".to_owned(), units, ..Student::default() };
    items.iter().any(|item| item.solution.is_some() || item.sample_folder.is_some()).then_some(student)
}

/// That student's work for each item.
pub(crate) fn submissions(bundle: &Path, items: &[Item]) -> Vec<Submission> {
    let missing = |reason| Submission { obstacle: Some(Obstacle::NoFile(reason)), ..Submission::default() };
    let for_item = |item: &Item| match sample(bundle, item) {
        Ok(Some(submission)) => submission,
        Ok(None) => missing(format!("{} names no `solution`", item.spec)),
        Err(error) => missing(format!("cannot read the solution of {}: {error}", item.spec)),
    };
    items.iter().map(for_item).collect()
}
