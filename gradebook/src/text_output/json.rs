//! `--json`: the scored class for other programs. The fields here are a released format.

use std::io::{self, Write};

use sealmark_formats::record::{Cause, Fault, Isolation, Status, TraceLine};
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::class_results::{ClassResults, ScoredStudent};
use crate::detailed_student::DetailedStudent;
use crate::rational::Rounded;
use crate::score::WithheldKind;
use crate::student_results::Outcome;
use crate::terminal::write_json;

#[derive(Serialize)]
struct ClassJson<'a> {
    isolation: Isolation,
    digest: Option<&'a str>,
    scale: Rounded,
    warnings: Vec<&'a String>,
    students: StudentsJson<'a>,
}

/// It writes each student in turn, so that the class is never in memory whole.
struct StudentsJson<'a>(&'a ClassResults);

impl Serialize for StudentsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut students = serializer.serialize_seq(None)?;
        for student in self.0.detailed_students() {
            students.serialize_element(&student_json(&student.map_err(S::Error::custom)?))?;
        }
        students.end()
    }
}

#[derive(Serialize)]
struct StudentJson<'a> {
    id: &'a str,
    name: Option<&'a str>,
    lms_id: Option<&'a str>,
    grade: Option<Rounded>,
    withheld: Option<&'a str>,
    withheld_kind: Option<WithheldKind>,
    raw_grade: Option<Rounded>,
    points: Option<Rounded>,
    max_points: Option<Rounded>,
    style_points: Option<Rounded>,
    late: bool,
    submitted: Option<&'a str>,
    days_late: Option<u32>,
    comment: Option<String>,
    notes: Vec<&'a String>,
    items: Vec<ItemJson<'a>>,
    cases: Vec<CaseJson<'a>>,
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    points: Option<Rounded>,
    max_points: Rounded,
}

#[derive(Serialize)]
struct CaseJson<'a> {
    item: &'a str,
    name: &'a str,
    status: Status,
    fault: Option<Fault>,
    cause: Option<Cause>,
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    trace: &'a [TraceLine],
}

pub fn write(class: &ClassResults, warnings: &[String], output: &mut dyn Write) -> io::Result<()> {
    let json = ClassJson {
        isolation: class.header.isolation,
        digest: class.digest.as_deref(),
        scale: class.policy.full_marks(),
        warnings: class.header.plan.warnings.iter().chain(warnings).collect(),
        students: StudentsJson(class),
    };
    write_json(&json, output)
}

fn student_json<'a>(student: &'a DetailedStudent) -> StudentJson<'a> {
    let policy = student.policy();
    let breakdown = student.score.breakdown();
    StudentJson {
        id: &student.info.id,
        name: student.info.name.as_deref(),
        lms_id: student.info.lms_id.as_deref(),
        grade: student.grade(),
        withheld: student.withheld().map(|withheld| withheld.reason.as_str()),
        withheld_kind: student.withheld().map(|withheld| withheld.kind),
        raw_grade: breakdown.map(|breakdown| policy.round_grade(&breakdown.raw_grade)),
        points: breakdown.map(|breakdown| policy.round_points(&breakdown.earned)),
        max_points: breakdown.map(|breakdown| policy.round_points(&breakdown.possible)),
        style_points: student.style_points(),
        late: student.info.late,
        submitted: student.info.submitted.as_deref(),
        days_late: breakdown.map(|breakdown| breakdown.days_late),
        comment: student.comment(),
        notes: student.all_notes(),
        items: (0..policy.items.len()).map(|index| item_json(**student, index)).collect(),
        cases: student.outcomes().map(case_json).collect(),
    }
}

fn item_json(student: ScoredStudent<'_>, index: usize) -> ItemJson<'_> {
    let policy = student.policy();
    ItemJson {
        id: &policy.items[index].id,
        points: student.item_points(index),
        max_points: policy.round_points(&policy.items[index].points),
    }
}

fn case_json(outcome: Outcome<'_>) -> CaseJson<'_> {
    let case = outcome.case;
    CaseJson {
        item: &outcome.item.name,
        name: &case.name,
        status: case.status,
        fault: case.fault,
        cause: case.cause,
        message: case.detail.message.as_deref(),
        share: case.detail.share,
        call: case.detail.call.as_deref(),
        expected: case.detail.expected.as_deref(),
        actual: case.detail.actual.as_deref(),
        trace: &case.detail.trace,
    }
}
