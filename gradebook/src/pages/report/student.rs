//! One student's part of the report's data: their row in the table, and the details that show when they are opened.

use sealmark_formats::plan::TextCell;
use sealmark_formats::record::{Cause, Fault};
use serde::Serialize;

use super::case_list::CaseList;
use crate::detailed_student::DetailedStudent;
use crate::evidence::Evidence;
use crate::pages::code::{self, Listing};
use crate::pages::excerpt;
use crate::pages::figures::{self, Gallery};
use crate::pages::obstacles::Obstacles;
use crate::pages::rows::{self, Row};
use crate::rational::Rounded;
use crate::remarks;
use crate::score::WithheldKind;
use crate::student_results::Outcome;
use crate::wording::count;

/// The sizes that a student's texts may be cut to. The last still shows where two values differ.
const TEXT_LIMITS: [usize; 7] = [rows::WHOLE, 4000, 2000, 1000, 500, 250, 120];

#[derive(Serialize)]
pub struct RowData<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    aliases: &'a [String],
    /// The name of the feedback page, unless it is the id.
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<&'a str>,
    grade: Option<Rounded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    withheld: Option<WithheldData<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unlisted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remarks: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guesses: Vec<&'a String>,
    points: Vec<Option<Rounded>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<Rounded>,
    /// A letter for each case of the [`CaseList`], or nothing if no case ran.
    marks: String,
    /// The sum over the units, in milliseconds.
    time: f32,
    /// The most of any unit, in KiB.
    memory: u64,
}

#[derive(Serialize)]
struct WithheldData<'a> {
    kind: WithheldKind,
    label: &'a str,
    reason: &'a str,
}

#[derive(Serialize)]
pub struct DetailsData<'a> {
    notes: Vec<&'a String>,
    comments: Vec<String>,
    obstacles: Vec<ObstacleData>,
    results: Vec<ResultData>,
    written: Vec<WrittenData<'a>>,
    figures: Gallery,
    code: Vec<Listing<'a>>,
    is_abridged: bool,
}

/// A notebook's written answers.
#[derive(Serialize)]
struct WrittenData<'a> {
    path: &'a str,
    cells: &'a [TextCell],
}

#[derive(Serialize)]
struct ObstacleData {
    cause: Option<Cause>,
    cases: usize,
    rows: Vec<Row>,
}

/// One case of one student. There are very many, so each is a JSON array and not an object.
#[derive(Serialize)]
struct ResultData(
    /// An index into the [`CaseList`].
    usize,
    /// The unit's CPU time, in milliseconds.
    f32,
    /// The unit's peak memory, in KiB.
    u64,
    /// `None` for a pass that printed nothing.
    Option<FindingData>,
);

#[derive(Serialize)]
struct FindingData {
    cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<Fault>,
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<f64>,
    rows: Vec<Row>,
}

pub fn row<'a>(student: &'a DetailedStudent, page: &'a str, case_list: &CaseList) -> RowData<'a> {
    let mut remarks = remarks::on_grade(**student);
    if let comments @ 1.. = student.adjustment.comments.len() {
        remarks.push(count(comments, "comment"));
    }
    let withheld = student.withheld();
    RowData {
        id: &student.info.id,
        name: student.info.name.as_deref(),
        aliases: &student.info.aliases,
        page: (page != student.info.id).then_some(page),
        grade: student.grade(),
        withheld: withheld.map(|why| WithheldData { kind: why.kind, label: why.kind.label(), reason: &why.reason }),
        unlisted: student.info.unlisted,
        remarks,
        guesses: student.results.guesses(),
        points: (0..student.policy().items.len()).map(|item| student.item_points(item)).collect(),
        style: student.style_points(),
        marks: marks(student, case_list),
        time: round_to_tenths(student.results.units().map(|unit| unit.cpu_ms).sum()),
        memory: student.results.units().map(|unit| unit.peak_bytes / 1024).max().unwrap_or(0),
    }
}

/// `MARKS` in data.js says what the letters mean.
fn marks(student: &DetailedStudent, case_list: &CaseList) -> String {
    let mut marks = Vec::new();
    for outcome in student.outcomes() {
        marks.resize(case_list.index_of(&outcome), 'u');
        marks.push(match outcome.case.cause {
            _ if outcome.passed() => 'p',
            _ if outcome.skipped() => 's',
            _ if outcome.blames_others() => 'u',
            Some(Cause::NoFile | Cause::NotRun | Cause::Dependency) => 'n',
            _ => 'f',
        });
    }
    marks.into_iter().collect()
}

/// The texts about the cases are cut until they fit in `room`, as far as they can be.
pub fn details<'a>(student: &'a DetailedStudent, case_list: &CaseList, room: usize) -> DetailsData<'a> {
    let outcomes: Vec<Outcome> = student.outcomes().collect();
    let obstacles = Obstacles::find(&outcomes, Evidence::for_teacher);
    let own_evidence = |outcome: &Outcome<'a>| match obstacles.position(outcome) {
        Some(_) => Evidence::default(),
        None => Evidence::for_teacher(outcome),
    };
    let shown = outcomes.iter().map(own_evidence).chain(obstacles.list.iter().map(|obstacle| obstacle.evidence));
    let limit = text_limit(shown, room);

    let mut obstacle_data = Vec::new();
    for obstacle in &obstacles.list {
        let rows = rows::of(&obstacle.evidence, limit);
        obstacle_data.push(ObstacleData { cause: obstacle.outcome.case.cause, cases: obstacle.cases, rows });
    }
    let result = |outcome| result_data(outcome, case_list, rows::of(&own_evidence(outcome), limit));
    let notebooks = student.results.sources().into_iter().filter(|file| !file.text_cells.is_empty());
    DetailsData {
        notes: student.info.notes.iter().chain(student.results.notes()).collect(),
        comments: code::other_comments(student),
        obstacles: obstacle_data,
        results: outcomes.iter().map(result).collect(),
        written: notebooks.map(|file| WrittenData { path: &file.path, cells: &file.text_cells }).collect(),
        figures: figures::gallery(&outcomes, |_| true, figures::REPORT_BYTES / student.class.students().len()),
        code: code::listings(student, Evidence::for_teacher),
        is_abridged: limit != rows::WHOLE,
    }
}

/// The largest limit under which these texts fit in `room`, or else the smallest that cuts any.
fn text_limit<'a>(evidence: impl Iterator<Item = Evidence<'a>>, room: usize) -> usize {
    let sizes: Vec<usize> = evidence.flat_map(|each| each.fields()).map(|(_, text)| excerpt::size(&text)).collect();
    let fits = |limit: &usize| sizes.iter().map(|size| size.min(limit)).sum::<usize>() <= room;
    let limit = TEXT_LIMITS.into_iter().find(fits).unwrap_or(TEXT_LIMITS[TEXT_LIMITS.len() - 1]);
    if sizes.iter().any(|&size| size > limit) { limit } else { rows::WHOLE }
}

fn result_data(outcome: &Outcome, case_list: &CaseList, rows: Vec<Row>) -> ResultData {
    let case = outcome.case;
    let fault = case.fault.filter(|_| outcome.blames_others());
    let has_finding = !outcome.passed() || !rows.is_empty();
    let finding = has_finding.then_some(FindingData { cause: case.cause, fault, share: case.detail.share, rows });
    ResultData(
        case_list.index_of(outcome),
        round_to_tenths(outcome.unit.cpu_ms),
        outcome.unit.peak_bytes / 1024,
        finding,
    )
}

fn round_to_tenths(milliseconds: f64) -> f32 {
    (milliseconds * 10.0).round() as f32 / 10.0
}
