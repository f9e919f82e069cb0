//! The rules that give an owner to a file that is not Python, in the order in which they are tried.

use super::code_rules::{DECLARED, REWRITTEN};
use super::contents::Contents;
use super::owner::Decision;
use super::owner::Owner::{self, Given, Private, Student};
use super::words::Words;
use super::{names, pytest_config};
use crate::intake::Copies;
use crate::paths::{name_of, stem_of};

pub const ANSWERS: &str = "it looks like answers";
/// Such files are given only while they are few and small.
pub const UNMENTIONED: &str = "it is data";

/// One file, as one item sees it.
pub struct DataFile<'a> {
    pub course: &'a Contents<'a>,
    pub path: &'a str,
    pub declared: Option<Owner>,
    /// The item's `files`.
    pub graded: &'a [String],
    pub in_tests: &'a Words,
    /// In the course's version of the student's code, or in most of the class's.
    pub in_students_code: &'a Words,
    pub copies: &'a dyn Fn() -> Copies,
}

type Rule = (Decision, fn(&DataFile) -> bool);

const RULES: &[Rule] = &[
    (Decision::sure(Private, "it holds the settings for grading"), |it| it.holds_settings()),
    (Decision::sure(Student, DECLARED), |it| it.declared == Some(Student)),
    (Decision::sure(Given, DECLARED), |it| it.declared == Some(Given)),
    (Decision::sure(Private, DECLARED), |it| it.declared == Some(Private)),
    (Decision::sure(Private, "it could hold a solution"), |it| it.is_copy_of_solution()),
    (Decision::sure(Student, REWRITTEN), |it| {
        it.is_named() && !names::is_result_name(it.path) && (it.copies)().is_rewritten()
    }),
    (Decision::guess(Given, "the student's code names it"), |it| it.is_opened_by_students()),
    (Decision::guess(Private, ANSWERS), |it| it.looks_like_answer() || it.is_pickled_for_tests()),
    (Decision::sure(Private, "it could hold a solution"), |it| names::is_packed(it.path)),
    (Decision::guess(Given, "the code leads to it"), |it| {
        it.in_tests.leads_to(it.path) || it.in_students_code.leads_to(it.path)
    }),
    (Decision::sure(Private, "it looks like a class list"), |it| names::looks_like_roster(it.path)),
    (Decision::sure(Given, UNMENTIONED), |it| names::is_data_format(it.path) && !it.is_named_like_graded_file()),
];

pub const UNUSED: Decision = Decision::sure(Private, "nothing uses it");

impl DataFile<'_> {
    pub fn decide(&self) -> Decision {
        RULES.iter().find(|(_, applies)| applies(self)).map_or(UNUSED, |(decision, _)| *decision)
    }

    pub fn is_named(&self) -> bool {
        self.in_tests.names_file(self.path) || self.in_students_code.names_file(self.path)
    }

    fn holds_settings(&self) -> bool {
        let name = name_of(self.path);
        let is_for_pytest = pytest_config::FILES.contains(&name) && self.declared.is_none();
        is_for_pytest || name == "assignment.toml" || self.course.settings.contains(self.path)
    }

    fn is_copy_of_solution(&self) -> bool {
        names::is_copy_of_code(self.path) || names::is_in_solution_folder(self.path)
    }

    /// `lab.txt` may be `lab.py` under another name.
    fn is_named_like_graded_file(&self) -> bool {
        self.graded.iter().any(|file| stem_of(file) == stem_of(self.path))
    }

    /// A word game's `answers.txt` is its input.
    fn is_opened_by_students(&self) -> bool {
        let is_result = self.looks_like_answer() && names::is_result_name(self.path);
        self.in_students_code.names_file(self.path) && !is_result
    }

    fn is_pickled_for_tests(&self) -> bool {
        let only_tests_read_it = self.in_tests.reads_pickles() && !self.in_students_code.reads_pickles();
        only_tests_read_it && names::is_pickle_among_test_data(self.path)
    }

    fn looks_like_answer(&self) -> bool {
        names::looks_like_answer(self.path) || names::inputs_for(self.path).iter().any(|input| self.course.has(input))
    }
}
