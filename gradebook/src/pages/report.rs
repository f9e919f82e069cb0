//! `report.html`: the whole class, for the teacher. The page's script draws it from the data that is built here.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sealmark_formats::plan;
use sealmark_formats::record::{Cause, Fault, GradedFile, Status};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::common_mistakes::{self, MistakeGroup};
use super::diff::{self, Runs};
use super::template::Template;
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::rational::Rounded;
use crate::score::WithheldKind;
use crate::student_results::{Outcome, is_hidden};
use crate::wording::UNISOLATED;
use crate::{provenance, remarks};

const HTML: &str = include_str!("../../pages/report/page.html");
const STYLE: &str = include_str!("../../pages/report/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../pages/report/elements.js"),
    include_str!("../../pages/report/student.js"),
    include_str!("../../pages/report/table.js"),
    include_str!("../../pages/report/overview.js"),
);

/// What the template gets.
#[derive(Serialize)]
struct PageView<'a> {
    title: &'a str,
    unisolated: Option<&'a str>,
    about: Vec<(String, String)>,
}

/// What the script gets, as JSON.
#[derive(Serialize)]
struct ClassData<'a> {
    scale: Rounded,
    /// The mean and the median.
    averages: Option<(Rounded, Rounded)>,
    warnings: Vec<&'a String>,
    items: Vec<ItemData<'a>>,
    cases: Vec<CaseData<'a>>,
    groups: Vec<MistakeGroup>,
    students: Vec<StudentData<'a>>,
}

#[derive(Serialize)]
struct ItemData<'a> {
    title: &'a str,
    points: Rounded,
}

#[derive(Serialize)]
struct CaseData<'a> {
    item: usize,
    name: &'a str,
    hidden: bool,
    hint: Option<&'a str>,
}

#[derive(Serialize)]
struct StudentData<'a> {
    id: &'a str,
    name: Option<&'a str>,
    page: &'a str,
    grade: Option<Rounded>,
    /// The kind, its label and the reason.
    withheld: Option<(WithheldKind, &'a str, &'a str)>,
    unlisted: bool,
    remarks: Vec<String>,
    guesses: Vec<&'a String>,
    notes: Vec<&'a String>,
    points: Vec<Option<Rounded>>,
    sources: Vec<&'a GradedFile>,
    results: Vec<ResultData<'a>>,
    /// The sum over the units, in milliseconds.
    time: f32,
}

/// One case of one student. There are very many, so each is a JSON array and not an object.
#[derive(Serialize)]
struct ResultData<'a>(
    /// An index into [`ClassData::cases`].
    usize,
    Status,
    /// The unit's CPU time, in milliseconds.
    f32,
    /// The unit's peak memory, in KiB.
    u64,
    /// `None` for a pass that printed nothing.
    Option<DetailsData<'a>>,
);

#[derive(Serialize)]
struct DetailsData<'a> {
    cause: Option<Cause>,
    fault: Option<Fault>,
    share: Option<f64>,
    message: Option<&'a str>,
    call: Option<&'a str>,
    stdin: Option<&'a str>,
    expected: Option<Runs<'a>>,
    actual: Option<Runs<'a>>,
    stdout: Option<&'a str>,
    stderr: Option<&'a str>,
    traceback: Option<String>,
    /// The file and the number of each line of the traceback.
    lines: Vec<(&'a str, u32)>,
}

/// `page_names` has each student's name in the feedback folder.
pub fn render(class: &ClassResults, warnings: &[String], page_names: &[String]) -> Result<String> {
    let data = class_data(class, warnings, page_names);
    // Without a `<`, no text can end the element that holds it.
    let json = serde_json::to_string(&data).map_err(Error::Json)?.replace('<', "\\u003c");
    let template = Template::new(HTML, STYLE)?
        .with_markup("data", json)
        .with_markup("script", SCRIPT.to_owned())
        .with_markup("script_digest", STANDARD.encode(Sha256::digest(SCRIPT)));
    template.render(&PageView {
        title: class.title(),
        unisolated: class.is_unisolated().then_some(UNISOLATED),
        about: provenance::facts(class),
    })
}

fn class_data<'a>(class: &'a ClassResults, warnings: &'a [String], page_names: &'a [String]) -> ClassData<'a> {
    let policy = &class.policy;
    let case_list = CaseList::new(class.items());
    let students = class.students().zip(page_names);
    let students = students.map(|(student, page)| student_data(student, page, &case_list)).collect();
    let items =
        policy.items.iter().map(|item| ItemData { title: &item.title, points: policy.round_points(&item.points) });
    ClassData {
        scale: policy.full_marks(),
        averages: class.mean_and_median(),
        warnings: class.header.plan.warnings.iter().chain(warnings).collect(),
        items: items.collect(),
        cases: case_list.cases,
        groups: common_mistakes::groups(class),
        students,
    }
}

/// Every case of the bundle, in one list.
struct CaseList<'a> {
    cases: Vec<CaseData<'a>>,
    /// By item and unit: where that unit's cases start.
    unit_starts: Vec<Vec<usize>>,
}

impl<'a> CaseList<'a> {
    fn new(items: &'a [plan::Item]) -> Self {
        let mut cases = Vec::new();
        let mut unit_starts = vec![Vec::new(); items.len()];
        for (index, item) in items.iter().enumerate() {
            for unit in &item.units {
                unit_starts[index].push(cases.len());
                cases.extend(unit.cases.iter().map(|case| CaseData {
                    item: index,
                    name: &case.name,
                    hidden: is_hidden(item, case),
                    hint: case.hint.as_deref(),
                }));
            }
        }
        Self { cases, unit_starts }
    }

    fn index_of(&self, outcome: &Outcome) -> usize {
        self.unit_starts[outcome.item_index][outcome.unit.unit] + outcome.step
    }
}

fn student_data<'a>(student: ScoredStudent<'a>, page: &'a str, case_list: &CaseList) -> StudentData<'a> {
    let mut remarks = remarks::on_style_and_grade(student);
    remarks.extend(student.comment());
    StudentData {
        id: &student.info.id,
        name: student.info.name.as_deref(),
        page,
        grade: student.grade(),
        withheld: student.withheld().map(|withheld| (withheld.kind, withheld.kind.label(), withheld.reason.as_str())),
        unlisted: student.info.unlisted,
        remarks,
        guesses: student.results.guesses(),
        notes: student.info.notes.iter().chain(student.results.notes()).collect(),
        points: (0..student.class.items().len()).map(|item| student.item_points(item)).collect(),
        sources: student.results.sources(),
        results: student.outcomes().map(|outcome| result_data(&outcome, case_list)).collect(),
        time: round_to_tenths(student.results.units().map(|unit| unit.cpu_ms).sum()),
    }
}

fn result_data<'a>(outcome: &Outcome<'a>, case_list: &CaseList) -> ResultData<'a> {
    let cpu_ms = round_to_tenths(outcome.unit.cpu_ms);
    let peak_kib = outcome.unit.peak_bytes / 1024;
    ResultData(case_list.index_of(outcome), outcome.case.status, cpu_ms, peak_kib, details_data(outcome))
}

fn round_to_tenths(milliseconds: f64) -> f32 {
    (milliseconds * 10.0).round() as f32 / 10.0
}

fn details_data<'a>(outcome: &Outcome<'a>) -> Option<DetailsData<'a>> {
    let evidence = Evidence::for_teacher(outcome);
    if outcome.passed() && evidence.stdout.is_none() && evidence.stderr.is_none() {
        return None;
    }
    let diff = diff::compare(evidence.expected, evidence.actual);
    Some(DetailsData {
        cause: outcome.case.cause,
        fault: outcome.case.fault,
        share: outcome.case.detail.share,
        message: evidence.explanation(),
        call: evidence.call,
        stdin: evidence.stdin,
        expected: diff.expected,
        actual: diff.actual,
        stdout: evidence.stdout,
        stderr: evidence.stderr,
        traceback: evidence.traceback(),
        lines: evidence.trace.iter().map(|line| (line.file.as_str(), line.line)).collect(),
    })
}
