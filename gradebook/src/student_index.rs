//! Finds a student by any name that the plan has for them.

use std::collections::HashMap;

use sealmark_formats::plan::Student;
use sealmark_planner::intake::unaccented;

use crate::wording::short_list;

pub struct StudentIndex<'a> {
    students: &'a [Student],
    /// The keys are in lower case.
    by_name: HashMap<String, Vec<Candidate>>,
    /// The keys are from [`retyped`]. It is asked only about a name that nobody has as it stands.
    by_retyped_name: HashMap<String, Vec<usize>>,
    /// The members of each group, by its name in lower case.
    groups: HashMap<String, Vec<usize>>,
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
    /// No likely spelling is offered: the nearest id is a classmate's, who would then get this student's marks.
    #[error("no student is called `{name}`: use an id or a name from grades.csv")]
    Nobody { name: String },
    #[error("`{name}` could be any of {ids}: use the id")]
    Several { name: String, ids: String },
}

impl<'a> StudentIndex<'a> {
    pub fn new(students: &'a [Student]) -> Self {
        let mut by_name: HashMap<String, Vec<Candidate>> = HashMap::new();
        let mut by_retyped_name: HashMap<String, Vec<usize>> = HashMap::new();
        let mut groups: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, student) in students.iter().enumerate() {
            if let Some(group) = &student.group {
                groups.entry(group.name.to_lowercase()).or_default().push(index);
            }
            let names_by_kind = [
                (NameKind::Id, std::slice::from_ref(&student.id)),
                (NameKind::LmsId, student.lms_id.as_slice()),
                (NameKind::Alias, student.aliases.as_slice()),
                (NameKind::FullName, student.name.as_slice()),
            ];
            for (kind, names) in names_by_kind {
                for name in names {
                    by_name.entry(name.to_lowercase()).or_default().push(Candidate { student: index, kind });
                    by_retyped_name.entry(retyped(name)).or_default().push(index);
                }
            }
        }
        Self { students, by_name, by_retyped_name, groups }
    }

    /// Like [`Self::find`], but a name that is no student's may be a group's, and gives all its members.
    pub fn find_student_or_group(&self, name: &str) -> Result<Vec<usize>, LookupError> {
        let key = name.to_lowercase();
        match self.groups.get(&key) {
            Some(members) if !self.by_name.contains_key(&key) => Ok(members.clone()),
            _ => Ok(vec![self.find(name)?]),
        }
    }

    /// The index of the one student who goes by this name.
    pub fn find(&self, name: &str) -> Result<usize, LookupError> {
        match self.best_matches(name).as_slice() {
            [index] => Ok(*index),
            [] => Err(LookupError::Nobody { name: name.to_owned() }),
            several => {
                let ids: Vec<String> = several.iter().map(|&index| self.students[index].label()).collect();
                Err(LookupError::Several { name: name.to_owned(), ids: short_list(&ids) })
            }
        }
    }

    /// Whoever has exactly this id. Else those who have the best kind of name that fits, in any letter case.
    fn best_matches(&self, name: &str) -> Vec<usize> {
        let name = name.trim();
        let Some(candidates) = self.by_name.get(&name.to_lowercase()) else {
            let mut students = self.by_retyped_name.get(&retyped(name)).cloned().unwrap_or_default();
            students.dedup();
            return students;
        };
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

/// What is left of an id or a name after a spreadsheet or a person has retyped it.
///
/// `="007"`, `7` and `7.0` are one id. `O’Brien, Zoë` and `zoe  o'brien` are one name.
fn retyped(name: &str) -> String {
    let name = unaccented(name.trim_matches(['=', '"', '\'', '#'])).to_lowercase().replace(['\'', '’'], "");
    let digits = name.strip_suffix(".0").unwrap_or(&name);
    if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return digits.trim_start_matches('0').to_owned();
    }
    let (last, first) = name.split_once(',').unwrap_or(("", &name));
    first.split_whitespace().chain(last.split_whitespace()).collect::<Vec<_>>().join(" ")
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
