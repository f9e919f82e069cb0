//! Finds a student by any name that the plan has for them.

use std::collections::HashMap;

use sealmark_formats::plan::Student;

use crate::wording::{short_list, suggestion};

pub struct StudentIndex<'a> {
    students: &'a [Student],
    /// The keys are in lower case.
    by_name: HashMap<String, Vec<Candidate>>,
}

/// A student who goes by some name.
struct Candidate {
    student: usize,
    kind: NameKind,
}

/// Where one name fits several students, the earlier kind wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameKind {
    Id,
    LmsId,
    Alias,
    FullName,
}

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("no student is called `{name}`: {advice}")]
    Nobody { name: String, advice: String },
    #[error("`{name}` could be any of {ids}: use the id")]
    Several { name: String, ids: String },
}

impl<'a> StudentIndex<'a> {
    pub fn new(students: &'a [Student]) -> Self {
        let mut by_name: HashMap<String, Vec<Candidate>> = HashMap::new();
        for (index, student) in students.iter().enumerate() {
            let names_by_kind = [
                (NameKind::Id, std::slice::from_ref(&student.id)),
                (NameKind::LmsId, student.lms_id.as_slice()),
                (NameKind::Alias, student.aliases.as_slice()),
                (NameKind::FullName, student.name.as_slice()),
            ];
            for (kind, names) in names_by_kind {
                for name in names {
                    by_name.entry(name.to_lowercase()).or_default().push(Candidate { student: index, kind });
                }
            }
        }
        Self { students, by_name }
    }

    /// The index of the one student who goes by this name.
    pub fn find(&self, name: &str) -> Result<usize, LookupError> {
        match self.best_matches(name).as_slice() {
            [index] => Ok(*index),
            [] => {
                let ids: Vec<&str> = self.students.iter().map(|student| student.id.as_str()).collect();
                Err(LookupError::Nobody { name: name.to_owned(), advice: suggestion(name, &ids) })
            }
            several => {
                let ids: Vec<&str> = several.iter().map(|&index| self.students[index].id.as_str()).collect();
                Err(LookupError::Several { name: name.to_owned(), ids: short_list(&ids) })
            }
        }
    }

    /// Whoever has exactly this id. Else those who have the best kind of name that fits, in any letter case.
    fn best_matches(&self, name: &str) -> Vec<usize> {
        let name = name.trim();
        let Some(candidates) = self.by_name.get(&name.to_lowercase()) else { return Vec::new() };
        if let Some(exact) = candidates.iter().find(|candidate| self.students[candidate.student].id == name) {
            return vec![exact.student];
        }
        let best_kind = candidates.iter().map(|candidate| candidate.kind).min();
        let best = candidates.iter().filter(|candidate| Some(candidate.kind) == best_kind);
        let mut students: Vec<usize> = best.map(|candidate| candidate.student).collect();
        students.dedup();
        students
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_wins_over_a_classmates_alias() {
        let mut students = ["7", "ada", "ben"].map(|id| Student { id: id.to_owned(), ..Student::default() });
        students[1].aliases = vec!["7".into(), "A@example.edu".into()];
        students[1].name = Some("Sam Lee".into());
        students[2].name = Some("Sam Lee".into());
        let index = StudentIndex::new(&students);
        assert_eq!([index.best_matches("7"), index.best_matches("a@example.edu")], [[0], [1]]);
        assert!(matches!(index.find("sam lee"), Err(LookupError::Several { .. })));
    }
}
