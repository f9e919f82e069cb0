//! Matches the people that an LMS lists with the students of a record. A grade never goes to a doubtful match.

use std::collections::HashMap;

use sealmark_formats::plan;
use sealmark_formats::terminal::say_one_line;
use sealmark_planner::intake::may_be_same_person;

use crate::adjustments::Adjustment;
use crate::class_results::{ClassResults, ScoredStudent};
use crate::missing_zeros;
use crate::student_results::distinct;
use crate::terminal::warn;
use crate::wording::{count, short_list};

/// One row of a sheet, or one of a course's users.
pub struct LmsPerson<'a> {
    /// The LMS's own id.
    pub lms_id: String,
    /// SIS id, login, e-mail.
    pub aliases: Vec<&'a str>,
    pub name: String,
}

/// Who gets whose grade. Students are given by their index in the class.
pub struct Matching {
    /// For each person, their student if they have exactly one.
    pub students: Vec<Option<usize>>,
    pub unmatched: Vec<usize>,
}

impl Matching {
    /// Each student goes to the one person who fits them.
    pub fn one_to_one(class: &ClassResults, people: &[LmsPerson]) -> Self {
        let index = PeopleIndex::new(class, people);
        Self::new(class, people.len(), |student| index.find(student).into_iter().collect())
    }

    /// `recipients` gives the positions of all the people whose work a student's is.
    pub fn new(class: &ClassResults, people: usize, recipients: impl Fn(&plan::Student) -> Vec<usize>) -> Self {
        let mut students_of_person = vec![Vec::new(); people];
        let mut unmatched = Vec::new();
        for (index, student) in class.students().enumerate() {
            let recipients = recipients(student.info);
            if recipients.is_empty() {
                unmatched.push(index);
            }
            for person in recipients {
                students_of_person[person].push(index);
            }
        }
        let mut students = Vec::new();
        for mut candidates in students_of_person {
            // The LMS may know whose a submission is where the roster did not.
            if candidates.len() > 1 && !candidates.iter().all(|index| is_only_listed(class.student(*index))) {
                candidates.retain(|index| !is_only_listed(class.student(*index)));
            }
            if let [only] = candidates[..] {
                students.push(Some(only));
            } else {
                students.push(None);
                unmatched.extend(candidates);
            }
        }
        unmatched.sort_unstable();
        unmatched.dedup();
        Self { students, unmatched }
    }

    /// Warns of each grade that finds nobody. Unless `with_missing_zeros`, that puts those zeros in doubt.
    pub fn settle_unmatched(&mut self, class: &mut ClassResults, with_missing_zeros: bool) {
        let (test_students, others): (Vec<usize>, _) =
            self.unmatched.iter().partition(|index| class.student(**index).info.is_test_student());
        self.unmatched = others;
        if !test_students.is_empty() {
            say_one_line("Canvas's Test Student is left out.");
        }
        let graded =
            self.unmatched.iter().map(|index| class.student(*index)).filter(|student| student.grade().is_some());
        let ids: Vec<String> = graded.map(|student| student.info.label()).collect();
        if !ids.is_empty() {
            warn(format_args!(
                "{} left out, for matching no single person in the LMS: {}. Grade with --roster to join them",
                count(ids.len(), "grade"),
                short_list(&ids)
            ));
        }
        if !with_missing_zeros {
            missing_zeros::hold_back(class, &self.unmatched);
        }
    }
}

/// Nothing is known of this student but their row of the roster.
fn is_only_listed(student: ScoredStudent) -> bool {
    student.info.handed_nothing_in() && *student.adjustment == Adjustment::default()
}

/// Says which of these students get nothing in the LMS, because their grades are withheld.
pub fn report_withheld<'a>(students: impl Iterator<Item = ScoredStudent<'a>>) {
    let mut skipped = Vec::new();
    for student in students {
        if let Some(withheld) = student.withheld() {
            skipped.push(format!("{} [{}]", student.info.label(), withheld.kind.label()));
        }
    }
    if !skipped.is_empty() {
        say_one_line(format_args!("{} withheld and skipped: {}", count(skipped.len(), "grade"), short_list(&skipped)));
    }
}

/// Something that a person is known by.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    LmsId(String),
    Alias(String),
    Name(Vec<String>),
}

impl Key {
    fn alias(alias: &str) -> Self {
        Self::Alias(alias.trim().to_lowercase())
    }

    /// "Okoro, Ada" and "Ada Okoro" are one name.
    fn name(name: &str) -> Self {
        let (last, first) = name.split_once(',').unwrap_or(("", name));
        Self::Name(first.split_whitespace().chain(last.split_whitespace()).map(str::to_lowercase).collect())
    }
}

pub struct PeopleIndex {
    /// The positions of the people who have each key.
    by_key: HashMap<Key, Vec<usize>>,
    names: Vec<String>,
    /// The class came from a system that goes by student numbers or logins. One may equal a classmate's id in this LMS.
    ids_are_aliases: bool,
}

impl PeopleIndex {
    pub fn new(class: &ClassResults, people: &[LmsPerson]) -> Self {
        let mut index: HashMap<Key, Vec<usize>> = HashMap::new();
        for (position, person) in people.iter().enumerate() {
            let mut keys = vec![Key::LmsId(person.lms_id.trim().to_owned()), Key::name(&person.name)];
            keys.extend(person.aliases.iter().map(|alias| Key::alias(alias)));
            for key in keys {
                index.entry(key).or_default().push(position);
            }
        }
        let mut layouts = class.header.plan.inputs.iter().map(|input| input.layout.as_str());
        Self {
            by_key: index,
            names: people.iter().map(|person| person.name.clone()).collect(),
            ids_are_aliases: layouts.any(|layout| matches!(layout, "gradescope" | "blackboard")),
        }
    }

    /// The position of the one person who fits this student.
    pub fn find(&self, student: &plan::Student) -> Option<usize> {
        if let [person] = self.candidates(student)[..] { Some(person) } else { None }
    }

    /// The LMS's id settles it where the record has one. A name counts only for a student who has nothing better.
    fn candidates(&self, student: &plan::Student) -> Vec<usize> {
        let mut aliases: Vec<Key> = student.aliases.iter().map(|alias| Key::alias(alias)).collect();
        if self.ids_are_aliases || student.lms_id.as_ref() != Some(&student.id) {
            aliases.push(Key::alias(&student.id));
        }
        match &student.lms_id {
            Some(_) if self.ids_are_aliases => {}
            Some(lms_id) => return self.look_up_with_fallback(&[Key::LmsId(lms_id.clone())], &aliases),
            None => aliases.extend(self.own_id_as_lms_id(student)),
        }
        let name = Key::name(student.name.as_ref().unwrap_or(&student.id));
        self.look_up_with_fallback(&aliases, &[name])
    }

    /// An id from the teacher's own list may be the LMS's. But if it is someone's of another name there, that is chance.
    fn own_id_as_lms_id(&self, student: &plan::Student) -> Option<Key> {
        let key = Key::LmsId(student.id.clone());
        let Some(name) = &student.name else { return Some(key) };
        let fits = |position: &usize| may_be_same_person(name, &self.names[*position]);
        self.by_key.get(&key)?.iter().all(fits).then_some(key)
    }

    fn look_up_with_fallback(&self, keys: &[Key], fallback: &[Key]) -> Vec<usize> {
        let found = self.look_up(keys);
        if found.is_empty() { self.look_up(fallback) } else { found }
    }

    fn look_up(&self, keys: &[Key]) -> Vec<usize> {
        distinct(keys.iter().filter_map(|key| self.by_key.get(key)).flatten().copied())
    }
}
