//! Fills in a Moodle grading worksheet. Every row and column stays, so no grade or comment is erased.

use std::path::Path;

use sealmark_formats::terminal::say_one_line;
use sealmark_planner::table::{self, Row};

use super::lms_sheet::{find_column, parse_maximum};
use crate::cells::{self, Cell};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::lms_match::{self, LmsPerson};
use crate::rational::{self, Rational};
use crate::terminal::warn;
use crate::wording::count;

pub fn fill(class: &ClassResults, path: &Path, chosen_column: Option<&str>) -> Result<Vec<u8>> {
    let rows = table::read(path)?.rows;
    let grade_title = chosen_column.unwrap_or("Grade");
    let Some((header_index, columns)) = find_header(&rows, grade_title) else {
        let advice =
            "use Moodle's Download grading worksheet; if it is in another language, name that column with --column";
        return Err(Error::file(path, format!("no column is called `{grade_title}`: {advice}")));
    };
    let header = &rows[header_index];
    let student_rows = &rows[header_index + 1..];

    let people: Vec<LmsPerson> = student_rows.iter().map(|row| columns.person(row)).collect();
    let matches = lms_match::match_students(class, &people);
    if matches.iter().all(Option::is_none) {
        let problem = "none of these students is in the results: is this the right assignment's worksheet?";
        return Err(Error::file(path, problem));
    }
    let mut upload = vec![header.cells.iter().cloned().map(Cell::Verbatim).collect()];
    let mut filled = 0;
    for (row, student) in student_rows.iter().zip(matches) {
        let mut cells = columns.copy_row(row);
        if let Some(student) = student
            && let Ok(grade) = student.score.grade()
        {
            let maximum = row.cell(columns.maximum);
            cells[columns.grade] =
                grade_cell(student, grade, maximum).map_err(|problem| Error::line(path, row.line, problem))?;
            if let Some(column) = columns.comments
                && row.cell(column).is_empty()
            {
                cells[column] = Cell::text_or_empty(student.comment());
            }
            filled += 1;
        }
        upload.push(cells);
    }

    lms_match::report_withheld(class.students());
    say_one_line(format_args!("Filled in {}", count(filled, "student")));
    Ok(cells::to_csv(&upload))
}

/// Where things are. Titles follow the teacher's language, so a column that is not found by title is found by place.
struct Columns {
    count: usize,
    identifier: usize,
    name: usize,
    /// The columns between the name and this one hold other names of the student, such as an e-mail address.
    status: usize,
    grade: usize,
    maximum: usize,
    comments: Option<usize>,
}

/// The index of the first row that has the grade's title, and its columns.
fn find_header(rows: &[Row], grade_title: &str) -> Option<(usize, Columns)> {
    rows.iter().enumerate().find_map(|(index, row)| Some((index, Columns::new(row, grade_title)?)))
}

impl Columns {
    fn new(header: &Row, grade_title: &str) -> Option<Self> {
        let grade = find_column(header, grade_title)?;
        let identifier = find_column(header, "Identifier").unwrap_or(0);
        Some(Self {
            count: header.cells.len(),
            identifier,
            name: find_column(header, "Full name").unwrap_or(identifier + 1),
            status: find_column(header, "Status").unwrap_or(grade),
            grade,
            maximum: find_column(header, "Maximum Grade").unwrap_or(grade + 1),
            comments: find_column(header, "Feedback comments"),
        })
    }

    fn person<'a>(&self, row: &'a Row) -> LmsPerson<'a> {
        // Such as `Participant 1207`.
        let identifier = row.cell(self.identifier);
        let before_number = identifier.trim_end_matches(|letter: char| letter.is_ascii_digit());
        LmsPerson {
            lms_id: identifier[before_number.len()..].to_owned(),
            aliases: (self.name + 1..self.status).map(|column| row.cell(column)).collect(),
            name: row.cell(self.name).to_owned(),
        }
    }

    /// The row as it came. Moodle compares the grade and the comment with its own, and reads no student's text.
    fn copy_row(&self, row: &Row) -> Vec<Cell> {
        // In another language the comments are not found by their title, but they are last.
        let comments = self.comments.unwrap_or(self.count - 1);
        let mut cells = Vec::new();
        for column in 0..self.count.max(row.cells.len()) {
            let text = row.cells.get(column).cloned().unwrap_or_default();
            let is_grade = column == self.grade && rational::parse(&text).is_some();
            cells.push(if is_grade || column == comments { Cell::Verbatim(text) } else { Cell::Text(text) });
        }
        cells
    }
}

/// The grade out of the row's maximum, with the same decimal mark as that has.
fn grade_cell(student: ScoredStudent, grade: &Rational, maximum_cell: &str) -> Result<Cell, String> {
    let Some(maximum) = parse_maximum(maximum_cell) else {
        return Err(format!(
            "`{maximum_cell}` is no maximum grade: in Moodle, set the grade's type to Point, not Scale"
        ));
    };
    let mut points = student.policy().rescale(grade, &maximum);
    let most = student.policy().round_points(&maximum);
    if points > most {
        let id = &student.info.id;
        warn(format_args!("{id} gets {most}, because Moodle would skip {points} as above the maximum"));
        points = most;
    }
    let decimal_mark = if maximum_cell.rfind(',') > maximum_cell.rfind('.') { "," } else { "." };
    Ok(Cell::Verbatim(points.to_string().replace('.', decimal_mark)))
}
