//! Groups the students who fail an item in the same way.

use std::collections::BTreeMap;

use sealmark_formats::record::{Cause, Fault};
use serde::Serialize;

use crate::class_results::ClassResults;
use crate::student_results::{Outcome, by_item};

const MAX_GROUPS: usize = 60;

#[derive(Debug, Serialize)]
pub struct MistakeGroup {
    pub item: usize,
    /// Indexes into the class.
    pub students: Vec<usize>,
}

/// How one case failed. Two students fail an item in the same way if they have the same list of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mistake<'a> {
    unit: usize,
    step: usize,
    cause: Option<Cause>,
    symptom: Option<&'a str>,
}

impl<'a> Mistake<'a> {
    fn of(outcome: &Outcome<'a>) -> Self {
        Self { unit: outcome.unit.unit, step: outcome.step, cause: outcome.case.cause, symptom: symptom(outcome) }
    }
}

/// The groups of two or more, largest first.
pub fn groups(class: &ClassResults) -> Vec<MistakeGroup> {
    let is_mistake = |outcome: &Outcome| outcome.case.fault == Some(Fault::Student) && !outcome.is_lint();
    let mut students_by_mistakes: BTreeMap<(usize, Vec<Mistake>), Vec<usize>> = BTreeMap::new();
    for (index, student) in class.students().enumerate() {
        let failures: Vec<Outcome> = student.outcomes().filter(is_mistake).collect();
        for failures in by_item(&failures) {
            let item = failures[0].item_index;
            let mistakes = failures.iter().map(Mistake::of).collect();
            students_by_mistakes.entry((item, mistakes)).or_default().push(index);
        }
    }
    let mut groups = Vec::new();
    for ((item, _), students) in students_by_mistakes {
        if students.len() > 1 {
            groups.push(MistakeGroup { item, students });
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.students.len()));
    groups.truncate(MAX_GROUPS);
    groups
}

/// The wrong answer, or the type of the exception. Its message differs in line numbers and variable names.
fn symptom<'a>(outcome: &Outcome<'a>) -> Option<&'a str> {
    let detail = &outcome.case.detail;
    match outcome.case.cause? {
        Cause::Wrong | Cause::Rejected => detail.actual.as_deref().or(detail.message.as_deref()),
        Cause::Raised | Cause::Load | Cause::Setup => outcome.exception_type(),
        _ => None,
    }
}
