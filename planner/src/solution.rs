//! Presents a teacher's solution or reference as a submission, so that it runs the way a student's work does.

use std::io;
use std::path::Path;

use sealmark_formats::plan::{Content, Item, Obstacle, Student, Submission, SubmittedFile, digest_of, sha256};

use crate::python;
use crate::tests_folder::read_text;

/// `file` under the name of the item's graded file, with the bundle's modules that it imports.
///
/// Where the item has several files, the others lie beside `file` under their own names.
pub fn submission(bundle: &Path, item: &Item, file: &str) -> io::Result<Submission> {
    let (folder, own_name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
    let graded_name = match item.files.first() {
        Some(first) if !item.files.iter().any(|name| name == own_name) => first,
        _ => own_name,
    };
    let source = read_text(&bundle.join(file))?;
    let mut wanted = item.files.clone();
    wanted.extend(python::imported_files(&source));
    let mut files = vec![submitted(graded_name, source)];
    while let Some(name) = wanted.pop() {
        if name == own_name || files.iter().any(|file| file.path == name) {
            continue;
        }
        // A module that the bundle lacks is a library.
        if let Some(source) = read_module(bundle, item, folder, &name) {
            wanted.extend(python::imported_files(&source));
            files.push(submitted(&name, source));
        }
    }
    let digests: Vec<_> = files.iter().map(|file| (&file.path, &file.sha256)).collect();
    Ok(Submission { digest: digest_of(&digests), files, ..Submission::default() })
}

/// Looks beside the solution, then among the item's `imports`, then at the top of the bundle.
fn read_module(bundle: &Path, item: &Item, solution_folder: &str, name: &str) -> Option<String> {
    let mut paths = vec![format!("{solution_folder}{name}")];
    paths.extend(item.imports.iter().find(|path| Path::new(path).ends_with(name)).cloned());
    paths.push(name.to_owned());
    paths.iter().find_map(|path| read_text(&bundle.join(path)).ok())
}

fn submitted(path: &str, text: String) -> SubmittedFile {
    let sha256 = sha256(text.as_bytes());
    SubmittedFile { path: path.to_owned(), sha256, content: Content::Text(text), cells: Vec::new() }
}

/// The one student of `--check` without files, if any spec names a `solution`.
pub(crate) fn student(items: &[Item]) -> Option<Student> {
    let units = items.iter().map(|item| item.units.len()).sum();
    let student = Student { id: "solution".to_owned(), units, ..Student::default() };
    items.iter().any(|item| item.solution.is_some()).then_some(student)
}

/// That student's work for each item.
pub(crate) fn submissions(bundle: &Path, items: &[Item]) -> Vec<Submission> {
    let missing = |reason| Submission { obstacle: Some(Obstacle::NoFile(reason)), ..Submission::default() };
    let for_item = |item: &Item| match &item.solution {
        Some(file) => {
            submission(bundle, item, file).unwrap_or_else(|error| missing(format!("cannot read {file}: {error}")))
        }
        None => missing(format!("{} names no `solution`", item.spec)),
    };
    items.iter().map(for_item).collect()
}
