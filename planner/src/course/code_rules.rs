//! The rules that give a module its owner, in the order in which they are tried.

use super::mentions::How;
use super::owner::Decision;
use super::owner::Owner::{self, Given, Private, Starter, Student};
use crate::intake::Copies;

/// What is known of a module that the tests use.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The surest way in which they mention it.
    pub how: How,
    /// They can all do without it.
    pub is_optional: bool,
    pub declared: Option<Owner>,
    /// The spec has a `file`, which then lists all of the course's files that are the student's.
    pub is_list_closed: bool,
    pub is_in_course: bool,
    /// For a module that the course lacks. `None` if Python was not asked.
    pub is_installed: Option<bool>,
    /// A test file, a `conftest.py` or a plugin.
    pub is_run_by_pytest: bool,
    pub is_in_tests_folder: bool,
    pub is_under_src: bool,
    pub is_named_after_test: bool,
    pub has_solution_name: bool,
    /// A solution's folder has a file of its name.
    pub has_solution: bool,
    pub has_helper_name: bool,
    pub imports_test_tool: bool,
    /// It has stubs, or says where to write.
    pub has_blanks: bool,
    pub copies: Copies,
    pub company: Company,
}

/// What has been decided about the other modules that are used by the same test files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Company {
    /// One of these test files has no student's module yet.
    pub is_lacking: bool,
    /// And this is the only module that it could be.
    pub is_only_candidate: bool,
    /// Another module that is imported here has no owner yet.
    pub has_open_import: bool,
    /// The course has no copy of a student's file: it is a folder of tests, and not what was handed out.
    pub has_absent_student_file: bool,
    /// The course's copy of a student's file has stubs, so its finished modules were not left for students.
    pub has_starter: bool,
    /// Some student's module is known anywhere in the course.
    pub has_student_file: bool,
    /// Most of the class handed in another module that is used here.
    pub has_handed_in_file: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Owned(Decision),
    /// A library, or a word that names no module.
    Nobodys,
    /// It is neither installed nor anywhere else.
    Missing,
    Unknown,
}

pub struct Rule<F> {
    pub applies: fn(&F) -> bool,
    pub verdict: Verdict,
}

const fn sure<F>(owner: Owner, reason: &'static str, applies: fn(&F) -> bool) -> Rule<F> {
    Rule { applies, verdict: Verdict::Owned(Decision::sure(owner, reason)) }
}

const fn guess<F>(owner: Owner, reason: &'static str, applies: fn(&F) -> bool) -> Rule<F> {
    Rule { applies, verdict: Verdict::Owned(Decision::guess(owner, reason)) }
}

pub const DECLARED: &str = "the spec says so";
pub const TEST: &str = "it is a test, or is loaded by pytest";
pub const SOLUTION: &str = "it is named like a solution";
pub const IN_TESTS_FOLDER: &str = "it lies in a folder of tests";
pub const LEFT_OUT: &str = "the spec's `file` leaves it out";
pub const REWRITTEN: &str = "most of the class changed it";
const NOT_INSTALLED: &str = "the tests import it, and it is not installed";

/// The rules up to here need not know what is installed, so Python is asked only if they leave something open.
pub const RULES_BEFORE_ASKING: usize = 5;

/// For the modules that tests use. Each rule is tried on all of them before the next, since later rules look at what
/// earlier ones have settled.
pub const USED_BY_TESTS: &[Rule<Facts>] = &[
    sure(Student, DECLARED, |it| it.declared == Some(Student)),
    sure(Given, DECLARED, |it| it.declared == Some(Given)),
    sure(Private, DECLARED, |it| it.declared == Some(Private)),
    sure(Private, TEST, |it| it.is_in_course && it.is_run_by_pytest),
    sure(Student, "a test is named after it", Facts::is_subject_of_test),
    Rule { verdict: Verdict::Nobodys, applies: |it| !it.is_in_course && it.is_library() },
    sure(Private, IN_TESTS_FOLDER, |it| it.is_in_course && it.is_in_tests_folder),
    guess(Private, LEFT_OUT, |it| it.is_in_course && it.is_list_closed),
    sure(Student, "it lies under src/", |it| it.is_in_course && it.is_under_src),
    sure(Student, REWRITTEN, |it| it.copies.is_rewritten()),
    guess(Private, SOLUTION, |it| it.is_in_course && it.has_solution_name && !it.has_blanks),
    guess(Private, "it imports a test library", |it| it.imports_test_tool),
    sure(Student, "the class filled in its stubs", |it| it.has_blanks && it.copies.is_mostly_changed()),
    guess(Private, "it is named like a helper", |it| it.is_in_course && it.has_helper_name),
    // Modules that the course lacks.
    sure(Student, "most of the class handed it in", |it| {
        !it.is_in_course && it.how != How::Word && it.copies.is_mostly_handed_in()
    }),
    sure(Student, "the solution has it", |it| !it.is_in_course && it.has_solution && it.how != How::Word),
    Rule { verdict: Verdict::Missing, applies: Facts::is_missing_library },
    sure(Student, NOT_INSTALLED, |it| !it.is_in_course && it.how == How::Import && !it.is_optional),
    sure(Student, NOT_INSTALLED, |it| !it.is_in_course && it.how == How::Import && it.company.is_lacking),
    sure(Student, "the tests name it", |it| !it.is_in_course && it.company.is_lacking && it.could_be_work()),
    Rule { verdict: Verdict::Nobodys, applies: |it| !it.is_in_course },
    // Modules of the course that no name or place gives away.
    sure(Student, "it has stubs", Facts::is_left_to_write),
    sure(Student, "its test uses no other module", |it| it.company.is_only_candidate && !it.is_surely_not_work()),
    Rule { verdict: Verdict::Unknown, applies: |it| it.company.is_only_candidate && it.how == How::Import },
    guess(Private, "the student's files are others", Facts::is_beside_students_files),
    sure(Student, "most of the class handed it in", |it| it.copies.is_mostly_handed_in()),
    guess(Private, "no test imports it", |it| it.how > How::Import),
    guess(Student, "only a class could show otherwise", |it| it.copies.students == 0),
    Rule { verdict: Verdict::Unknown, applies: |_| true },
];

impl Facts {
    fn is_subject_of_test(&self) -> bool {
        if !self.is_in_course {
            return self.is_named_after_test && self.copies.is_mostly_handed_in();
        }
        let is_tested_helper = self.is_in_tests_folder && !self.copies.is_mostly_changed();
        self.is_named_after_test && !self.is_list_closed && !is_tested_helper
    }

    /// A student's `queue.py` is no library if the solution has one too.
    fn is_library(&self) -> bool {
        let is_unheard_of = self.copies.handed_in == 0 && !self.is_named_after_test;
        !self.has_solution && self.how != How::Path && self.is_installed.unwrap_or(is_unheard_of)
    }

    /// To take it for the student's would give the whole class zero.
    fn is_missing_library(&self) -> bool {
        let nobody_has_it = !self.is_in_course && self.copies.students >= 2 && self.copies.handed_in == 0;
        nobody_has_it && !self.is_optional && !self.is_named_after_test && self.company.has_handed_in_file
    }

    fn could_be_work(&self) -> bool {
        let is_only_path = self.how == How::Path && !self.company.has_student_file;
        let is_known = self.is_named_after_test || self.has_solution || self.copies.is_mostly_handed_in();
        let may_be_any_word = self.how == How::Word && self.company.has_open_import;
        (is_known || is_only_path) && !may_be_any_word
    }

    /// A base class that is given has stubs too, but nobody fills them in.
    fn is_left_to_write(&self) -> bool {
        let is_worked_on = self.copies.students == 0 || (self.copies.changed > 0 && self.copies.is_mostly_handed_in());
        self.has_blanks && is_worked_on && !self.company.has_absent_student_file
    }

    fn is_surely_not_work(&self) -> bool {
        let nobody_has_it = self.copies.students > 0 && self.copies.handed_in == 0;
        nobody_has_it && self.company.has_student_file
    }

    fn is_beside_students_files(&self) -> bool {
        let has_no_solutions = self.company.has_absent_student_file || self.company.has_starter;
        let is_work_of_most = self.copies.students >= 2 && self.copies.is_mostly_changed();
        let is_left_alone = self.copies.is_mostly_untouched() && !self.company.is_lacking;
        is_left_alone || (has_no_solutions && !is_work_of_most)
    }
}

/// What is known of a module of the course that the student's code imports, and no test does.
#[derive(Clone, Copy, Debug)]
pub struct Imported {
    pub declared: Option<Owner>,
    /// It is a test, lies among them, or is named or written like a solution.
    pub is_teachers: bool,
    pub has_stubs: bool,
    pub copies: Copies,
    /// A starter imports it, or students do and something shows that they may.
    pub is_handed_out: bool,
    pub is_imported_by_course: bool,
}

pub const IMPORTED_BY_STUDENTS: &[Rule<Imported>] = &[
    sure(Student, DECLARED, |it| it.declared == Some(Student)),
    sure(Given, DECLARED, |it| it.declared == Some(Given)),
    sure(Private, DECLARED, |it| it.declared == Some(Private)),
    sure(Private, "it is a solution, or part of the tests", |it| it.is_teachers),
    sure(Student, REWRITTEN, |it| it.copies.is_mostly_changed()),
    sure(Student, "it has stubs", |it| it.has_stubs && (it.copies.students == 0 || it.copies.changed > 0)),
    sure(Starter, "the student's code imports it", |it| it.is_handed_out),
    sure(Student, "only the solution imports it", |it| it.is_imported_by_course),
    sure(Private, "nothing shows that it was handed out", |_| true),
];
