//! Matches each submission to a row of the roster: by id where that is possible, and otherwise by name.

use std::collections::{BTreeMap, HashMap, HashSet};

use sealmark_formats::plan::{Absence, Student};
use tracing::debug;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::duplicate_ids::caseless;
use super::error::Error;
use super::file_list::FileList;
use super::file_names::listed;
use super::member::Member;
use super::name_match::words;
use super::roster::{Person, Roster};

/// A name is tried starting at each of this many words.
const MAX_NAME_WORDS: usize = 8;

/// Gives each submission its details from the roster, and adds those who handed nothing in.
pub fn apply(roster: &Roster, members: &mut Vec<Member>) -> Result<(), Error> {
    let index = Index::new(roster, members);
    let rows = index.rows(members);
    let main_column = index.main_column;
    // A list without a header is believed only if it starts with someone who handed work in.
    if !rows.contains(&Some(0)) {
        roster.require_header()?;
    }
    let mut ids_by_row = HashMap::new();
    for (member, row) in members.iter_mut().zip(rows) {
        let student = &mut member.student;
        let Some(row) = row else {
            debug!(student = student.id, "found no row of the roster");
            student.unlisted = true;
            continue;
        };
        debug!(student = student.id, person = row + 1, "matched a student to the roster");
        // A second submission for one person takes the first one's id, and so is reported as a duplicate.
        student.id = ids_by_row.entry(row).or_insert_with(|| student.id.clone()).clone();
        add_details(student, &roster.people[row], roster);
    }
    let mut taken_ids: HashSet<_> = members.iter().map(|member| member.student.id.clone()).collect();
    for (row, person) in roster.people.iter().enumerate().filter(|(row, _)| !ids_by_row.contains_key(row)) {
        let id = id_for_absentee(person, row, main_column, &taken_ids);
        taken_ids.insert(id.clone());
        let mut student = Student { id, absence: Some(Absence::NoSubmission), ..Student::default() };
        add_details(&mut student, person, roster);
        members.push(Member { student, label: "the roster".to_owned(), folder: None, file_list: FileList::default() });
    }
    Ok(())
}

/// Names those on the roster who have no submission, and those with a submission who are not on it.
pub fn warnings(members: &[Member]) -> Vec<String> {
    let mut absent = Vec::new();
    let mut unlisted = Vec::new();
    for Member { student, .. } in members {
        if student.absence == Some(Absence::NoSubmission) {
            absent.push(&student.id);
        }
        if student.unlisted {
            unlisted.push(&student.id);
        }
    }
    let mut warnings = Vec::new();
    if !absent.is_empty() {
        warnings.push(format!("on the roster, with no submission: {}", listed(absent)));
    }
    if !unlisted.is_empty() {
        warnings.push(format!("not on the roster: {}", listed(unlisted)));
    }
    warnings
}

/// An id of the kind that the download uses, if possible. Any of them may be in use by someone else's submission.
fn id_for_absentee(person: &Person, row: usize, main_column: Option<usize>, taken_ids: &HashSet<String>) -> String {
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

    /// The row, if just one has the key.
    fn only(&self, key: &str) -> Option<usize> {
        match self.0.get(key)?[..] {
            [row] if !key.is_empty() => Some(row),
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

    /// The row of each submission. A name decides only where no id does, and no other submission leads to that row.
    fn rows(&self, members: &[Member]) -> Vec<Option<usize>> {
        let mut candidates = Vec::new();
        let mut candidates_of_row = HashMap::new();
        for Member { student, .. } in members {
            let by_id = self.by_id(student);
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
        // Where the roster knows the LMS's ids, the same name with another id is another person.
        let row_has_id = self.main_column.is_some_and(|column| !self.roster.people[row].ids[column].is_empty());
        if student.lms_id.is_some() && row_has_id { None } else { Some(row) }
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

/// A spreadsheet drops leading zeros.
fn loose_id(id: &str) -> String {
    caseless(id.trim().trim_start_matches('0'))
}

/// The name without accents or spaces, starting at each of its words: Canvas writes `Ada Okoro` as `okoroada`.
fn name_keys(name: &str) -> impl Iterator<Item = String> {
    let unaccented: String = name.nfd().filter(|c| !is_combining_mark(*c)).collect();
    let words = words(&unaccented);
    (0..words.len().min(MAX_NAME_WORDS)).map(move |start| words[start..].concat() + &words[..start].concat())
}
