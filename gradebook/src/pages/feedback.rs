//! `feedback/<id>.html`: one student's results alone, in a beginner's words.

use std::path::Path;

use serde::Serialize;

use super::code::{self, Listing};
use super::figures::{self, Gallery};
use super::obstacles::{Obstacle, Obstacles};
use super::rows::{self, Row};
use super::template::Template;
use crate::atomic_write::{PendingFolder, has_marker};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::detailed_student::DetailedStudent;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::student_results::{Outcome, distinct, of_item};
use crate::wording::{UNISOLATED, count};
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
    comments: Vec<String>,
    /// How many more there are beside the code, such as `2 comments`.
    line_comments: Option<String>,
    notes: Vec<&'a String>,
    obstacles: Vec<ObstacleView>,
    items: Vec<ItemView<'a>>,
    figures: Gallery,
    code: Vec<Listing<'a>>,
}

#[derive(Serialize)]
struct ObstacleView {
    /// Such as `9 tests`.
    stops: String,
    advice: Option<&'static str>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct ItemView<'a> {
    title: &'a str,
    points: Option<String>,
    is_manual: bool,
    failures: Vec<FailureView<'a>>,
    others: Vec<BriefCaseView>,
    on_hidden: Option<&'static str>,
}

/// A case that has nothing more to tell.
#[derive(Serialize)]
struct BriefCaseView {
    /// A CSS class.
    status: &'static str,
    verdict: &'static str,
    name: String,
    /// The number of the obstacle that stopped it, from 1.
    problem: Option<usize>,
}

#[derive(Serialize)]
struct FailureView<'a> {
    name: &'a str,
    /// A CSS class.
    status: &'static str,
    verdict: &'static str,
    hint: Option<&'a str>,
    advice: Option<&'static str>,
    rows: Vec<Row>,
}

/// `names` has each student's file name, without its ending. Pages of students who have left the class go.
pub fn write_all(class: &ClassResults, names: &[String], path: &Path) -> Result<()> {
    let template = Template::new(HTML, STYLE)?;
    let mut folder = PendingFolder::begin(path)?;
    for (student, name) in class.detailed_students().zip(names) {
        let page = template.render(&page_view(&student?))?;
        folder.write(&format!("{name}.html"), page.as_bytes())?;
    }
    folder.commit(|path| has_marker(path, "html", MARKER))
}

/// One student's page, for sending it. It is addressed to `reader` if that is someone else, such as their group.
pub fn render(student: ScoredStudent, reader: Option<&str>) -> Result<String> {
    let student = student.in_detail()?;
    let view = page_view(&student);
    Template::new(HTML, STYLE)?.render(&PageView { student: reader.unwrap_or(view.student), ..view })
}

fn page_view<'a>(student: &'a DetailedStudent) -> PageView<'a> {
    let outcomes: Vec<Outcome> = student.outcomes().collect();
    let obstacles = Obstacles::find(&outcomes, Evidence::for_student);
    let comments = code::other_comments(student);
    let line_comments = student.adjustment.comments.len() - comments.len();
    let items = 0..student.policy().items.len();
    PageView {
        title: student.class.title(),
        student: student.info.name.as_deref().unwrap_or(&student.info.id),
        grade: student.grade().map(|grade| grade.to_string()),
        scale: student.policy().full_marks().to_string(),
        summary: student_text::summary(**student),
        unisolated: student.class.is_unisolated().then_some(UNISOLATED),
        remarks: remarks::on_style(**student).into_iter().chain(remarks::on_grade(**student)).collect(),
        comments,
        line_comments: (line_comments > 0).then(|| count(line_comments, "comment")),
        notes: notes(student, &outcomes),
        obstacles: obstacles.list.iter().map(obstacle_view).collect(),
        items: items.filter_map(|index| item_view(student, index, &outcomes, &obstacles)).collect(),
        figures: figures::gallery(&outcomes, |outcome| !outcome.is_hidden(), figures::FEEDBACK_BYTES),
        code: code::listings(student, Evidence::for_student),
    }
}

/// A unit with a hidden case gives no note, because that could quote the case.
fn notes<'a>(student: &'a DetailedStudent, outcomes: &[Outcome<'a>]) -> Vec<&'a String> {
    let mut notes = student.results.guesses();
    for of_one_unit in outcomes.chunk_by(|a, b| std::ptr::eq(a.unit, b.unit)) {
        if !of_one_unit.iter().any(Outcome::is_hidden) {
            notes.extend(&of_one_unit[0].unit.notes);
        }
    }
    distinct(notes)
}

fn obstacle_view(obstacle: &Obstacle) -> ObstacleView {
    ObstacleView {
        stops: count(obstacle.cases, "test"),
        advice: student_text::advice(&obstacle.outcome),
        rows: rows::of(&obstacle.evidence, rows::WHOLE),
    }
}

/// `None` if there is nothing to tell of the item with this index. `outcomes` are those of every item.
fn item_view<'a>(
    student: &'a DetailedStudent,
    index: usize,
    outcomes: &[Outcome<'a>],
    obstacles: &Obstacles<'a>,
) -> Option<ItemView<'a>> {
    let outcomes = of_item(outcomes, index);
    let item = &student.policy().items[index];
    let is_manual = item.is_manual && !student.info.handed_nothing_in();
    if outcomes.is_empty() && !is_manual {
        return None;
    }
    let mut failures = Vec::new();
    let mut others = Vec::new();
    for (outcome, name) in outcomes.iter().zip(student_text::case_names(outcomes)) {
        let problem = obstacles.position(outcome).map(|position| position + 1);
        if outcome.failed() && !outcome.is_hidden() && problem.is_none() {
            failures.push(failure_view(outcome));
        } else {
            let verdict = student_text::verdict(outcome);
            others.push(BriefCaseView { status: status_class(outcome), verdict, name, problem });
        }
    }
    let possible = student.policy().round_points(&item.points);
    let points = student.item_points(index).map(|earned| format!("{earned} of {possible}"));
    let on_hidden = student_text::on_hidden_failures(outcomes);
    Some(ItemView { title: &item.title, points, is_manual, failures, others, on_hidden })
}

fn status_class(outcome: &Outcome) -> &'static str {
    if outcome.passed() {
        "passed"
    } else if outcome.skipped() {
        "skipped"
    } else if outcome.blames_others() {
        "unchecked"
    } else {
        "failed"
    }
}

fn failure_view<'a>(outcome: &Outcome<'a>) -> FailureView<'a> {
    let evidence = Evidence::for_student(outcome);
    FailureView {
        name: &outcome.case.name,
        status: status_class(outcome),
        verdict: student_text::verdict(outcome),
        hint: evidence.hint,
        advice: student_text::advice(outcome),
        rows: rows::of(&evidence, rows::WHOLE),
    }
}
