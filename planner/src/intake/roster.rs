//! Reads a class list: the teacher's own, a Canvas gradebook export or a Moodle worksheet.

mod columns;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use columns::{Columns, Maker, known_headers};
pub use columns::{Person, name_column};

use super::error::Error;
use super::file_names::listed;
use crate::spreadsheet::{self, Row, Spreadsheet};
use crate::text::Decoded;

/// The header is among this many first rows.
const HEADER_ROWS: usize = 30;

pub struct Roster {
    path: PathBuf,
    /// The first row, if the list has no header.
    row_in_place_of_header: Option<Row>,
    /// The first id of each person is Canvas's or Moodle's own.
    pub is_from_lms: bool,
    pub people: Vec<Person>,
    /// Says that the encoding is in doubt.
    pub warning: Option<String>,
}

impl Roster {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let Spreadsheet { mut rows, encoding, .. } = spreadsheet::read(path)?;
        let text = rows.iter().flat_map(|row| &row.cells).map(String::as_str).collect();
        let warning = Decoded { text, encoding }.warning(&path.to_string_lossy());
        // Rules and fences, such as `-----`.
        rows.retain(|row| row.cells.iter().any(|cell| cell.contains(char::is_alphanumeric)));
        let mut roster = Self {
            path: path.to_owned(),
            row_in_place_of_header: None,
            is_from_lms: false,
            people: Vec::new(),
            warning,
        };
        roster.fill(&rows).map_err(|reason| roster.error(reason))?;
        tracing::debug!(?path, people = roster.people.len(), roster.is_from_lms, "read the roster");
        Ok(roster)
    }

    pub fn ids(&self) -> Vec<String> {
        self.people.iter().flat_map(|person| person.ids.clone()).collect()
    }

    /// Fails if the list has no header.
    pub fn require_header(&self) -> Result<(), Error> {
        match &self.row_in_place_of_header {
            Some(first) => Err(self.error(no_header(first))),
            None => Ok(()),
        }
    }

    fn error(&self, reason: String) -> Error {
        Error::Roster { path: self.path.clone(), reason }
    }

    fn fill(&mut self, rows: &[Row]) -> Result<(), String> {
        let first = rows.first().ok_or("the roster is empty")?;
        if let Some((header, body)) = split_at_header(rows) {
            let columns = Columns::from_header(header, body)?;
            self.is_from_lms = columns.maker != Maker::Teacher;
            // Lists that were pasted together repeat the header.
            self.people = people(&columns, body.iter().filter(|row| row.cells != header.cells))?;
        } else if rows.iter().all(|row| row.cell(1).is_empty() && row.cells.len() <= 2) {
            self.row_in_place_of_header = Some(first.clone());
            self.people = people(&Columns::ids_only(), rows.iter())?;
        } else {
            return Err(no_header(first));
        }
        Ok(())
    }
}

/// The header is the first row with the most known words: a title such as `Name: CS 101` has fewer.
fn split_at_header(rows: &[Row]) -> Option<(&Row, &[Row])> {
    let most = rows.iter().take(HEADER_ROWS).map(known_headers).max().filter(|most| *most > 0)?;
    let index = rows.iter().position(|row| known_headers(row) == most)?;
    Some((&rows[index], &rows[index + 1..]))
}

/// The people in these rows, each once: a student in two sections is listed twice.
fn people<'a>(columns: &Columns, rows: impl Iterator<Item = &'a Row>) -> Result<Vec<Person>, String> {
    let mut people = Vec::new();
    let mut first_listings = HashMap::new();
    for row in rows {
        let Some(person) = columns.person(row) else { continue };
        let Some(key) = Key::of(&person) else { continue };
        if let Some(id) = person.ids.iter().find(|id| is_rounded(id)) {
            return Err(format!(
                "line {}: a spreadsheet has rounded the id to {id}: format the column as text and enter the ids again",
                row.line
            ));
        }
        match first_listings.get(&key) {
            None => {
                first_listings.insert(key, (row.line, person.name.clone()));
                people.push(person);
            }
            Some((_, name)) if *name == person.name => {}
            Some((line, _)) => {
                let (Key::Id { id, .. } | Key::Name(id)) = key;
                return Err(format!(
                    "lines {line} and {} give the id \"{id}\" to different students: correct one",
                    row.line
                ));
            }
        }
    }
    if people.is_empty() {
        return Err("the roster lists no students below its header".to_owned());
    }
    Ok(people)
}

/// What tells one person from another: their first id, or else their name.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Id { column: usize, id: String },
    Name(String),
}

impl Key {
    fn of(person: &Person) -> Option<Self> {
        match person.ids.iter().position(|id| !id.is_empty()) {
            Some(column) => Some(Self::Id { column, id: person.ids[column].clone() }),
            None => person.name.clone().map(Self::Name),
        }
    }
}

fn no_header(first: &Row) -> String {
    let found = listed(first.cells.iter().map(|cell| cell.chars().take(40).collect::<String>()));
    format!(
        "no column is headed id, username, email or name (line {} has {found}): add a header row with one of them",
        first.line
    )
}

/// Such as `2.02401E+11`.
fn is_rounded(id: &str) -> bool {
    id.contains("E+") && id.replace(',', ".").parse::<f64>().is_ok()
}
