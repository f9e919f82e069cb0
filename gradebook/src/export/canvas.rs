//! Fills in a Canvas gradebook export.
//!
//! Canvas takes an empty cell for an order to erase a grade, so the result has only the one assignment's column,
//! and only the rows that get a grade.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use sealmark_formats::plan::student_label;
use sealmark_formats::terminal::say_one_line;
use sealmark_planner::table;

use super::canvas_sheet::CanvasSheet;
use crate::args::Export;
use crate::cells::{self, Cell};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::lms_match::{self, LmsPerson, Matching};
use crate::rational::Rational;
use crate::terminal::warn;
use crate::wording::{count, short_list};

/// The import drops a column whose title has one of these in it.
const TOTALS: [&str; 6] =
    ["Final Score", "Final Grade", "Final Points", "Current Score", "Current Grade", "Current Points"];

pub fn fill(class: &mut ClassResults, path: &Path, options: &Export) -> Result<Vec<u8>> {
    let rows = table::read(path)?.rows;
    let Some(sheet) = CanvasSheet::new(&rows) else {
        let problem = "this is no Canvas gradebook export, which has the columns Student and ID: use Grades, Export";
        return Err(Error::file(path, problem));
    };
    let mistake = |problem| Error::line(path, sheet.header.line, problem);
    let column = sheet.assignment_column(options.column.as_deref(), class.title()).map_err(mistake)?;
    let title = sheet.header.cell(column);
    if let Some(total) = TOTALS.iter().find(|total| title.contains(*total)) {
        warn(format_args!("Canvas's import drops a column with `{total}` in its title: rename it, or use grades-push"));
    }
    let points = sheet.points_possible(column).map_err(mistake)?;
    let shown_points = class.policy.round_points(&points);

    let people: Vec<LmsPerson> = sheet.student_rows.iter().map(|row| sheet.person(row)).collect();
    let mut matching = Matching::one_to_one(class, &people);
    matching.settle_unmatched(class, options.missing_zeros);
    if matching.students.iter().all(Option::is_none) {
        let problem = "none of these students is in the results: is this the right course's gradebook?";
        return Err(Error::file(path, problem));
    }
    let mut upload = sheet.upload_heading(column, shown_points);
    let mut filled = 0;
    let mut without_work = Vec::new();
    for ((row, person), student) in sheet.student_rows.iter().zip(&people).zip(matching.students) {
        let Some(student) = student.map(|index| class.student(index)) else {
            without_work.push(student_label(&person.lms_id, Some(&person.name)));
            continue;
        };
        if let Some(grade) = grade_cell(student, row.cell(column), &points) {
            upload.push(sheet.upload_row(row, grade));
            filled += 1;
        }
    }

    lms_match::report_withheld(class.students().filter(|student| !student.adjustment.excused));
    if !without_work.is_empty() && options.student.is_none() {
        say_one_line(format_args!(
            "Not in the results, and skipped: {}. For work in groups, grade with a roster that has a column `group`",
            short_list(&without_work)
        ));
    }
    say_one_line(format_args!("Filled in {} for {title}, out of {shown_points}", count(filled, "student")));
    warn_of_uneven_groups(class);
    if class.policy.late.is_some() {
        warn("these grades include your late penalty: a late policy in the Canvas course would apply on top of it");
    }
    Ok(cells::to_csv(&upload))
}

/// The import grades a whole group with each row, unless the assignment says otherwise, which the sheet does not show.
fn warn_of_uneven_groups(class: &ClassResults) {
    let mut first_grades = HashMap::new();
    let mut uneven = BTreeSet::new();
    for student in class.students().filter(|student| !student.adjustment.excused) {
        if let Some(group) = &student.info.group
            && *first_grades.entry(group).or_insert(student.grade()) != student.grade()
        {
            uneven.insert(&group.name);
        }
    }
    if !uneven.is_empty() {
        warn(format_args!(
            "the members of {} have different grades. Canvas gives them all one, unless the assignment has \
             \"Assign grades to each student individually\"",
            short_list(&Vec::from_iter(uneven))
        ));
    }
}

/// What the student should get, or `None` to leave what they have `in_canvas`.
fn grade_cell(student: ScoredStudent, in_canvas: &str, points: &Rational) -> Option<Cell> {
    if student.adjustment.excused {
        return Some(Cell::Verbatim("EX".into()));
    }
    let grade = student.score.grade().ok()?;
    if ["EX", "N/A"].iter().any(|word| in_canvas.trim().eq_ignore_ascii_case(word)) {
        warn(format_args!("{} is left out, because Canvas has {in_canvas} for them", student.info.label()));
        return None;
    }
    Some(Cell::Number(student.policy().rescale(grade, points).0))
}
