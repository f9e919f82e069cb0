//! The layout of a Canvas gradebook export, and of the file that Canvas's import takes.

use sealmark_planner::table::Row;

use super::lms_sheet::{find_column, parse_maximum};
use crate::cells::Cell;
use crate::lms_match::LmsPerson;
use crate::rational::{Rational, Rounded};
use crate::wording::short_list;

/// The columns between `ID` and `Section`, in the order that the import demands.
const OPTIONAL_TITLES: [&str; 4] = ["SIS User ID", "SIS Login ID", "Integration ID", "Root Account"];
/// Those of them that name the student.
const ALIAS_TITLES: [&str; 3] = ["SIS User ID", "SIS Login ID", "Integration ID"];

pub struct CanvasSheet<'a> {
    pub header: &'a Row,
    pub student_rows: Vec<&'a Row>,
    points_row: Option<&'a Row>,
    id_column: usize,
    /// The titles that the upload has between `ID` and the assignment.
    middle_titles: Vec<&'static str>,
}

/// A column whose title is like `Homework 1 (5512)`.
struct AssignmentColumn<'a> {
    index: usize,
    title: &'a str,
    name: &'a str,
    id: &'a str,
}

impl<'a> AssignmentColumn<'a> {
    fn parse(index: usize, title: &'a str) -> Option<Self> {
        let title = title.trim();
        let (name, id) = title.strip_suffix(')')?.rsplit_once(" (")?;
        id.parse::<u64>().ok()?;
        Some(Self { index, title, name, id })
    }

    fn is_called(&self, wanted: &str) -> bool {
        let wanted = wanted.trim().to_lowercase();
        [self.title, self.name, self.id].iter().any(|name| name.to_lowercase() == wanted)
    }
}

impl<'a> CanvasSheet<'a> {
    /// `None` if no row has the titles of a gradebook export.
    pub fn new(rows: &'a [Row]) -> Option<Self> {
        let header_index = rows.iter().position(is_header)?;
        let header = &rows[header_index];
        let id_column = find_column(header, "ID")?;
        let (student_rows, other_rows): (Vec<_>, Vec<_>) =
            rows[header_index + 1..].iter().partition(|row| !row.cell(id_column).is_empty());
        let points_row = other_rows.into_iter().find(|row| !row.cell(0).is_empty());

        let mut middle_titles = Vec::new();
        // The import refuses any of the optional columns without the login.
        if has_column(header, "SIS Login ID") {
            middle_titles.extend(OPTIONAL_TITLES.into_iter().filter(|title| has_column(header, title)));
        }
        middle_titles.push("Section");
        Some(Self { header, student_rows, points_row, id_column, middle_titles })
    }

    /// The chosen column. With no choice: the one named like the class's assignment, or else the only one.
    pub fn assignment_column(&self, chosen: Option<&str>, assignment_title: &str) -> Result<usize, String> {
        let titles = self.header.cells.iter().enumerate();
        let all: Vec<_> = titles.filter_map(|(index, title)| AssignmentColumn::parse(index, title)).collect();
        if all.is_empty() {
            return Err("no column is an assignment like `Homework 1 (5512)`: publish it, and export again".into());
        }
        let wanted = chosen.unwrap_or(assignment_title);
        let fitting: Vec<_> = all.iter().filter(|column| column.is_called(wanted)).collect();
        if let [only] = fitting.as_slice() {
            return Ok(only.index);
        }
        let choices = short_list(&all.iter().map(|column| column.title).collect::<Vec<_>>());
        match (chosen, all.as_slice()) {
            (None, [only]) => Ok(only.index),
            (None, _) => Err(format!("choose the assignment with --column: {choices}")),
            (Some(name), _) => Err(format!("`{name}` does not name one assignment: give --column one of {choices}")),
        }
    }

    pub fn points_possible(&self, column: usize) -> Result<Rational, String> {
        let cell = self.points_row.map(|row| row.cell(column)).unwrap_or_default();
        parse_maximum(cell).ok_or_else(|| {
            let title = self.header.cell(column);
            format!("Points Possible is `{cell}`, so `{title}` has no points to scale to: set them, and export again")
        })
    }

    pub fn person(&self, row: &'a Row) -> LmsPerson<'a> {
        LmsPerson {
            lms_id: row.id(self.id_column).to_owned(),
            aliases: ALIAS_TITLES.iter().filter_map(|title| self.cell(row, title)).collect(),
            name: self.student_name(row),
        }
    }

    /// The upload's titles and its points row.
    pub fn upload_heading(&self, column: usize, points: Rounded) -> Vec<Vec<Cell>> {
        let mut titles = vec!["Student", "ID"];
        titles.extend(&self.middle_titles);
        titles.push(self.header.cell(column));
        let title_row: Vec<Cell> = titles.iter().map(|title| Cell::Verbatim((*title).to_owned())).collect();

        let mut points_row = vec![Cell::Verbatim("    Points Possible".into())];
        points_row.resize(titles.len() - 1, Cell::Empty);
        points_row.push(Cell::Number(points.0));
        vec![title_row, points_row]
    }

    /// Canvas matches a row by its `ID`, so guarding the other cells against formulas does no harm.
    pub fn upload_row(&self, row: &'a Row, grade: Cell) -> Vec<Cell> {
        let mut cells = vec![Cell::text(self.student_name(row)), Cell::text(row.id(self.id_column))];
        cells.extend(self.middle_titles.iter().map(|title| Cell::text_or_empty(self.cell(row, title))));
        cells.push(grade);
        cells
    }

    /// The row's cell under this title, if the sheet has that column.
    fn cell(&self, row: &'a Row, title: &str) -> Option<&'a str> {
        find_column(self.header, title).map(|column| row.cell(column))
    }

    fn student_name(&self, row: &'a Row) -> String {
        if let Some(name) = self.cell(row, "Student") {
            return name.to_owned();
        }
        let last = self.cell(row, "LastName").unwrap_or_default();
        let first = self.cell(row, "FirstName").unwrap_or_default();
        format!("{last}, {first}")
    }
}

fn is_header(row: &Row) -> bool {
    has_column(row, "ID") && (has_column(row, "Student") || has_column(row, "LastName"))
}

fn has_column(header: &Row, title: &str) -> bool {
    find_column(header, title).is_some()
}
