//! Finds out that a submission is a group's, and which rows of the roster share it.
//!
//! Canvas and Moodle put a group's name where a student's would be. Beside it Canvas has one member's id, and Moodle
//! the group's own. Neither names the other members, so that takes a column of groups in the roster.

use std::collections::{BTreeMap, HashMap};

use sealmark_formats::plan::{Group, Student};
use unicode_normalization::UnicodeNormalization;

use super::file_names::listed;
use super::member::Member;
use super::name_match::squashed;
use super::roster::{Person, Roster};

/// A group that handed work in.
pub struct Team {
    pub group: Group,
    /// Its members' rows in the roster.
    pub rows: Vec<usize>,
}

pub struct GroupIndex<'a> {
    roster: &'a Roster,
    /// The rows of each group by its name, and those names by what is left of them in a download.
    rows: HashMap<String, BTreeMap<&'a str, Vec<usize>>>,
}

impl<'a> GroupIndex<'a> {
    pub fn new(roster: &'a Roster) -> Self {
        let mut rows: HashMap<String, BTreeMap<&str, Vec<usize>>> = HashMap::new();
        for (row, person) in roster.people.iter().enumerate() {
            for name in &person.groups {
                let members = rows.entry(squashed(name)).or_default().entry(name).or_default();
                if members.last() != Some(&row) {
                    members.push(row);
                }
            }
        }
        Self { roster, rows }
    }

    /// The group whose work this is. `row` is the one that its id or name led to, and `bare_id` has no clone's prefix.
    pub fn team(&self, member: &Member, row: Option<usize>, bare_id: &str) -> Option<Team> {
        let student = &member.student;
        let person = row.map(|row| &self.roster.people[row]);
        if student.group.is_some() || person.is_some_and(|person| !is_under_another_name(student, person)) {
            return None;
        }
        let name = student.name.as_deref().unwrap_or(bare_id);
        let named_row = row.filter(|_| !member.id_may_be_a_groups);
        let Some((name, rows)) = self.group_called(name, named_row) else {
            // Canvas has the same name for a student in its zip and in its gradebook.
            let has_name = person.is_some_and(|person| person.name.is_some());
            let is_canvas_upload = self.roster.is_from_lms && has_name && !student.attachments.is_empty();
            let group = Group { name: name.to_owned(), lms_id: None, members_unknown: true };
            return named_row.filter(|_| is_canvas_upload).map(|row| Team { group, rows: vec![row] });
        };
        let lms_id = student.lms_id.clone().filter(|_| member.id_may_be_a_groups);
        let mut rows = rows.to_vec();
        rows.extend(named_row.filter(|row| !rows.contains(row)));
        Some(Team { group: Group { name: name.to_owned(), lms_id, members_unknown: false }, rows })
    }

    /// `Team 1.1` and `Team 11` are both `team11` in a download. Then the exact name or the named member decides.
    fn group_called(&self, name: &str, named_row: Option<usize>) -> Option<(&'a str, &[usize])> {
        let key = Some(squashed(name)).filter(|key| !key.is_empty())?;
        let groups = self.rows.get(&key)?;
        let fits =
            |own: &str, rows: &[usize]| groups.len() == 1 || named_row.map_or(own == name, |row| rows.contains(&row));
        groups.iter().map(|(own, rows)| (*own, rows.as_slice())).find(|(own, rows)| fits(own, rows))
    }
}

/// The download gives a name, and it is not this person's in any order of its words.
fn is_under_another_name(student: &Student, person: &Person) -> bool {
    let letters = |name: &String| {
        let mut letters: Vec<char> = squashed(name).nfd().filter(|letter| letter.is_alphanumeric()).collect();
        letters.sort_unstable();
        letters
    };
    student.name.as_ref().is_some_and(|name| person.name.as_ref().map(letters) != Some(letters(name)))
}

/// Names the groups of which only one member has been graded.
pub fn warning(members: &[Member]) -> Option<String> {
    let groups = members.iter().filter_map(|member| member.student.group.as_ref());
    let names: Vec<_> = groups.filter(|group| group.members_unknown).map(|group| &group.name).collect();
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "{} look like groups, and only the one member that Canvas names is graded: give the roster a column `group`, \
         or make it with `sealmark roster-pull --assignment-id`",
        listed(names)
    ))
}
