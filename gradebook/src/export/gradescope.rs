//! Gradescope's `results.json`, which is for one submission and is read by its student.

use std::path::Path;

use num_traits::Zero;
use sealmark_formats::terminal::printable_lines;
use serde::Serialize;

use crate::atomic_write::{PendingFolder, has_marker};
use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::file_names::file_names;
use crate::rational::{Rational, Rounded, from_float};
use crate::score::credit;
use crate::student_results::{Outcome, by_item};
use crate::terminal::printable_json;
use crate::{remarks, student_text};

/// How a results file starts, and so how a stale one is told from the teacher's own files.
const MARKER: &str = "{\n  \"extra_data\": {\n    \"sealmark\"";

#[derive(Serialize)]
struct ResultsJson<'a> {
    extra_data: ExtraData<'a>,
    /// It overrides the sum of the tests' scores, so curves, penalties and manual points count.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<Rounded>,
    output: String,
    /// The default would render a student's text as HTML.
    output_format: &'static str,
    test_output_format: &'static str,
    test_name_format: &'static str,
    tests: Vec<TestJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leaderboard: Vec<LeaderboardJson<'a>>,
}

#[derive(Serialize)]
struct LeaderboardJson<'a> {
    name: &'a str,
    value: &'a serde_json::Value,
    order: &'a str,
}

#[derive(Serialize)]
struct ExtraData<'a> {
    sealmark: &'a str,
    student: &'a str,
}

#[derive(Serialize)]
struct TestJson<'a> {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    number: Option<&'a str>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<Rounded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_score: Option<Rounded>,
    output: String,
    visibility: &'a str,
}

pub fn write_all(class: &ClassResults, path: &Path) -> Result<()> {
    let mut folder = PendingFolder::begin(path)?;
    for (student, name) in class.students().zip(file_names(&class.header.plan.students)) {
        folder.write(&format!("{name}.json"), &render(student)?)?;
    }
    folder.commit(|path| has_marker(path, "json", MARKER))
}

pub fn render(student: ScoredStudent) -> Result<Vec<u8>> {
    let policy = student.policy();
    let detailed = student.in_detail()?;
    let outcomes: Vec<Outcome> = detailed.outcomes().filter(|outcome| !outcome.skipped()).collect();
    let mut tests: Vec<_> = by_item(&outcomes).flat_map(|outcomes| item_tests(student, outcomes)).collect();
    tests.extend(policy.manual_items().filter_map(|(index, _)| manual_test(student, index)));
    let results = ResultsJson {
        extra_data: ExtraData { sealmark: &student.class.header.sealmark, student: &student.info.id },
        score: student.score.grade().ok().map(|grade| policy.rescale(grade, &policy.gradescope_scale())),
        output: overall_output(student),
        output_format: "text",
        test_output_format: "text",
        test_name_format: "text",
        tests,
        leaderboard: detailed.outcomes().filter_map(leaderboard_entry).collect(),
    };
    let json = serde_json::to_string_pretty(&results).map_err(Error::Json)?;
    Ok(format!("{}\n", printable_json(&json)).into_bytes())
}

fn leaderboard_entry(outcome: Outcome<'_>) -> Option<LeaderboardJson<'_>> {
    let column = outcome.planned_case.leaderboard.as_ref()?;
    Some(LeaderboardJson {
        name: &column.name,
        value: outcome.case.detail.leaderboard_value.as_ref()?,
        order: &column.order,
    })
}

fn overall_output(student: ScoredStudent) -> String {
    let mut lines = Vec::new();
    // The summary of a given grade has the tally, which would tell how the hidden tests went.
    if student.withheld().is_some() {
        lines.push(student_text::summary(student));
    }
    lines.extend(remarks::on_grade(student));
    lines.extend(student.comment());
    lines.extend(student.class.unisolated_notice());
    lines.join("\n")
}

/// One item's cases, each with its part of the scale.
fn item_tests<'a>(student: ScoredStudent<'a>, outcomes: &[Outcome<'a>]) -> Vec<TestJson<'a>> {
    let policy = student.policy();
    let index = outcomes[0].item_index;
    let worth_of_unit_weight = worth_of_unit_weight(student, outcomes);
    // A broken rule, or all-or-nothing scoring, takes the points of the cases that passed too.
    let item_points = student.score.breakdown().and_then(|breakdown| breakdown.items[index].as_ref());
    let item_earns_nothing = item_points.is_some_and(Zero::is_zero);

    let mut tests = Vec::new();
    for (outcome, name) in outcomes.iter().zip(student_text::case_names(outcomes)) {
        let possible = worth_of_unit_weight.as_ref().map(|worth| worth * from_float(outcome.planned_case.weight));
        let share = if item_earns_nothing { Rational::zero() } else { credit(outcome) };
        let details = if outcome.passed() { String::new() } else { Evidence::for_student(outcome).text() };
        tests.push(TestJson {
            name: outcome
                .planned_case
                .title
                .clone()
                .unwrap_or_else(|| format!("{}: {name}", policy.items[index].title)),
            number: outcome.planned_case.number.as_deref(),
            status: if outcome.passed() { "passed" } else { "failed" },
            score: possible.as_ref().map(|possible| policy.round_points(&(possible * share))),
            max_score: possible.as_ref().map(|possible| policy.round_points(possible)),
            output: printable_lines(&details).into_owned(),
            visibility: visibility(outcome),
        });
    }
    tests
}

/// The manual item with this index, as a test with its part of the scale.
fn manual_test(student: ScoredStudent<'_>, index: usize) -> Option<TestJson<'_>> {
    let policy = student.policy();
    let item = &policy.items[index];
    let breakdown = student.score.breakdown()?;
    let earned = breakdown.items[index].as_ref()?;
    let on_scale = |points: &Rational| policy.round_points(&(points * policy.gradescope_scale() / &breakdown.possible));
    Some(TestJson {
        name: item.title.clone(),
        number: None,
        status: if *earned >= item.points { "passed" } else { "failed" },
        score: Some(on_scale(earned)),
        max_score: Some(on_scale(&item.points)),
        output: "Marked by hand.".to_owned(),
        visibility: "visible",
    })
}

/// What a case of weight 1 in this item is worth on the scale. `None` if its cases get no scores.
fn worth_of_unit_weight(student: ScoredStudent, outcomes: &[Outcome]) -> Option<Rational> {
    let policy = student.policy();
    let breakdown = student.score.breakdown()?;
    let total_weight: Rational = outcomes.iter().map(|outcome| from_float(outcome.planned_case.weight)).sum();
    if total_weight.is_zero() {
        return None;
    }
    let item_worth = &policy.items[outcomes[0].item_index].points * policy.gradescope_scale() / &breakdown.possible;
    Some(item_worth / total_weight)
}

/// The suite's own word, such as `after_due_date`, where it has one that hides the test.
fn visibility<'a>(outcome: &Outcome<'a>) -> &'a str {
    match outcome.planned_case.visibility.as_deref() {
        Some(when) if when != "visible" => when,
        _ if outcome.is_hidden() => "hidden",
        _ => "visible",
    }
}
