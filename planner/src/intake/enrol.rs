//! Matches submissions to the roster, and reports those that share an id.

use std::collections::{BTreeMap, HashMap, HashSet};

use sealmark_formats::plan::{Absence, Student};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::handin::Handin;
use super::likeness::words;
use super::names::listed;
use super::roster::{self, Person, Roster};
use super::{Error, Member};

/// Sorts by id. Submissions that share one become one student to review.
pub fn without_twins(mut members: Vec<Member>) -> Vec<Member> {
    members.sort_by(|a, b| a.student.id.cmp(&b.student.id));
    for twins in members.chunk_by_mut(|a, b| a.student.id == b.student.id).filter(|twins| twins.len() > 1) {
        let labels = listed(twins.iter().map(|twin| &twin.label));
        let reason =
            format!("more than one submission has the id {}: {labels}; keep one and grade again", twins[0].student.id);
        twins[0].student.absence = Some(Absence::Review(reason));
        twins[0].student.notes.clear();
        twins[0].handin = Handin::default();
    }
    members.dedup_by(|a, b| a.student.id == b.student.id);
    members
}

pub fn warnings(members: &[Member]) -> Vec<String> {
    let ids = |test: &dyn Fn(&Student) -> bool| {
        members
            .iter()
            .map(|member| &member.student)
            .filter(|student| test(student))
            .map(|student| student.id.clone())
            .collect::<Vec<_>>()
    };
    let mut spellings = HashMap::new();
    members.iter().for_each(|member| *spellings.entry(fold(&member.student.id)).or_insert(0) += 1);
    let groups = [
        ("on the roster, with no submission", ids(&|student| student.absence == Some(Absence::NoSubmission))),
        ("not on the roster", ids(&|student| student.unlisted)),
        (
            "graded apart, though their ids differ only in letter case",
            ids(&|student| spellings[&fold(&student.id)] > 1),
        ),
    ];
    groups.iter().filter(|(_, ids)| !ids.is_empty()).map(|(what, ids)| format!("{what}: {}", listed(ids))).collect()
}

/// Gives each submission its details from the roster, and adds those who handed nothing in.
pub fn against(roster: &Roster, mut members: Vec<Member>) -> Result<Vec<Member>, Error> {
    let index = Index::new(roster, &members);
    let (rows, main) = (index.rows(&members), index.main);
    if let Some(first) = roster.unheaded.as_ref().filter(|_| !rows.contains(&Some(0))) {
        return Err(roster.error(roster::no_header(first)));
    }
    let mut owners = HashMap::new();
    for (member, row) in members.iter_mut().zip(rows) {
        let student = &mut member.student;
        student.unlisted = row.is_none();
        if let Some(row) = row {
            // A second submission for one person takes the first one's id, and so is reported as its twin.
            student.id = owners.entry(row).or_insert_with(|| student.id.clone()).clone();
            describe(student, &roster.people[row], roster.from_lms);
        }
    }
    let mut taken: HashSet<_> = members.iter().map(|member| member.student.id.clone()).collect();
    for (row, person) in roster.people.iter().enumerate().filter(|(row, _)| !owners.contains_key(row)) {
        let ids = main.map(|column| &person.ids[column]).into_iter().chain(&person.ids).chain(&person.name);
        let mut ids = ids.filter(|id| !id.is_empty()).cloned().peekable();
        // The id may be in use by a submission that is someone else's.
        let spare = format!("{} (roster {})", ids.peek().map_or("", String::as_str), row + 1);
        let id = ids.find(|id| !taken.contains(id)).unwrap_or(spare);
        taken.insert(id.clone());
        let mut student = Student { id, absence: Some(Absence::NoSubmission), ..Student::default() };
        describe(&mut student, person, roster.from_lms);
        members.push(Member { student, label: "the roster".to_owned(), folder: None, handin: Handin::default() });
    }
    Ok(members)
}

fn describe(student: &mut Student, person: &Person, from_lms: bool) {
    student.name = person.name.clone().or(student.name.take());
    if from_lms && student.lms_id.is_none() {
        student.lms_id = person.ids.first().cloned();
    }
    for id in &person.ids {
        if !id.is_empty() && *id != student.id && Some(id) != student.lms_id.as_ref() && !student.aliases.contains(id) {
            student.aliases.push(id.clone());
        }
    }
}

/// The rows of the roster that have each key.
#[derive(Default)]
struct Keys(HashMap<String, Vec<usize>>);

impl Keys {
    fn add(&mut self, key: String, row: usize) {
        let rows = self.0.entry(key).or_default();
        if rows.last() != Some(&row) {
            rows.push(row);
        }
    }

    /// The row, if just one has the key.
    fn only(&self, key: &str) -> Option<usize> {
        self.0.get(key).filter(|rows| rows.len() == 1 && !key.is_empty()).map(|rows| rows[0])
    }
}

struct Index<'a> {
    roster: &'a Roster,
    /// The column that holds the most ids of the download.
    main: Option<usize>,
    columns: Vec<Keys>,
    /// Every id, also without its leading zeros or its mail domain.
    loose: Keys,
    names: Keys,
    /// What comes before the login in the names of clones, such as `lab-2-`.
    prefix: &'a str,
}

impl<'a> Index<'a> {
    fn new(roster: &'a Roster, members: &'a [Member]) -> Self {
        let mut index = Self {
            roster,
            main: None,
            columns: Vec::new(),
            loose: Keys::default(),
            names: Keys::default(),
            prefix: "",
        };
        for (row, person) in roster.people.iter().enumerate() {
            index.columns.resize_with(person.ids.len(), Keys::default);
            for (keys, id) in index.columns.iter_mut().zip(&person.ids) {
                keys.add(fold(id), row);
                index.loose.add(loosely(id), row);
                index.loose.add(loosely(id.split('@').next().unwrap_or_default()), row);
            }
            person.name.iter().flat_map(|name| spellings(name)).for_each(|key| index.names.add(key, row));
        }
        let hits = |keys: &Keys| members.iter().filter(|member| keys.only(&fold(&member.student.id)).is_some()).count();
        let counts = index.columns.iter().map(hits).enumerate().rev();
        index.main = counts.max_by_key(|(_, hits)| *hits).filter(|(_, hits)| *hits > 0).map(|(column, _)| column);
        let mut prefixes = BTreeMap::new();
        for id in members.iter().map(|member| &member.student.id) {
            for (at, _) in id.match_indices('-') {
                let (count, known) = prefixes.entry(&id[..=at]).or_insert((0, 0));
                *count += 1;
                *known += usize::from(index.loose.only(&loosely(&id[at + 1..])).is_some());
            }
        }
        let common = prefixes.into_iter().rev().filter(|(_, (count, _))| count * 2 > members.len());
        index.prefix = common.max_by_key(|(_, (_, known))| *known).map_or("", |(prefix, _)| prefix);
        index
    }

    /// The row of each submission. A name decides only where no id does, and no one else has it.
    fn rows(&self, members: &[Member]) -> Vec<Option<usize>> {
        let by_id: Vec<_> = members.iter().map(|member| self.by_id(&member.student)).collect();
        let by_name: Vec<_> =
            members.iter().zip(&by_id).map(|(member, row)| row.or_else(|| self.by_name(&member.student))).collect();
        let mut claims = HashMap::new();
        by_name.iter().for_each(|row| *claims.entry(*row).or_insert(0) += 1);
        by_id.into_iter().zip(by_name).map(|(sure, named)| sure.or(named.filter(|_| claims[&named] == 1))).collect()
    }

    fn by_id(&self, student: &Student) -> Option<usize> {
        let exact = self.main.and_then(|column| self.columns[column].only(&fold(&student.id)));
        // An LMS's own number may equal another student's number of another kind.
        let is_internal = student.lms_id.is_some() && student.id.bytes().all(|byte| byte.is_ascii_digit());
        let own = Some(&student.id).filter(|_| !is_internal || self.main.is_none());
        let login = student
            .id
            .strip_prefix(self.prefix)
            .filter(|login| !self.prefix.is_empty() && login.contains(char::is_alphabetic));
        let mut others = own.into_iter().chain(&student.aliases).map(String::as_str).chain(login);
        exact.or_else(|| others.find_map(|id| self.loose.only(&loosely(id))))
    }

    fn by_name(&self, student: &Student) -> Option<usize> {
        let row = spellings(student.name.as_ref().unwrap_or(&student.id)).find_map(|key| self.names.only(&key))?;
        // Where the roster knows the LMS's ids, the same name with another id is another person.
        let has_other_id =
            student.lms_id.is_some() && self.main.is_some_and(|column| !self.roster.people[row].ids[column].is_empty());
        (!has_other_id).then_some(row)
    }
}

fn fold(id: &str) -> String {
    id.nfc().flat_map(char::to_lowercase).collect()
}

/// A spreadsheet drops leading zeros.
fn loosely(id: &str) -> String {
    fold(id.trim().trim_start_matches('0'))
}

/// The name without accents or spaces, starting at each of its words: Canvas writes `Ada Okoro` as `okoroada`.
fn spellings(name: &str) -> impl Iterator<Item = String> {
    let words = words(&name.nfd().filter(|c| !is_combining_mark(*c)).collect::<String>());
    (0..words.len().min(8)).map(move |start| words[start..].concat() + &words[..start].concat())
}
