//! Chooses each item's `files`: those that a student has to hand in for its tests to run.

use std::cmp::Reverse;

use sealmark_formats::plan::Item;

use crate::course::mentions::{How, Mention};
use crate::course::names;
use crate::course::owner::Owner;
use crate::course::survey::Survey;
use crate::paths::{is_covered, shared_depth, stem_of};

/// An item whose tests mention no file of the student's gets the nearest that another has.
pub fn files_of_each_item(survey: &Survey) -> Vec<Vec<String>> {
    let mut each: Vec<_> = survey.items.iter().map(|item| used_by(survey, item)).collect();
    let mut known: Vec<_> = survey.items.iter().take(1).flat_map(|item| item.files.clone()).collect();
    known.extend(each.iter().flatten().cloned());
    let declared = survey.course.files.iter().map(String::as_str).chain(survey.class.common_paths());
    let declared = declared.filter(|path| path.ends_with(".py") && stem_of(path) != "__init__");
    known.extend(declared.filter(|path| survey.declared_owner(path) == Some(Owner::Student)).map(str::to_owned));
    for (item, files) in survey.items.iter().zip(&mut each).filter(|(_, files)| files.is_empty()) {
        files.extend(known.iter().min_by_key(|file| Reverse(shared_depth(file, &item.spec))).cloned());
    }
    each
}

fn used_by(survey: &Survey, item: &Item) -> Vec<String> {
    let runs = survey.runs.iter().filter(|run| item.suite.iter().any(|test| test == run.test));
    let mut mentions: Vec<_> = runs.flat_map(|run| &run.mentions).filter(|it| survey.is_students(&it.module)).collect();
    let mut files = Vec::new();
    if !item.whole_course && !item.files.is_empty() {
        // Such a spec needs all that it names, and of its folders and globs what the tests import.
        files.clone_from(&item.files);
        mentions.retain(|it| {
            it.how == How::Import && survey.declared.student.iter().any(|entry| is_covered(&it.file, entry))
        });
    }
    let is_needed = |it: &&Mention| survey.share_in_package(&it.module, &it.file).owner == Owner::Student;
    let needed: Vec<_> = mentions.iter().copied().filter(is_needed).collect();
    for Mention { file, .. } in needed.iter().filter(|it| it.how == How::Import) {
        // `import shop` beside `import shop.cart` asks for no `shop.py`.
        let as_package = format!("{}/", file.trim_end_matches(".py"));
        if !files.contains(file) && !needed.iter().any(|other| other.file.starts_with(&as_package)) {
            files.push(file.clone());
        }
    }
    if files.is_empty() {
        // Only the tests that come to a name need its file, so one such file is enough to start with.
        let is_subject = |file: &str| item.suite.iter().any(|test| names::subject_of(test) == Some(stem_of(file)));
        let rank =
            |file: &&str| (stem_of(file) == "__init__", !is_subject(file), Reverse(survey.copies(file).handed_in));
        let in_packages =
            mentions.iter().flat_map(|it| survey.code_of(&it.module).into_iter().map(move |file| (it, file)));
        let in_packages =
            in_packages.filter(|(it, file)| survey.share_in_package(&it.module, file).owner == Owner::Student);
        let named = needed.iter().map(|it| it.file.as_str()).min_by_key(rank);
        files.extend(named.or_else(|| in_packages.map(|(_, file)| file).min_by_key(rank)).map(str::to_owned));
    }
    files
}
