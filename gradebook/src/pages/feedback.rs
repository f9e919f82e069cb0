//! `feedback/<id>.html`: one student's results alone, in a beginner's words.

use std::path::Path;

use serde::Serialize;

use super::diff::{self, Runs, unmarked};
use super::template::Template;
use crate::atomic_write::{PendingFolder, has_marker};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::Result;
use crate::evidence::Evidence;
use crate::student_results::{Outcome, by_item, distinct};
use crate::wording::UNISOLATED;
use crate::{remarks, student_text};

const HTML: &str = include_str!("../../pages/feedback.html");
const STYLE: &str = include_str!("../../pages/feedback.css");
/// The template has this near its start, which tells a stale page from the teacher's own files.
const MARKER: &str = r#"<meta name="generator" content="sealmark">"#;

#[derive(Serialize)]
struct PageView<'a> {
    title: &'a str,
    student: &'a str,
    grade: Option<String>,
    scale: String,
    summary: String,
    unisolated: Option<&'a str>,
    remarks: Vec<String>,
    comment: Option<String>,
    notes: Vec<&'a String>,
    items: Vec<ItemView<'a>>,
}

#[derive(Serialize)]
struct ItemView<'a> {
    title: &'a str,
    points: Option<String>,
    failures: Vec<FailureView<'a>>,
    others: Vec<BriefCaseView>,
}

/// A case that has nothing more to tell.
#[derive(Serialize)]
struct BriefCaseView {
    /// A CSS class.
    status: &'static str,
    verdict: &'static str,
    name: String,
}

#[derive(Serialize)]
struct FailureView<'a> {
    name: &'a str,
    verdict: &'static str,
    hint: Option<&'a str>,
    advice: Option<&'static str>,
    message: Option<&'a str>,
    /// Each text after its label.
    rows: Vec<(&'static str, Runs<'a>)>,
    traceback: Option<String>,
}

/// `names` has each student's file name, without its ending. Pages of students who have left the class go.
pub fn write_all(class: &ClassResults, names: &[String], path: &Path) -> Result<()> {
    let template = Template::new(HTML, STYLE)?;
    let mut folder = PendingFolder::begin(path)?;
    for (student, name) in class.students().zip(names) {
        let page = template.render(&page_view(student))?;
        folder.write(&format!("{name}.html"), page.as_bytes())?;
    }
    folder.commit(|path| has_marker(path, "html", MARKER))
}

fn page_view(student: ScoredStudent<'_>) -> PageView<'_> {
    let outcomes: Vec<Outcome> = student.outcomes().collect();
    PageView {
        title: student.class.title(),
        student: student.info.name.as_deref().unwrap_or(&student.info.id),
        grade: student.grade().map(|grade| grade.to_string()),
        scale: student.policy().full_marks().to_string(),
        summary: student_text::summary(student),
        unisolated: student.class.is_unisolated().then_some(UNISOLATED),
        remarks: remarks::on_style_and_grade(student),
        comment: student.comment(),
        notes: notes(student, &outcomes),
        items: by_item(&outcomes).map(|outcomes| item_view(student, outcomes)).collect(),
    }
}

/// A unit with a hidden case gives no note, because that could quote the case.
fn notes<'a>(student: ScoredStudent<'a>, outcomes: &[Outcome<'a>]) -> Vec<&'a String> {
    let mut notes = student.results.guesses();
    for of_one_unit in outcomes.chunk_by(|a, b| std::ptr::eq(a.unit, b.unit)) {
        if !of_one_unit.iter().any(Outcome::is_hidden) {
            notes.extend(&of_one_unit[0].unit.notes);
        }
    }
    distinct(notes)
}

fn item_view<'a>(student: ScoredStudent<'a>, outcomes: &[Outcome<'a>]) -> ItemView<'a> {
    let mut failures = Vec::new();
    let mut others = Vec::new();
    for (outcome, name) in outcomes.iter().zip(student_text::case_names(outcomes)) {
        if outcome.failed() && !outcome.is_hidden() {
            failures.push(failure_view(outcome));
        } else {
            others.push(BriefCaseView { status: status_class(outcome), verdict: student_text::verdict(outcome), name });
        }
    }
    let index = outcomes[0].item_index;
    let item = &student.policy().items[index];
    let possible = student.policy().round_points(&item.points);
    let points = student.item_points(index).map(|earned| format!("{earned} of {possible}"));
    ItemView { title: &item.title, points, failures, others }
}

fn status_class(outcome: &Outcome) -> &'static str {
    if outcome.passed() {
        "passed"
    } else if outcome.skipped() {
        "skipped"
    } else {
        "failed"
    }
}

fn failure_view<'a>(outcome: &Outcome<'a>) -> FailureView<'a> {
    let evidence = Evidence::for_student(outcome);
    let diff = diff::compare(evidence.expected, evidence.actual);
    let rows = [
        ("The test ran", evidence.call.map(unmarked)),
        ("It typed in", evidence.stdin.map(unmarked)),
        ("It expected", diff.expected),
        ("Your code gave", diff.actual),
        ("Your code printed", evidence.stdout.map(unmarked)),
        ("Error output", evidence.stderr.map(unmarked)),
    ];
    FailureView {
        name: &outcome.case.name,
        verdict: student_text::verdict(outcome),
        hint: evidence.hint,
        advice: student_text::advice(outcome),
        message: evidence.explanation(),
        rows: rows.into_iter().filter_map(|(label, runs)| Some((label, runs?))).collect(),
        traceback: evidence.traceback(),
    }
}
