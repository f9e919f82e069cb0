//! Gives each file that one item could reach its owner: code from its module's, and data by the rules for data.

use std::collections::{BTreeMap, BTreeSet};

use sealmark_formats::plan::Item;

use crate::course::code_rules::{self, DECLARED};
use crate::course::data_rules::{self, DataFile};
use crate::course::owner::{Decision, Owner};
use crate::course::survey::Survey;
use crate::course::words::Words;
use crate::course::{names, sample_folder};
use crate::paths::{folder_of, folders_around, is_glob, name_of, parent_of, stem_of};
use crate::python::outline::Outline;

/// Every unit's folder is compared with the given files, so these are the most that come along unasked.
const MAX_GIVEN: Allowance = Allowance { files: 2000, bytes: 256 << 20 };
/// The same, for data that no code mentions.
const MAX_UNMENTIONED: Allowance = Allowance { files: 100, bytes: 4 << 20 };

struct Allowance {
    files: usize,
    bytes: u64,
}

pub struct Shares<'a> {
    /// By file. A student's file is there even if the course has no copy.
    pub decisions: BTreeMap<String, Decision>,
    pub student_folders: BTreeSet<String>,
    pub within_reach: Vec<&'a str>,
    /// The folders of the course's other assignments.
    pub other_homes: BTreeSet<&'a str>,
    pub in_tests: Words,
    /// The data files whose names some code holds.
    pub named: BTreeSet<String>,
}

/// The folder of a test's assignment: `hw1/` for `hw1/test_a.py` and for `hw1/tests/unit/test_a.py`.
pub fn home_of(test: &str) -> &str {
    let tests_folder = folders_around(test).rev().find(|folder| names::is_tests_folder(name_of(folder)));
    tests_folder.map_or(folder_of(test), parent_of)
}

impl<'a> Shares<'a> {
    /// `homes` has the folder of each assignment.
    pub fn of(survey: &Survey<'a>, item: &Item, homes: &BTreeSet<&'a str>) -> Self {
        let runs: Vec<_> = survey.runs.iter().filter(|run| item.suite.iter().any(|test| test == run.test)).collect();
        let mut in_tests = Words::default();
        for source in runs.iter().flat_map(|run| &run.sources) {
            in_tests.add(&survey.course.outline(source));
        }
        let used = runs.iter().flat_map(|run| &run.mentions).filter(|it| survey.decision(&it.module).is_some());
        let own_paths: Vec<_> = item.suite.iter().chain(&item.files).chain(used.map(|it| &it.file)).collect();
        let mut other_homes = homes.clone();
        other_homes.retain(|home| !own_paths.iter().any(|path| path.starts_with(home)) && !in_tests.has(name_of(home)));
        let is_near = |path: &str| !folders_around(path).any(|folder| other_homes.contains(folder));
        let within_reach = survey.course.files.iter().map(String::as_str).filter(|path| is_near(path)).collect();
        let modules: Vec<_> = survey.verdicts.keys().filter(|module| is_near(module)).collect();

        let mut shares = Self {
            decisions: BTreeMap::new(),
            student_folders: BTreeSet::new(),
            within_reach,
            other_homes,
            in_tests,
            named: BTreeSet::new(),
        };
        for module in modules {
            shares.add_module(survey, module);
        }
        shares.add_other_code(survey, item);
        if item.whole_course {
            shares.add_data(survey, item);
        } else {
            shares.add_siblings_of_solution(survey, item);
        }
        shares
    }

    pub fn paths_of(&self, owners: &[Owner]) -> impl Iterator<Item = &str> {
        self.decisions.iter().filter(|(_, decision)| owners.contains(&decision.owner)).map(|(path, _)| path.as_str())
    }

    fn add_module(&mut self, survey: &Survey, module: &str) {
        let Some(decision) = survey.decision(module) else { return };
        let is_students = decision.owner == Owner::Student;
        let mut files = survey.code_of(module);
        if !module.ends_with('/') {
            files = vec![module];
        } else if is_students {
            self.student_folders.insert(module.to_owned());
            let mentions = survey.runs.iter().flat_map(|run| &run.mentions);
            files.extend(mentions.filter(|it| it.module == module).map(|it| it.file.as_str()));
        }
        for file in files {
            let decision = if is_students { survey.share_in_package(module, file) } else { decision };
            self.decisions.insert(file.to_owned(), decision);
        }
    }

    /// What the spec names, and what is plainly the teacher's although these tests do not use it.
    fn add_other_code(&mut self, survey: &Survey, item: &Item) {
        let literal = survey.declared.student.iter().filter(|entry| !is_glob(entry));
        let (files, folders): (Vec<_>, Vec<_>) = literal.partition(|entry| {
            name_of(entry).contains('.') && survey.course.under(&format!("{entry}/")).next().is_none()
        });
        self.student_folders.extend(folders.into_iter().map(|folder| format!("{folder}/")));
        let common = if survey.declared.student.is_empty() { Vec::new() } else { survey.class.common_paths() };
        for path in item.files.iter().chain(files).map(String::as_str).chain(common) {
            if item.files.iter().any(|file| file == path) || survey.declared_owner(path) == Some(Owner::Student) {
                self.decisions.entry(path.to_owned()).or_insert(Decision::sure(Owner::Student, DECLARED));
            }
        }
        for path in self.within_reach.iter().filter(|path| path.ends_with(".py") || !item.whole_course) {
            let decision = if let Some(owner) = survey.declared_owner(path) {
                Decision::sure(owner, DECLARED)
            } else if survey.is_part_of_tests(path) {
                Decision::sure(Owner::Private, code_rules::TEST)
            } else if names::is_in_tests_folder(path) {
                Decision::sure(Owner::Private, code_rules::IN_TESTS_FOLDER)
            } else if names::is_in_solution_folder(path) || names::is_solution_name(stem_of(path)) {
                Decision::sure(Owner::Private, code_rules::SOLUTION)
            } else {
                continue;
            };
            self.decisions.entry((*path).to_owned()).or_insert(decision);
        }
    }

    /// `key/util.py` beside `key/lab.py` shows that the bundle's different `util.py` is only a starter.
    fn add_siblings_of_solution(&mut self, survey: &Survey, item: &Item) {
        let course = survey.course;
        let folder = folder_of(item.solution.as_deref().unwrap_or_default());
        for sibling in course.under(folder).filter(|path| !folder.is_empty() && path.ends_with(".py")) {
            let path = &sibling[folder.len()..];
            let is_open = self.decisions.get(path).is_none_or(|decision| decision.is_guess);
            if course.has(path) && is_open && course.fingerprint(path) != course.fingerprint(sibling) {
                self.decisions.insert(path.to_owned(), Decision::sure(Owner::Student, "the solution has it"));
            }
        }
    }

    fn add_data(&mut self, survey: &Survey, item: &Item) {
        let course = survey.course;
        let in_students_code = self.words_in_students_code(survey, item);
        let mut given = Vec::new();
        for path in self.within_reach.iter().copied().filter(|path| !path.ends_with(".py")) {
            let file = DataFile {
                course,
                path,
                declared: survey.declared_owner(path),
                graded: &item.files,
                in_tests: &self.in_tests,
                in_students_code: &in_students_code,
                copies: &|| survey.copies(path),
            };
            let mut decision = file.decide();
            if file.is_named() {
                self.named.insert(path.to_owned());
            }
            if decision.owner == Owner::Given && decision.reason != DECLARED {
                given.push((decision.reason == data_rules::UNMENTIONED, !file.is_named(), course.size(path), path));
            }
            // A package's own data goes with it.
            if decision.reason != DECLARED && self.student_folders.iter().any(|folder| path.starts_with(folder)) {
                if decision.owner == Owner::Given {
                    decision = Decision::sure(Owner::Starter, "it is data in the student's package");
                } else if decision == data_rules::UNUSED || names::is_copy_of_code(path) {
                    continue;
                }
            }
            self.decisions.insert(path.to_owned(), decision);
        }
        given.sort_unstable();
        let mut allowances = [MAX_GIVEN, MAX_UNMENTIONED];
        for (is_unmentioned, _, size, path) in given {
            let left = &mut allowances[usize::from(is_unmentioned)];
            match size.and_then(|size| Some((left.files.checked_sub(1)?, left.bytes.checked_sub(size)?))) {
                Some((files, bytes)) => *left = Allowance { files, bytes },
                None => {
                    let reason = "there is too much data to give it all: name it in `data_files`";
                    self.decisions.insert(path.to_owned(), Decision::sure(Owner::Private, reason));
                }
            }
        }
    }

    /// Those of the course's own versions, and those that most of the class has. One student's cannot open a file.
    fn words_in_students_code(&self, survey: &Survey, item: &Item) -> Words {
        let mut words = Words::default();
        let mut by_student: Vec<_> = (0..survey.class.size()).map(|_| Words::default()).collect();
        let has_data = self.within_reach.iter().any(|path| !path.ends_with(".py"));
        for (path, decision) in self.decisions.iter().filter(|(path, _)| has_data && path.ends_with(".py")) {
            if decision.owner < Owner::Private {
                words.add(&survey.course.outline(path));
            }
            if decision.owner == Owner::Student {
                let solution = sample_folder::solution_for(survey.course, &item.suite[0], path);
                solution.inspect(|solution| words.add(&survey.course.outline(solution)));
                for (own, source) in by_student.iter_mut().zip(survey.class.sources(path)) {
                    own.add(&Outline::of(&source.unwrap_or_default()));
                }
            }
        }
        let mut counts = BTreeMap::<String, usize>::new();
        for word in by_student.into_iter().flat_map(|own| own.0) {
            *counts.entry(word).or_default() += 1;
        }
        counts.retain(|_, count| *count >= 2 && *count * 2 > survey.class.size());
        words.0.extend(counts.into_keys());
        words
    }
}

impl Survey<'_> {
    /// The owner of one file of a student's module. In a package, what was handed out finished need not be handed in.
    pub fn share_in_package(&self, module: &str, file: &str) -> Decision {
        let whole = self.decision(module).unwrap_or(Decision::sure(Owner::Student, DECLARED));
        if let Some(owner) = self.declared_owner(file) {
            return Decision::sure(owner, DECLARED);
        }
        if !module.ends_with('/') || !self.course.has(file) {
            return whole;
        }
        if !self.items.iter().any(|item| item.whole_course) {
            // Here a spec's `src/lab.py` says nothing about a module that is imported beside it.
            let mut mentions = self.runs.iter().flat_map(|run| &run.mentions);
            let is_imported_alone = mentions.any(|it| it.file == file && it.top_name != name_of(module));
            let left_out = Decision::guess(Owner::Private, code_rules::LEFT_OUT);
            return if is_imported_alone && self.is_list_closed() { left_out } else { whole };
        }
        let outline = self.course.outline(file);
        let is_work = outline.has_stubs || outline.has_markers || self.copies(file).is_mostly_changed();
        let is_subject = self.runs.iter().any(|run| names::subject_of(run.test) == Some(stem_of(file)));
        let only_gathers_names = stem_of(file) == "__init__" && outline.definitions.is_empty();
        let is_handout = self.code_of(module).iter().any(|path| self.course.outline(path).has_stubs);
        let has_others = self.code_of(module).len() > 1 || !only_gathers_names || self.mentions_more_than(module, file);
        if !is_work && !is_subject && has_others && (is_handout || only_gathers_names) {
            return Decision::sure(Owner::Starter, "it was handed out finished");
        }
        whole
    }

    fn mentions_more_than(&self, module: &str, file: &str) -> bool {
        self.runs.iter().flat_map(|run| &run.mentions).any(|it| it.module == module && it.file != file)
    }
}
