//! A teacher's solution or reference as a submission.

use std::io;
use std::path::Path;

use crate::bundle::read_text;
use crate::plan::{Content, Item, Obstacle, Student, Submission, SubmittedFile, digest_of, sha256};
use crate::python;

/// `file` under the name of the item's graded file, with the bundle's modules that it imports.
///
/// Where the item has several files, the others lie beside `file` under their own names.
pub fn submission(bundle: &Path, item: &Item, file: &str) -> io::Result<Submission> {
    let (home, own_name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
    let stands_for = item.files.iter().find(|name| *name == own_name).or(item.files.first());
    let mut files = vec![submitted(stands_for.map_or(own_name, String::as_str), read_text(&bundle.join(file))?)];
    let mut wanted = [item.files.clone(), python::imported_files(files[0].text().unwrap_or_default())].concat();
    while let Some(name) = wanted.pop() {
        let listed = item.imports.iter().find(|path| Path::new(path).ends_with(&name)).cloned();
        let mut places = [Some(format!("{home}{name}")), listed, Some(name.clone())].into_iter().flatten();
        if name != own_name
            && files.iter().all(|file| file.path != name)
            && let Some(text) = places.find_map(|path| read_text(&bundle.join(path)).ok())
        {
            wanted.extend(python::imported_files(&text));
            files.push(submitted(&name, text));
        }
    }
    let digests: Vec<_> = files.iter().map(|file| (&file.path, &file.sha256)).collect();
    Ok(Submission { digest: digest_of(&digests), files, ..Submission::default() })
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
    let work = |item: &Item| {
        let file = item.solution.as_ref().ok_or_else(|| format!("{} names no `solution`", item.spec))?;
        submission(bundle, item, file).map_err(|error| format!("cannot read {file}: {error}"))
    };
    let absent = |why| Submission { obstacle: Some(Obstacle::NoFile(why)), ..Submission::default() };
    items.iter().map(|item| work(item).unwrap_or_else(absent)).collect()
}
