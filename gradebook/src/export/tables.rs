//! The tables of grades and of cases, which the CSV file and the workbook share.

use crate::cells::Cell;
use crate::class_results::{ClassResults, ScoredStudent};
use crate::detailed_student::DetailedStudent;
use crate::rational::Rounded;
use crate::remarks;
use crate::score::credit;
use crate::student_results::Outcome;
use crate::wording::record_word;

/// The columns before those of the items.
const GRADE_TITLES: [&str; 10] =
    ["id", "name", "grade", "withheld", "points", "max_points", "days_late", "remarks", "comment", "isolation"];
pub const CASE_TITLES: [&str; 12] =
    ["id", "item", "case", "status", "fault", "cause", "message", "weight", "credit", "hidden", "cpu_ms", "peak_bytes"];
const CREDIT_DECIMALS: usize = 6;

/// A row of titles, then one row a student. A withheld grade has no number in any column.
pub fn grades(class: &ClassResults) -> impl Iterator<Item = Vec<Cell>> {
    let mut titles = GRADE_TITLES.map(Cell::text).to_vec();
    titles.extend(class.policy.items.iter().map(|item| Cell::text(format!("item:{}", item.id))));
    if class.policy.gives_style_points() {
        titles.push(Cell::text("style"));
    }
    std::iter::once(titles).chain(class.students().map(grade_row))
}

fn grade_row(student: ScoredStudent) -> Vec<Cell> {
    let policy = student.policy();
    let breakdown = student.score.breakdown();
    let days_late = match breakdown {
        Some(breakdown) if policy.late.is_some() => Cell::Number(breakdown.days_late.into()),
        _ => Cell::Empty,
    };
    let mut row = vec![
        Cell::text(&student.info.id),
        Cell::text_or_empty(student.info.name.as_ref()),
        Cell::number_or_empty(student.grade()),
        Cell::text_or_empty(student.withheld().map(|withheld| &withheld.reason)),
        Cell::number_or_empty(breakdown.map(|breakdown| policy.round_points(&breakdown.earned))),
        Cell::number_or_empty(breakdown.map(|breakdown| policy.round_points(&breakdown.possible))),
        days_late,
        Cell::text(remarks::on_grade(student).join("; ")),
        Cell::text_or_empty(student.comment()),
        Cell::text(record_word(student.class.header.isolation)),
    ];
    row.extend((0..policy.items.len()).map(|item| Cell::number_or_empty(student.item_points(item))));
    if policy.gives_style_points() {
        row.push(Cell::number_or_empty(student.style_points()));
    }
    row
}

/// One row for each of the student's cases, with the columns of [`CASE_TITLES`].
pub fn case_rows(student: &DetailedStudent) -> Vec<Vec<Cell>> {
    student.outcomes().map(|outcome| case_row(**student, &outcome)).collect()
}

fn case_row(student: ScoredStudent, outcome: &Outcome) -> Vec<Cell> {
    let is_counted = student.withheld().is_none() && !outcome.skipped();
    vec![
        Cell::text(&student.info.id),
        Cell::text(&outcome.item.name),
        Cell::text(&outcome.case.name),
        Cell::text(record_word(outcome.case.status)),
        Cell::text_or_empty(outcome.case.fault.map(record_word)),
        Cell::text_or_empty(outcome.case.cause.map(record_word)),
        Cell::text_or_empty(outcome.case.detail.message.as_ref()),
        Cell::Number(outcome.planned_case.weight),
        Cell::number_or_empty(is_counted.then(|| Rounded::new(&credit(outcome), CREDIT_DECIMALS))),
        Cell::text_or_empty(outcome.is_hidden().then_some("yes")),
        Cell::Number(outcome.unit.cpu_ms),
        Cell::Number(outcome.unit.peak_bytes as f64),
    ]
}
