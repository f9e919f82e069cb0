//! Deals with submissions that have the same id, or nearly the same.

use std::collections::HashMap;

use sealmark_formats::plan::Absence;
use unicode_normalization::UnicodeNormalization;

use super::file_list::FileList;
use super::file_names::listed;
use super::member::Member;

/// Sorts by id. Submissions that share one become one student to review.
pub fn merge(members: &mut Vec<Member>) {
    members.sort_by(|a, b| a.student.id.cmp(&b.student.id));
    for group in members.chunk_by_mut(|a, b| a.student.id == b.student.id).filter(|group| group.len() > 1) {
        let labels = listed(group.iter().map(|member| &member.label));
        let kept = &mut group[0];
        let reason =
            format!("more than one submission has the id {}: {labels}; keep one and grade again", kept.student.id);
        kept.student.absence = Some(Absence::Review(reason));
        kept.student.notes.clear();
        kept.file_list = FileList::default();
    }
    members.dedup_by(|a, b| a.student.id == b.student.id);
}

/// Names the students who may be one person, such as `Ada` and `ada`.
pub fn letter_case_warning(members: &[Member]) -> Option<String> {
    let ids = members.iter().map(|member| &member.student.id);
    let mut counts = HashMap::new();
    for id in ids.clone() {
        *counts.entry(caseless(id)).or_insert(0) += 1;
    }
    let alike: Vec<_> = ids.filter(|id| counts[&caseless(id)] > 1).collect();
    if alike.is_empty() {
        return None;
    }
    Some(format!("graded apart, though their ids differ only in letter case: {}", listed(alike)))
}

pub fn caseless(id: &str) -> String {
    id.nfc().flat_map(char::to_lowercase).collect()
}
