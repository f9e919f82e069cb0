//! Tells whether the tests on disk are still those that a record was made with. It runs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use sealmark_formats::plan::{Header, Item};

use super::spec_names::has_spec_name;
use crate::tests_folder::{is_test_file, sha256_of_file};

/// A plan's `spec_files`: those of the items, and any other in the folder, so that a new one can be told.
pub fn spec_files(folder: &Path, items: &[Item]) -> BTreeMap<String, String> {
    let paths = possible_specs(folder).chain(items.iter().map(|item| item.spec.clone()));
    paths.filter_map(|path| Some((path.clone(), regular_file_digest(&folder.join(path))?))).collect()
}

/// The files of the tests that were edited, removed or added since this plan was made.
///
/// There are none if the folder is gone, as on another machine. A plan without `spec_files` shows only the others.
pub fn changed_tests(plan: &Header) -> Vec<String> {
    if !plan.bundle.is_dir() {
        return Vec::new();
    }
    let mut planned = BTreeMap::new();
    for item in &plan.items {
        planned.extend(&item.teacher_files);
        planned.extend(item.case_files().map(|file| (&file.path, &file.sha256)));
        planned.extend(plan.spec_files.get_key_value(&item.spec));
    }
    planned.retain(|path, digest| regular_file_digest(&plan.bundle.join(path)).as_ref() != Some(*digest));
    let mut changed: BTreeSet<String> = planned.into_keys().cloned().collect();
    if !plan.spec_files.is_empty() {
        changed.extend(possible_specs(&plan.bundle).filter(|name| !plan.spec_files.contains_key(name)));
    }
    changed.into_iter().collect()
}

fn possible_specs(folder: &Path) -> impl Iterator<Item = String> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    files
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| has_spec_name(name) || is_test_file(name))
}

fn regular_file_digest(path: &Path) -> Option<String> {
    if path.is_file() { sha256_of_file(path).ok() } else { None }
}
