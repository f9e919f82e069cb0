//! Reads what a suite's `[meta]` says about the course as a whole: who owns which paths, and which tests run how.

use sealmark_formats::language;

use super::advice::quoted;
use super::toml_reader::{Field, Table};
use crate::paths::{is_covered, is_glob};
use crate::tests_folder::TestsFolder;

/// The keys that mean nothing without a `suite`.
const SUITE_KEYS: [&str; 3] = ["together", "exclude", "private"];

/// A spec's word on the course, besides what its item holds.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// The spec's file, if there is one.
    pub spec: Option<String>,
    /// `name`, which `suite = true` can do without.
    pub name: Option<String>,
    /// The folders, globs and data files in `file`.
    pub student: Vec<String>,
    pub private: Vec<String>,
    /// `solution`, where it names a folder. It ends with `/`.
    pub solution_folder: Option<String>,
}

pub fn read(meta: &Table, folder: &TestsFolder) -> Declared {
    if !meta.mentions("suite") {
        for field in meta.present(&SUITE_KEYS) {
            field.report(format_args!("`{}` is for unittest and pytest files: add a `suite`, or remove it", field.key));
        }
        return Declared::default();
    }
    let areas = meta.one_or_many("file").into_iter().filter(|field| is_area(*field, folder));
    let solution = meta.get("solution").filter(|field| is_solution_folder(meta, *field, folder));
    Declared {
        spec: Some(meta.whole.spec_file.name.to_owned()),
        name: meta.get("name").and_then(|field| field.value.as_str()).map(|name| name.trim().to_owned()),
        student: areas.filter_map(|field| pattern(field, "the submission")).collect(),
        private: meta.one_or_many("private").into_iter().filter_map(|field| private(field, folder)).collect(),
        solution_folder: solution.and_then(|field| field.path("the tests folder")).map(|path| path + "/"),
    }
}

/// `suite = true`: the course is graded as it would be with no spec.
pub fn is_whole_course(meta: &Table) -> bool {
    meta.get("suite").is_some_and(|field| field.value.as_bool() == Some(true))
}

/// Whether this entry of a suite's `file` is a folder, a glob or a data file, and not one source file.
pub fn is_area(field: Field, folder: &TestsFolder) -> bool {
    let Some(text) = field.value.as_str().map(str::trim) else { return false };
    let is_source = language::is_source(text) || text.ends_with(".ipynb");
    let is_folder = folder.root.join(text).is_dir() && !folder.has_file(&format!("{text}.py"));
    is_glob(text) || (!is_source && (is_folder || text.contains(['/', '.'])))
}

pub fn is_solution_folder(meta: &Table, field: Field, folder: &TestsFolder) -> bool {
    is_whole_course(meta) && field.value.as_str().is_some_and(|path| folder.root.join(path.trim()).is_dir())
}

/// `together` or `exclude`.
pub fn test_patterns(meta: &Table, key: &str) -> Vec<String> {
    match meta.get(key).and_then(|field| field.value.as_bool()) {
        Some(true) if key == "together" => vec!["*".to_owned()],
        Some(false) if key == "together" => Vec::new(),
        _ => meta.one_or_many(key).into_iter().filter_map(Field::trimmed_text).collect(),
    }
}

fn pattern(field: Field, place: &str) -> Option<String> {
    let path = field.path(place)?;
    match glob::Pattern::new(&path) {
        Ok(_) => Some(path),
        Err(error) => field.reject(format_args!("{} in `{}` is no glob: {}", quoted(&path), field.key, error.msg)),
    }
}

/// A misspelt entry would leave the real file open to students.
fn private(field: Field, folder: &TestsFolder) -> Option<String> {
    let entry = pattern(field, "the tests folder")?;
    if folder.root.join(&entry).exists() || folder.own_files().iter().any(|path| is_covered(path, &entry)) {
        return Some(entry);
    }
    field.reject(format_args!("`private` names {}, which matches no file of the course: correct it", quoted(&entry)))
}
