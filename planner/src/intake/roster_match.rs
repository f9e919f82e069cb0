//! Matches each submission to a row of the roster: by id where that is possible, and otherwise by name.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;

use sealmark_formats::plan::{ABSENTEES_WARNING, Absence, Student};
use tracing::debug;

use super::duplicate_ids::caseless;
use super::error::Error;
use super::file_names::listed;
use super::groups::{GroupIndex, Team};
use super::member::Member;
use super::moodle_worksheet::can_be_folder_of;
use super::name_match::{unaccented, words};
use super::roster::{Person, Roster};

/// A name is tried starting at each of this many words.
const MAX_NAME_WORDS: usize = 8;

/// Gives each submission its details from the roster, and adds those who handed nothing in.
///
/// A group's submission becomes one for each of its members.
pub fn apply(roster: &Roster, members: &mut Vec<Member>) -> Result<(), Error> {
    let index = Index::new(roster, members);
    let owners = index.owners(members);
    // A list without a header is believed only if it starts with someone who handed work in.
    if !owners.iter().any(|owner| matches!(owner, Owner::Row(0))) {
        roster.require_header()?;
    }
    let mut ids = Ids { roster, main_column: index.main_column, by_row: HashMap::new(), taken: HashSet::new() };
    let mut teams = Vec::new();
    // For each row, the submissions that may be theirs or someone else's.
    let mut doubts: HashMap<usize, Vec<String>> = HashMap::new();
    for (mut member, owner) in mem::take(members).into_iter().zip(owners) {
        let student = &mut member.student;
        match owner {
            Owner::Team(team) => {
                debug!(group = team.group.name, members = team.rows.len(), "matched a group to the roster");
                teams.push((member, team));
                continue;
            }
            Owner::Row(row) => {
                debug!(student = student.id, person = row + 1, "matched a student to the roster");
                // A second submission for one person takes the first one's id, and so is reported as a duplicate.
                student.id = ids.by_row.entry(row).or_insert_with(|| student.id.clone()).clone();
                add_details(student, &roster.people[row], roster);
            }
            Owner::Unknown { .. } if student.is_test_student() => {
                student.notes.push("Canvas's Test Student".to_owned())
            }
            Owner::Unknown { possible_rows } => {
                debug!(student = student.id, "found no row of the roster");
                student.unlisted = true;
                for row in possible_rows {
                    doubts.entry(row).or_default().push(member.label.clone());
                }
            }
        }
        ids.taken.insert(member.student.id.clone());
        members.push(member);
    }
    for (submission, team) in teams {
        members.extend(team.rows.iter().map(|row| team_member(&submission, &team, *row, &mut ids)));
    }
    for row in 0..roster.people.len() {
        if !ids.by_row.contains_key(&row) {
            members.push(absentee(row, doubts.get(&row), &mut ids));
        }
    }
    Ok(())
}

/// Whose a submission is.
enum Owner {
    Row(usize),
    Team(Team),
    /// The rows, if there are any, fit it equally well, or fit another submission too.
    Unknown {
        possible_rows: Vec<usize>,
    },
}

/// The id that each row of the roster goes by.
struct Ids<'a> {
    roster: &'a Roster,
    main_column: Option<usize>,
    by_row: HashMap<usize, String>,
    taken: HashSet<String>,
}

impl Ids<'_> {
    fn of(&mut self, row: usize) -> String {
        let choose = || unused_id(&self.roster.people[row], row, self.main_column, &self.taken);
        let id = self.by_row.entry(row).or_insert_with(choose).clone();
        self.taken.insert(id.clone());
        id
    }
}

/// The group's submission as that of the member in this row.
fn team_member(submission: &Member, team: &Team, row: usize, ids: &mut Ids) -> Member {
    let mut member = submission.clone();
    let group = Some(team.group.clone());
    member.student =
        Student { id: ids.of(row), name: None, lms_id: None, aliases: Vec::new(), group, ..member.student };
    member.student.notes.push(format!("the work of the group {}", team.group.name));
    add_details(&mut member.student, &ids.roster.people[row], ids.roster);
    member
}

/// Someone with no submission that is surely theirs. If one may be, they must not be given `missing`'s zero.
fn absentee(row: usize, doubtful_labels: Option<&Vec<String>>, ids: &mut Ids) -> Member {
    let absence = match doubtful_labels {
        None => Absence::NoSubmission,
        Some(labels) => Absence::Review(format!(
            "{} may be this student's or another's: name it after its owner's id, and grade again",
            listed(labels)
        )),
    };
    let mut student = Student { id: ids.of(row), absence: Some(absence), ..Student::default() };
    add_details(&mut student, &ids.roster.people[row], ids.roster);
    Member { student, label: "the roster".to_owned(), ..Member::default() }
}

/// Names those on the roster who have no submission, and those with a submission who are not on it.
pub fn warnings(members: &[Member]) -> Vec<String> {
    let mut absent = Vec::new();
    let mut unlisted = Vec::new();
    for Member { student, .. } in members {
        if student.absence == Some(Absence::NoSubmission) {
            absent.push(student.label());
        }
        if student.unlisted {
            unlisted.push(student.label());
        }
    }
    let mut warnings = Vec::new();
    if !absent.is_empty() {
        warnings.push(format!("{ABSENTEES_WARNING}: {}", listed(absent)));
    }
    if !unlisted.is_empty() {
        warnings.push(format!("not on the roster: {}", listed(unlisted)));
    }
    warnings
}

/// An id of the kind that the download uses, if possible. Any of them may be in use by someone else's submission.
fn unused_id(person: &Person, row: usize, main_column: Option<usize>, taken_ids: &HashSet<String>) -> String {
    let mut candidates = Vec::new();
    candidates.extend(main_column.map(|column| &person.ids[column]));
    candidates.extend(&person.ids);
    candidates.extend(&person.name);
    candidates.retain(|id| !id.is_empty());
    match candidates.iter().find(|id| !taken_ids.contains(**id)) {
        Some(id) => (*id).clone(),
        None => format!("{} (roster {})", candidates.first().map_or("", |id| id.as_str()), row + 1),
    }
}

fn add_details(student: &mut Student, person: &Person, roster: &Roster) {
    if person.name.is_some() {
        student.name.clone_from(&person.name);
    }
    if roster.is_from_lms && student.lms_id.is_none() {
        student.lms_id = person.ids.first().cloned();
    }
    for id in &person.ids {
        let is_known = *id == student.id || Some(id) == student.lms_id.as_ref() || student.aliases.contains(id);
        if !id.is_empty() && !is_known {
            student.aliases.push(id.clone());
        }
    }
}

/// The rows of the roster that have each key.
#[derive(Default)]
struct RowsByKey(HashMap<String, Vec<usize>>);

impl RowsByKey {
    fn add(&mut self, key: String, row: usize) {
        let rows = self.0.entry(key).or_default();
        if rows.last() != Some(&row) {
            rows.push(row);
        }
    }

    fn all(&self, key: &str) -> &[usize] {
        self.0.get(key).filter(|_| !key.is_empty()).map_or(&[], Vec::as_slice)
    }

    /// The row, if just one has the key.
    fn only(&self, key: &str) -> Option<usize> {
        match *self.all(key) {
            [row] => Some(row),
            _ => None,
        }
    }
}

/// The roster, arranged for looking up the students of one download.
struct Index<'a> {
    roster: &'a Roster,
    /// One for each column of ids.
    columns: Vec<RowsByKey>,
    /// The column that holds the most ids of the download, if any holds one.
    main_column: Option<usize>,
    /// Every id, also without its leading zeros or its mail domain.
    loose_ids: RowsByKey,
    names: RowsByKey,
    /// What comes before the login in the names of git clones, such as `lab-2-`.
    clone_prefix: Option<&'a str>,
}

impl<'a> Index<'a> {
    fn new(roster: &'a Roster, members: &'a [Member]) -> Self {
        let mut columns = Vec::new();
        let mut loose_ids = RowsByKey::default();
        let mut names = RowsByKey::default();
        for (row, person) in roster.people.iter().enumerate() {
            columns.resize_with(person.ids.len(), RowsByKey::default);
            for (column, id) in columns.iter_mut().zip(&person.ids) {
                column.add(caseless(id), row);
                loose_ids.add(loose_id(id), row);
                loose_ids.add(loose_id(id.split('@').next().unwrap_or_default()), row);
            }
            for key in person.name.iter().flat_map(|name| name_keys(name)) {
                names.add(key, row);
            }
        }
        let main_column = main_column(&columns, members);
        let clone_prefix = clone_prefix(&loose_ids, members);
        Self { roster, columns, main_column, loose_ids, names, clone_prefix }
    }

    fn owners(&self, members: &[Member]) -> Vec<Owner> {
        let groups = GroupIndex::new(self.roster);
        let owner = |(member, row): (&Member, Option<usize>)| {
            let id = member.student.id.as_str();
            let bare_id = self.clone_prefix.and_then(|prefix| id.strip_prefix(prefix)).unwrap_or(id);
            match (groups.team(member, row, id).or_else(|| groups.team(member, row, bare_id)), row) {
                (Some(team), _) => Owner::Team(team),
                (None, Some(row)) => Owner::Row(row),
                (None, None) => Owner::Unknown { possible_rows: self.possible_rows(&member.student) },
            }
        };
        members.iter().zip(self.rows(members)).map(owner).collect()
    }

    /// The row of each submission. A name decides only where no id does, and no other submission leads to that row.
    fn rows(&self, members: &[Member]) -> Vec<Option<usize>> {
        let mut candidates = Vec::new();
        let mut candidates_of_row = HashMap::new();
        for member in members {
            let student = &member.student;
            let by_id = self.by_id(student).filter(|row| can_be_by(member, &self.roster.people[*row]));
            let likeliest = by_id.or_else(|| self.by_name(student));
            *candidates_of_row.entry(likeliest).or_insert(0) += 1;
            candidates.push((by_id, likeliest));
        }
        let decide = |(by_id, likeliest)| if candidates_of_row[&likeliest] == 1 { likeliest } else { by_id };
        candidates.into_iter().map(decide).collect()
    }

    fn by_id(&self, student: &Student) -> Option<usize> {
        if let Some(column) = self.main_column
            && let Some(row) = self.columns[column].only(&caseless(&student.id))
        {
            return Some(row);
        }
        let mut ids = Vec::new();
        // An LMS's own number may equal another student's number of another kind.
        let is_lms_number = student.lms_id.is_some() && student.id.bytes().all(|byte| byte.is_ascii_digit());
        if !is_lms_number || self.main_column.is_none() {
            ids.push(student.id.as_str());
        }
        ids.extend(student.aliases.iter().map(String::as_str));
        if let Some(login) = self.clone_prefix.and_then(|prefix| student.id.strip_prefix(prefix))
            && login.contains(char::is_alphabetic)
        {
            ids.push(login);
        }
        ids.into_iter().find_map(|id| self.loose_ids.only(&loose_id(id)))
    }

    fn by_name(&self, student: &Student) -> Option<usize> {
        let name = student.name.as_ref().unwrap_or(&student.id);
        let row = name_keys(name).find_map(|key| self.names.only(&key))?;
        (!self.has_another_id(student, row)).then_some(row)
    }

    /// Where the roster knows the LMS's ids, the same name with another id is another person.
    fn has_another_id(&self, student: &Student, row: usize) -> bool {
        let row_has_id = self.main_column.is_some_and(|column| !self.roster.people[row].ids[column].is_empty());
        student.lms_id.is_some() && row_has_id
    }

    /// Every row that the submission's id or name fits.
    fn possible_rows(&self, student: &Student) -> Vec<usize> {
        let name = student.name.as_ref().unwrap_or(&student.id);
        let mut rows: Vec<usize> = name_keys(name).flat_map(|key| self.names.all(&key)).copied().collect();
        if student.lms_id.is_none() {
            rows.extend(self.loose_ids.all(&loose_id(&student.id)));
        }
        rows.retain(|row| !self.has_another_id(student, *row));
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

/// An id that fits this person is not enough where it may be a group's.
fn can_be_by(member: &Member, person: &Person) -> bool {
    match (&member.student.name, &person.name) {
        (Some(name), Some(own)) if member.id_may_be_a_groups => can_be_folder_of(name, own, &person.identifier_word),
        _ => true,
    }
}

/// Of the columns that hold the most ids of the download, the first.
fn main_column(columns: &[RowsByKey], members: &[Member]) -> Option<usize> {
    let mut best = None;
    let mut most_hits = 0;
    for (index, column) in columns.iter().enumerate() {
        let hits = members.iter().filter(|member| column.only(&caseless(&member.student.id)).is_some()).count();
        if hits > most_hits {
            best = Some(index);
            most_hits = hits;
        }
    }
    best
}

/// Of the prefixes up to a `-` that most ids start with, the shortest that leaves the most ids of the roster.
fn clone_prefix<'a>(loose_ids: &RowsByKey, members: &'a [Member]) -> Option<&'a str> {
    #[derive(Default)]
    struct Tally {
        ids: usize,
        on_roster: usize,
    }

    let mut tallies = BTreeMap::<&str, Tally>::new();
    for id in members.iter().map(|member| &member.student.id) {
        for (dash, _) in id.match_indices('-') {
            let (prefix, login) = id.split_at(dash + 1);
            let tally = tallies.entry(prefix).or_default();
            tally.ids += 1;
            if loose_ids.only(&loose_id(login)).is_some() {
                tally.on_roster += 1;
            }
        }
    }
    tallies.retain(|_, tally| tally.ids * 2 > members.len());
    // `max_by_key` takes the last of equals.
    tallies.into_iter().rev().max_by_key(|(_, tally)| tally.on_roster).map(|(prefix, _)| prefix)
}

/// A spreadsheet drops leading zeros, and a list that was pasted from a text keeps its punctuation.
fn loose_id(id: &str) -> String {
    caseless(id.trim().trim_start_matches('0').trim_end_matches(['.', ',', ';']))
}

/// The name without accents or spaces, starting at each of its words: Canvas writes `Ada Okoro` as `okoroada`.
fn name_keys(name: &str) -> impl Iterator<Item = String> {
    let words = words(&unaccented(name));
    (0..words.len().min(MAX_NAME_WORDS)).map(move |start| words[start..].concat() + &words[..start].concat())
}
