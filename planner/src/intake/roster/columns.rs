//! Works out from a roster's header which columns hold ids and names, and reads a person from each row.

use crate::intake::moodle_worksheet::{self, participant, participant_rows};
use crate::intake::name_match::squashed;
use crate::spreadsheet::Row;

/// No more cells of a row are looked at for headers.
const MAX_COLUMNS: usize = 200;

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

/// Headers of a column of groups, in the same form.
const GROUP_HEADERS: &str =
    "group groups groupname team teamname projectgroup projectteam gruppe groupe équipe grupo equipo gruppo groep 小组";

#[derive(PartialEq)]
pub struct Person {
    /// One for each column of ids, so some may be empty.
    pub ids: Vec<String>,
    pub name: Option<String>,
    /// What may be the name of their group. It may as well be a lab section's, so only a download can bear it out.
    pub groups: Vec<String>,
    /// Moodle's word for `Participant`, if this is a row of its worksheet.
    pub identifier_word: String,
}

/// Who made the file.
#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Teacher,
    /// A gradebook export.
    Canvas,
    /// A grading worksheet.
    Moodle,
}

pub struct Columns {
    ids: Vec<usize>,
    /// The whole name, or the first and the last.
    names: Vec<usize>,
    groups: Vec<usize>,
    /// Of a Moodle worksheet. The group is found from there, in any language.
    grade: Option<usize>,
    pub maker: Maker,
}

impl Columns {
    /// For a list of ids that has no header.
    pub fn ids_only() -> Self {
        Self { ids: vec![0], names: Vec::new(), groups: Vec::new(), grade: None, maker: Maker::Teacher }
    }

    pub fn from_header(header: &Row, body: &[Row]) -> Result<Self, String> {
        let mut roles = roles(header);
        roles.sort();
        let mut ids: Vec<_> = roles.iter().filter(|(role, _)| *role < Role::Name).map(|(_, column)| *column).collect();
        check_for_rival_columns(&ids, header, body)?;
        let column_of = |wanted: Role| roles.iter().find(|(role, _)| *role == wanted).map(|(_, column)| *column);
        let names = match (column_of(Role::Name), column_of(Role::First), column_of(Role::Last)) {
            (_, Some(first), Some(last)) => vec![first, last],
            // Beside one half of a name, a column headed `name` holds the other half.
            (Some(name), Some(first), None) => vec![first, name],
            (Some(name), None, Some(last)) => vec![name, last],
            (name, first, last) => name.or(first).or(last).into_iter().collect(),
        };
        let mut grade = None;
        let maker = if let Some(position) = ids.iter().position(|column| holds_participants(*column, header, body)) {
            ids[..=position].rotate_right(1);
            grade = moodle_worksheet::grade_column(&participant_rows(body, ids[0]));
            Maker::Moodle
        } else if is_canvas_export(header, body) {
            Maker::Canvas
        } else {
            Maker::Teacher
        };
        let is_group = |column: &usize| GROUP_HEADERS.split(' ').any(|known| known == squashed(header.cell(*column)));
        let groups = (0..header.cells.len().min(MAX_COLUMNS)).filter(is_group).collect();
        Ok(Self { ids, names, groups, grade, maker })
    }

    /// `None` for a row that is no student's.
    pub fn person(&self, row: &Row) -> Option<Person> {
        let mut ids: Vec<_> = self.ids.iter().map(|column| row.id(*column).to_owned()).collect();
        let name_parts = self.names.iter().map(|column| row.bare_text(*column));
        let name = name_parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        if name == "Points Possible" {
            return None;
        }
        let mut identifier_word = String::new();
        match self.maker {
            Maker::Moodle => {
                let (word, number) = participant(row.cell(self.ids[0]))?;
                identifier_word = word.to_owned();
                ids[0] = number.to_owned();
            }
            // Canvas's points and posting rows have no id.
            Maker::Canvas if ids[0].is_empty() || matches!(name.as_str(), "Student, Test" | "Test Student") => {
                return None;
            }
            Maker::Canvas | Maker::Teacher => {}
        }
        let mut groups: Vec<&str> = self.groups.iter().map(|column| row.bare_text(*column)).collect();
        if groups.is_empty()
            && let Some(grade) = self.grade
        {
            groups.extend(moodle_worksheet::possible_groups(row, grade));
        }
        let groups =
            groups.into_iter().filter(|group| !group.is_empty() && *group != name).map(str::to_owned).collect();
        Some(Person { ids, name: Some(name).filter(|name| !name.is_empty()), groups, identifier_word })
    }
}

/// The column that is headed as one of whole names, in any of the known languages.
pub fn name_column(header: &Row) -> Option<usize> {
    roles(header).into_iter().find(|(role, _)| *role == Role::Name).map(|(_, column)| column)
}

/// How many of the row's cells are known headers.
pub fn known_headers(row: &Row) -> usize {
    roles(row).len()
}

/// Each cell that is a known header, with its column.
fn roles(row: &Row) -> Vec<(Role, usize)> {
    let cells = row.cells.iter().enumerate().take(MAX_COLUMNS);
    cells.filter_map(|(column, cell)| Some((role(cell)?, column))).collect()
}

fn role(cell: &str) -> Option<Role> {
    let header = squashed(cell);
    // `Student #` is a number, where `Student` is a name.
    if header == "student" && cell.trim().ends_with('#') {
        return Some(Role::Id);
    }
    HEADERS.iter().find(|(_, headers)| headers.split(' ').any(|known| known == header)).map(|(role, _)| *role)
}

/// Two columns of ids may have the same header only if they hold the same ids.
fn check_for_rival_columns(ids: &[usize], header: &Row, body: &[Row]) -> Result<(), String> {
    for (position, &later) in ids.iter().enumerate() {
        for &earlier in &ids[..position] {
            let same_header = squashed(header.cell(earlier)) == squashed(header.cell(later));
            if same_header && body.iter().any(|row| row.cell(earlier) != row.cell(later)) {
                return Err(format!(
                    "line {}: columns {} and {} are both headed \"{}\": rename one",
                    header.line,
                    earlier + 1,
                    later + 1,
                    header.cell(later)
                ));
            }
        }
    }
    Ok(())
}

fn is_canvas_export(header: &Row, body: &[Row]) -> bool {
    let has = |wanted: &str| header.cells.iter().any(|cell| squashed(cell) == wanted);
    let has_points_row = body.iter().take(3).any(|row| row.cell(0) == "Points Possible");
    has("id") && (has("sisloginid") || has("sisuserid") || (has("section") && has_points_row))
}

/// Every cell is like Moodle's `Participant 7731`. Translated, that could be a login such as `student12`, so the table
/// must have a worksheet's other columns too.
///
/// A row that is mostly empty does not count. It is the teacher's, such as one of totals.
fn holds_participants(column: usize, header: &Row, body: &[Row]) -> bool {
    let is_worksheet = moodle_worksheet::has_both_times(header, &participant_rows(body, column));
    let is_moodles = |word: &str| word == "Participant" || (is_worksheet && word.len() >= 7);
    let is_participant = |row: &Row| participant(row.cell(column)).is_some_and(|(word, _)| is_moodles(word));
    let is_mostly_empty =
        |row: &Row| row.cells.iter().filter(|cell| !cell.trim().is_empty()).count() * 3 < header.cells.len();
    body.iter().any(is_participant) && body.iter().all(|row| is_participant(row) || is_mostly_empty(row))
}
