//! Fills in a Moodle grading worksheet. Every participant's row and every column stays, so no grade or comment is erased.

use std::path::Path;

use sealmark_formats::terminal::{printable_lines, say_one_line};
use sealmark_planner::table;

use super::lms_sheet::parse_maximum;
use super::moodle_sheet::MoodleSheet;
use crate::args::Export;
use crate::cells::{self, Cell};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::lms_match;
use crate::rational::Rational;
use crate::terminal::warn;
use crate::wording::{as_html, count, short_list};

pub fn fill(class: &mut ClassResults, path: &Path, options: &Export) -> Result<Vec<u8>> {
    let rows = table::read(path)?.rows;
    let Some(sheet) = MoodleSheet::new(&rows, options.column.as_deref()) else {
        let problem = match &options.column {
            Some(title) => format!("no column is called `{title}`: give --column the title of the grade's column"),
            None => "no column is called `Grade`, and the columns are not in Moodle's order: use its Download grading \
                     worksheet, or name the grade's column with --column"
                .to_owned(),
        };
        return Err(Error::file(path, problem));
    };
    let mut matching = sheet.matching(class);
    matching.settle_unmatched(class, options.missing_zeros);
    if matching.students.iter().all(Option::is_none) {
        let problem = "none of these students is in the results: is this the right assignment's worksheet?";
        return Err(Error::file(path, problem));
    }

    let mut upload = vec![sheet.header.cells.iter().map(|title| Cell::Verbatim(title.trim().to_owned())).collect()];
    let mut filled = 0;
    let mut comments_left_out = Vec::new();
    for (row, student) in sheet.student_rows.iter().zip(matching.students) {
        let mut cells = sheet.copy_row(row);
        if let Some(student) = student.map(|index| class.student(index))
            && let Ok(grade) = student.score.grade()
        {
            let maximum = row.cell(sheet.maximum);
            cells[sheet.grade] =
                grade_cell(student, grade, maximum).map_err(|problem| Error::line(path, row.line, problem))?;
            match (student.comment().as_deref().map(comment_html), sheet.comments) {
                (None, _) => {}
                (Some(text), Some(column)) if row.cell(column).is_empty() => cells[column] = Cell::Verbatim(text),
                (Some(text), Some(column)) if row.cell(column) == text => {}
                (Some(_), _) => comments_left_out.push(student.info.label()),
            }
            filled += 1;
        }
        upload.push(cells);
    }

    if !comments_left_out.is_empty() {
        let reason = match sheet.comments {
            Some(_) => "the worksheet has a comment already: empty that cell to replace it",
            None => "no column for them was found: turn on Feedback comments in Moodle, and keep its columns' order",
        };
        warn(format_args!("the comments for {} are left out, because {reason}", short_list(&comments_left_out)));
    }
    lms_match::report_withheld(class.students());
    say_one_line(format_args!("Filled in {} under `{}`", count(filled, "student"), sheet.header.cell(sheet.grade)));
    Ok(cells::to_csv(&upload))
}

/// Moodle takes the cell as HTML. It gets no guard against formulas: these are the teacher's own words, and the student
/// would see the guard.
fn comment_html(text: &str) -> String {
    as_html(&printable_lines(text)).replace('\n', "<br>")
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
        let who = student.info.label();
        warn(format_args!("{who} gets {most}, because Moodle would skip {points} as above the maximum"));
        points = most;
    }
    let decimal_mark = if maximum_cell.rfind(',') > maximum_cell.rfind('.') { "," } else { "." };
    Ok(Cell::Verbatim(points.to_string().replace('.', decimal_mark)))
}
