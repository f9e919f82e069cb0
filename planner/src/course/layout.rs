//! Fills in each item from the owners of the course's files.

mod graded;
mod remedy;
mod shares;

use std::collections::{BTreeMap, BTreeSet};

use sealmark_formats::plan::Item;
use sealmark_formats::prepare::Mistake;

use self::shares::Shares;
use super::contents::Contents;
use super::libraries::Installed;
use super::owner::Owner;
use super::report::Report;
use super::survey::Survey;
use super::{data_rules, names, sample_folder};
use crate::intake::{Guess, Overlay, Sample};
use crate::paths::{folder_of, folders_around, is_covered, name_of, stem_of};
use crate::spec::Declared;

/// What settling has found, over all of a bundle's specs.
#[derive(Default)]
pub struct Settled {
    /// By the name of each item that takes the course whole.
    pub layouts: BTreeMap<String, ItemLayout>,
    pub report: Report,
    pub mistakes: Vec<Mistake>,
}

pub struct ItemLayout {
    pub overlay: Overlay,
    /// The course's files that its tests could reach. The rest belong to other assignments.
    pub within_reach: Vec<String>,
    /// Private files that its results depend on, even if no string names them.
    pub answers: Vec<String>,
}

/// Completes the items of one spec with a suite, or those of a course that has no spec.
pub fn settle(
    course: &Contents,
    class: &Sample,
    installed: Installed,
    declared: &Declared,
    items: &mut [Item],
    settled: &mut Settled,
) {
    let as_read = items.to_vec();
    let mut survey = Survey::new(course, class, &as_read, declared);
    survey.decide(installed);
    let graded = graded::files_of_each_item(&survey);
    settled.mistakes.extend(remedy::refusals(&survey, &graded));
    let homes = as_read.iter().flat_map(|item| &item.suite).map(|test| shares::home_of(test)).collect();
    for (item, files) in items.iter_mut().zip(graded) {
        item.files = files;
        let shares = Shares::of(&survey, item, &homes);
        for (path, decision) in &shares.decisions {
            settled.report.add(path, *decision);
        }
        item.student_paths = student_paths(item, &shares);
        if item.whole_course {
            add_course_files(&survey, item, &shares);
            add_solution(course, declared, item);
            settled.layouts.insert(item.name.clone(), layout(&survey, item, shares));
        }
    }
    for path in &course.files {
        settled.report.add_unless_claimed(path, data_rules::UNUSED);
    }
}

/// The `files` that these items would get with no class to go by, and no library installed but the well-known ones.
pub fn likely_files(course: &Contents, declared: &Declared, items: &[Item]) -> Vec<String> {
    let class = Sample::default();
    let mut survey = Survey::new(course, &class, items, declared);
    survey.decide(&|_| Some(Vec::new()));
    graded::files_of_each_item(&survey).concat()
}

/// The student's folders and files, besides `files`. A folder that holds something of the teacher's is spelt out.
fn student_paths(item: &Item, shares: &Shares) -> Vec<String> {
    let teachers: Vec<_> = shares.paths_of(&[Owner::Given, Owner::Private]).collect();
    let is_wholly_students = |folder: &&str| {
        shares.student_folders.iter().any(|own| folder.starts_with(own))
            && !teachers.iter().any(|path| path.starts_with(folder))
    };
    // Tests import a starter file from the student only as part of a package.
    let is_in_package = |path: &&str| shares.student_folders.iter().any(|folder| path.starts_with(folder));
    let own_files = shares.paths_of(&[Owner::Student]).chain(shares.paths_of(&[Owner::Starter]).filter(is_in_package));
    let mut paths = BTreeSet::new();
    for path in own_files.chain(shares.student_folders.iter().map(String::as_str)) {
        match folders_around(path).rev().find(is_wholly_students) {
            Some(folder) => _ = paths.insert(folder.trim_end_matches('/')),
            None if path.ends_with('/') || item.files.iter().any(|file| file == path) => {}
            None => _ = paths.insert(path),
        }
    }
    paths.into_iter().map(str::to_owned).collect()
}

fn add_course_files(survey: &Survey, item: &mut Item, shares: &Shares) {
    let is_listed = |path: &str| item.data_files.iter().chain(&item.shared).any(|entry| is_covered(path, entry));
    let given: Vec<_> = shares.paths_of(&[Owner::Given]).filter(|path| !is_listed(path)).map(str::to_owned).collect();
    item.data_files.extend(given);
    item.starter_files = shares.paths_of(&[Owner::Starter]).map(str::to_owned).collect();
    let runs = survey.runs.iter().filter(|run| item.suite.iter().any(|test| test == run.test));
    let imported = runs.flat_map(|run| &run.mentions).filter(|it| survey.owner(&it.module) == Some(Owner::Given));
    let names: BTreeSet<_> = imported.filter(|it| !item.shared.contains(&it.file)).map(|it| &it.top_name).collect();
    item.given_modules = names.into_iter().cloned().collect();
}

/// One `solution` serves all the items of a course, so each gets the file that stands for its own first.
fn add_solution(course: &Contents, declared: &Declared, item: &mut Item) {
    let Some(first) = item.files.first() else { return };
    let beside = |folder: &str| sample_folder::path_in(course, folder, first);
    if let Some(folder) = &declared.solution_folder {
        item.solution = beside(folder);
    } else if let Some(file) = item.solution.take() {
        let stands_for_another = item.student_paths.iter().any(|path| name_of(path) == name_of(&file));
        let is_own = !stands_for_another || item.files.iter().any(|path| name_of(path) == name_of(&file));
        item.solution = if is_own { Some(file) } else { beside(folder_of(&file)) };
    }
    if item.solution.is_none() {
        item.sample_folder = sample_folder::find(course, &item.suite[0], &item.files);
        if item.sample_folder.as_deref().is_none_or(str::is_empty) {
            item.likely_solution = sample_folder::find_renamed(course, shares::home_of(&item.suite[0]), &item.files);
        }
    }
}

fn layout(survey: &Survey, item: &Item, shares: Shares) -> ItemLayout {
    let course = survey.course;
    let students_files: BTreeSet<_> = shares.paths_of(&[Owner::Student, Owner::Starter]).map(str::to_owned).collect();
    let own_folders: BTreeSet<_> =
        students_files.iter().chain(&shares.student_folders).flat_map(|path| folders_around(path)).collect();
    let mut overlay = Overlay::default();
    let mut answers = Vec::new();
    for (path, decision) in shares.decisions.iter().filter(|(_, decision)| decision.owner >= Owner::Given) {
        overlay.teachers_files.insert(path.clone());
        let folders = folders_around(path).filter(|folder| !own_folders.contains(folder));
        let is_in_own_package = shares.student_folders.iter().any(|folder| path.starts_with(folder));
        let holds_tests_or_data = names::is_in_tests_folder(path) || !(path.ends_with(".py") || is_in_own_package);
        if holds_tests_or_data && *decision != data_rules::UNUSED {
            overlay.teachers_folders.extend(folders.map(str::to_owned));
        }
        let is_used = path.ends_with(".py") || shares.named.contains(path);
        if decision.is_guess && is_used && !names::is_result_name(path) {
            let guess = |fingerprint| Guess { fingerprint, remedy: remedy::if_students(survey, path) };
            overlay.guesses.extend(course.fingerprint(path).map(|fingerprint| (path.clone(), guess(fingerprint))));
        }
        if decision.reason == data_rules::ANSWERS {
            answers.push(path.clone());
        }
    }
    overlay.teachers_folders.extend(shares.other_homes.iter().map(|home| (*home).to_owned()));
    let has_code = |path: &&String| path.ends_with(".py") && stem_of(path) != "__init__";
    let stand_ins = item.starter_files.iter().filter(has_code);
    overlay.stand_ins = stand_ins.map(|path| (path.clone(), remedy::if_students(survey, path))).collect();
    let imported = survey.imported.values().flatten().filter(|module| survey.owner(module) == Some(Owner::Private));
    overlay.private_modules = imported.map(|module| (module.clone(), remedy::if_given(survey, module))).collect();
    overlay.students_files = students_files;
    overlay.named_by_tests = shares.in_tests.0;
    ItemLayout { overlay, within_reach: shares.within_reach.into_iter().map(str::to_owned).collect(), answers }
}
