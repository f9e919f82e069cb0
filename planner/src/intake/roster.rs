//! Reads a class list: the teacher's own, a Canvas gradebook export or a Moodle worksheet.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Error;
use super::likeness::squashed;
use super::names::listed;
use crate::spreadsheet::{self, Row};
use crate::text::Decoded;

/// The header is among this many first rows.
const HEADER_ROWS: usize = 30;

/// What a column holds. Of the ids, the earlier is the likelier to name a student's folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Id,
    Login,
    OtherId,
    Email,
    Name,
    First,
    Last,
}

/// Headers in lower case, without spaces and punctuation.
const HEADERS: [(Role, &str); 7] = [
    (
        Role::Id,
        "id studentid sid studentnumber studentno studentnum idnumber identifier userid orgdefinedid matriculationnumber matricno rollno rollnumber matrikelnummer matrikelnr identifiant identificador numéroétudiant matrícula matricola studentnummer 学号 學號 学籍番号 학번",
    ),
    (Role::Login, "username login loginid user netid uid githubusername github benutzername"),
    (Role::OtherId, "sisuserid sisid sisloginid integrationid canvasid canvasuserid rosteridentifier"),
    (Role::Email, "email emailaddress mail studentemail emailadresse courriel correo 邮箱"),
    (
        Role::Name,
        "name student studentname fullname displayname sortablename vollständigername nomcomplet nombrecompleto nom nombre nome naam 姓名 氏名 이름",
    ),
    (Role::First, "firstname first givenname forename vorname prénom"),
    (Role::Last, "lastname last surname familyname nachname apellidos apellido"),
];

pub struct Roster {
    path: PathBuf,
    /// Without a header, a list is believed only if it starts with someone who handed work in.
    pub unheaded: Option<Row>,
    /// The first id of each person is Canvas's or Moodle's own.
    pub from_lms: bool,
    pub people: Vec<Person>,
    /// Says that the encoding is in doubt.
    pub warning: Option<String>,
}

#[derive(PartialEq)]
pub struct Person {
    /// One for each column of ids, so some may be empty.
    pub ids: Vec<String>,
    pub name: Option<String>,
}

impl Roster {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let spreadsheet::Spreadsheet { mut rows, encoding, .. } = spreadsheet::read(path)?;
        let text = rows.iter().flat_map(|row| &row.cells).map(String::as_str).collect();
        let warning = Decoded { text, encoding }.warning(&path.to_string_lossy());
        // Rules and fences, such as `-----`.
        rows.retain(|row| row.cells.iter().any(|cell| cell.contains(char::is_alphanumeric)));
        let mut roster = Self { path: path.to_owned(), unheaded: None, from_lms: false, people: Vec::new(), warning };
        roster.fill(&rows).map_err(|reason| roster.error(reason))?;
        Ok(roster)
    }

    pub fn ids(&self) -> Vec<String> {
        self.people.iter().flat_map(|person| person.ids.clone()).collect()
    }

    pub fn error(&self, reason: String) -> Error {
        Error::Roster { path: self.path.clone(), reason }
    }

    fn fill(&mut self, rows: &[Row]) -> Result<(), String> {
        let first = rows.first().ok_or("the roster is empty")?;
        // A title such as `Name: CS 101` has fewer known words than the header below it.
        let header = rows.iter().take(HEADER_ROWS).enumerate().rev().max_by_key(|(_, row)| roles(row).len());
        let (columns, body) = match header.filter(|(_, row)| !roles(row).is_empty()) {
            Some((at, header)) => (Columns::of(header, &rows[at + 1..])?, &rows[at + 1..]),
            None if rows.iter().all(|row| row.cell(1).is_empty() && row.cells.len() <= 2) => {
                self.unheaded = Some(first.clone());
                (Columns { ids: vec![0], ..Columns::default() }, rows)
            }
            None => return Err(no_header(first)),
        };
        self.from_lms = columns.canvas || columns.moodle;
        let mut seen = HashMap::new();
        for row in body
            .iter()
            .filter(|row| header.is_none_or(|(_, header)| self.unheaded.is_some() || header.cells != row.cells))
        {
            let Some(person) = columns.person(row) else { continue };
            let Some(key) = person
                .ids
                .iter()
                .enumerate()
                .find(|(_, id)| !id.is_empty())
                .map(|(column, id)| (column, id.clone()))
                .or(person.name.clone().map(|name| (usize::MAX, name)))
            else {
                continue;
            };
            if let Some(id) = person.ids.iter().find(|id| is_rounded(id)) {
                return Err(format!(
                    "line {}: a spreadsheet has rounded the id to {id}: format the column as text and enter the ids again",
                    row.line
                ));
            }
            match seen.get(&key) {
                // A student in two sections is listed twice.
                Some(&(_, index)) if self.people.get(index).is_some_and(|other: &Person| other.name == person.name) => {
                }
                Some((line, _)) => {
                    return Err(format!(
                        "lines {line} and {} give the id \"{}\" to different students: correct one",
                        row.line, key.1
                    ));
                }
                None => {
                    seen.insert(key, (row.line, self.people.len()));
                    self.people.push(person);
                }
            }
        }
        if self.people.is_empty() { Err("the roster lists no students below its header".to_owned()) } else { Ok(()) }
    }
}

pub fn no_header(first: &Row) -> String {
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

fn roles(row: &Row) -> Vec<(Role, usize)> {
    let role = |cell: &String| {
        let header =
            if cell.trim().ends_with('#') && squashed(cell) == "student" { "id".to_owned() } else { squashed(cell) };
        HEADERS.iter().find(|(_, headers)| headers.split(' ').any(|known| known == header)).map(|(role, _)| *role)
    };
    row.cells.iter().enumerate().take(200).filter_map(|(column, cell)| Some((role(cell)?, column))).collect()
}

#[derive(Default)]
struct Columns {
    ids: Vec<usize>,
    /// The whole name, or the first and the last.
    names: Vec<usize>,
    canvas: bool,
    moodle: bool,
}

impl Columns {
    fn of(header: &Row, body: &[Row]) -> Result<Self, String> {
        let mut roles = roles(header);
        roles.sort();
        let title = |column: usize| squashed(header.cell(column));
        let with = |test: &dyn Fn(Role) -> bool| {
            roles.iter().filter(|(role, _)| test(*role)).map(|(_, column)| *column).collect::<Vec<_>>()
        };
        let ids = with(&|role| role < Role::Name);
        for (at, &a) in ids.iter().enumerate() {
            if let Some(b) =
                ids[..at].iter().find(|b| title(**b) == title(a) && body.iter().any(|row| row.cell(a) != row.cell(**b)))
            {
                return Err(format!(
                    "line {}: columns {} and {} are both headed \"{}\": rename one",
                    header.line,
                    b + 1,
                    a + 1,
                    header.cell(a)
                ));
            }
        }
        let first_of = |wanted: Role| with(&|role| role == wanted).first().copied();
        let names = match (first_of(Role::Name), first_of(Role::First), first_of(Role::Last)) {
            (_, Some(first), Some(last)) | (Some(last), Some(first), None) | (Some(first), None, Some(last)) => {
                vec![first, last]
            }
            (name, first, last) => name.or(first).or(last).into_iter().collect(),
        };
        let has = |wanted: &str| (0..header.cells.len()).any(|column| title(column) == wanted);
        let canvas = has("id")
            && (has("sisloginid")
                || has("sisuserid")
                || has("section") && body.iter().take(3).any(|row| row.cell(0) == "Points Possible"));
        let is_worksheet = |row: &Row| {
            participant(row.cell(0))
                .is_some_and(|(word, _)| word == "Participant" || word.len() >= 7 && header.cells.len() >= 7)
        };
        let moodle = ids.first() == Some(&0) && !body.is_empty() && body.iter().all(is_worksheet);
        Ok(Self { ids, names, canvas, moodle })
    }

    fn person(&self, row: &Row) -> Option<Person> {
        // Excel's `="007"` keeps zeros, and Brightspace puts `#` before its ids.
        let text = |column: &usize| {
            let cell = row.cell(*column);
            cell.strip_prefix("=\"")
                .and_then(|cell| cell.strip_suffix('"'))
                .unwrap_or(cell)
                .trim_start_matches(['#', '\''])
        };
        let mut ids: Vec<_> = self.ids.iter().map(|column| text(column).to_owned()).collect();
        let name = self.names.iter().map(text).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        if self.moodle {
            ids[0] = participant(&ids[0])?.1.to_owned();
        }
        // Canvas's points and posting rows have no id.
        let is_test_student = matches!(name.as_str(), "Student, Test" | "Test Student");
        if self.canvas && (ids[0].is_empty() || is_test_student) || name == "Points Possible" {
            return None;
        }
        Some(Person { ids, name: Some(name).filter(|name| !name.is_empty()) })
    }
}

/// The word and the number of Moodle's `Participant 7731`.
fn participant(identifier: &str) -> Option<(&str, &str)> {
    let word = identifier.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((word.trim(), &identifier[word.len()..])).filter(|(_, number)| !number.is_empty())
}
