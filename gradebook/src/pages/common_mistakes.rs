//! Groups the students who fail an item in the same way, and finds what is true of each group as a whole.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use sealmark_formats::record::{Cause, Fault};

use super::excerpt;
use super::rows::{self, Row};
use crate::detailed_student::DetailedStudent;
use crate::evidence::Evidence;
use crate::student_results::{Outcome, by_item};

const MAX_GROUPS: usize = 60;
/// The size of each text on a group's card.
const TEXT_LIMIT: usize = 160;

/// The class's mistakes so far, by a hash of how each case of the item failed.
#[derive(Default)]
pub struct Mistakes(HashMap<u64, Group>);

pub struct Group {
    /// Indexes into the class.
    pub students: Vec<usize>,
    item: usize,
    /// As much of the first failure's message as all these students have in common.
    message: String,
    messages_differ: bool,
}

impl Mistakes {
    pub fn add(&mut self, index: usize, student: &DetailedStudent) {
        for failures in by_item(&own_failures(student)) {
            let message = excerpt::ends(message_without_place(&failures[0]), TEXT_LIMIT);
            let group = self.0.entry(hash(failures)).or_insert_with(|| Group {
                students: Vec::new(),
                item: failures[0].item_index,
                message: message.to_string(),
                messages_differ: false,
            });
            group.students.push(index);
            group.messages_differ |= group.message != message;
            group.message.truncate(excerpt::shared_bytes(group.message.chars(), message.chars()));
        }
    }

    /// The groups of two or more, largest first.
    pub fn into_groups(self) -> Vec<Group> {
        let mut groups: Vec<Group> = self.0.into_values().filter(|group| group.students.len() > 1).collect();
        groups.sort_by_key(|group| (std::cmp::Reverse(group.students.len()), group.item, group.students[0]));
        groups.truncate(MAX_GROUPS);
        groups
    }
}

impl Group {
    /// The cases that the group fails, as they went for one of its students.
    pub fn failures<'a>(&self, member: &'a DetailedStudent) -> Vec<Outcome<'a>> {
        own_failures(member).into_iter().filter(|outcome| outcome.item_index == self.item).collect()
    }

    /// What is the same for all the students about the first of [`Self::failures`].
    pub fn rows(&self, first_failure: &Outcome) -> Vec<Row> {
        let own = Evidence::for_teacher(first_failure);
        let message = self.shared_message().filter(|_| own.explanation().is_some());
        let mut shared = Evidence { message: message.as_deref(), ..Evidence::default() };
        if !first_failure.never_started() {
            let Evidence { call, stdin, expected, actual, compared, .. } = own;
            shared = Evidence { call, stdin, expected, actual, compared, ..shared };
        }
        rows::of(&shared, TEXT_LIMIT)
    }

    fn shared_message(&self) -> Option<String> {
        if !self.messages_differ {
            return Some(self.message.clone()).filter(|message| !message.is_empty());
        }
        let (whole_words, _) = self.message.rsplit_once(' ')?;
        Some(format!("{whole_words} …"))
    }
}

fn own_failures<'a>(student: &'a DetailedStudent) -> Vec<Outcome<'a>> {
    student.outcomes().filter(|outcome| outcome.case.fault == Some(Fault::Student) && !outcome.is_lint()).collect()
}

/// It covers all that [`Group::rows`] shows of one student, but the message.
fn hash(failures: &[Outcome]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for outcome in failures {
        let Evidence { call, stdin, expected, actual, compared, .. } = Evidence::for_teacher(outcome);
        let place = (outcome.item_index, outcome.unit.unit, outcome.step);
        (place, outcome.case.cause, call, stdin, expected, actual, compared, symptom(outcome)).hash(&mut hasher);
    }
    hasher.finish()
}

/// What tells failures apart that have no wrong answer.
fn symptom<'a>(outcome: &Outcome<'a>) -> Option<&'a str> {
    match (outcome.case.cause?, outcome.exception_type()) {
        // Their messages quote the student's own names.
        (_, Some(name @ ("NameError" | "UnboundLocalError" | "KeyError"))) => Some(name),
        (Cause::Wrong | Cause::Rejected, _) if outcome.case.detail.actual.is_some() => None,
        (Cause::Wrong | Cause::Rejected | Cause::Raised | Cause::Load | Cause::Setup | Cause::NoTarget, _) => {
            // In later lines, pytest gives the addresses of objects.
            message_without_place(outcome).lines().next()
        }
        _ => None,
    }
}

/// A message ends with a place such as `(lab.py, line 3)`, which differs between students who made one mistake.
fn message_without_place<'a>(outcome: &Outcome<'a>) -> &'a str {
    let detail = &outcome.case.detail;
    let message = detail.message.as_deref().unwrap_or_default();
    let start_of_place = detail.trace.last().and_then(|line| message.rfind(&format!(" ({}, ", line.file)));
    &message[..start_of_place.unwrap_or(message.len())]
}
