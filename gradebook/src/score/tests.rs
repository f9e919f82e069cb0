//! Scores of small made-up items.

use std::path::Path;

use sealmark_formats::plan::{Case, Item, Lint, Student, Unit, UnitKind};
use sealmark_formats::record::{CaseResult, Detail, Fault, Status, UnitResult};

use super::*;
use crate::policy;

/// A unit of one case, and how it went.
struct TestUnit {
    kind: UnitKind,
    weight: f64,
    /// `None` is a skip, and a share under 1 a failure.
    share: Option<f64>,
}

fn calls(weight: f64, share: Option<f64>) -> TestUnit {
    TestUnit { kind: UnitKind::Calls, weight, share }
}

fn weightless(kind: UnitKind, share: f64) -> TestUnit {
    TestUnit { kind, weight: 0.0, share: Some(share) }
}

fn planned_item(index: usize, file: &str, units: &[TestUnit]) -> Item {
    let planned_unit = |unit: &TestUnit| Unit {
        kind: unit.kind.clone(),
        cases: vec![Case { weight: unit.weight, ..Case::default() }],
        ..Unit::default()
    };
    Item {
        name: index.to_string(),
        files: vec![file.to_owned()],
        units: units.iter().map(planned_unit).collect(),
        lint: Some(Lint::default()),
        ..Item::default()
    }
}

fn unit_result(unit: usize, share: Option<f64>) -> UnitResult {
    let mut case =
        CaseResult { name: String::new(), status: Status::Passed, fault: None, cause: None, detail: Detail::default() };
    match share {
        Some(1.0) => {}
        None => case.status = Status::Skipped,
        Some(_) => {
            case.status = Status::Failed;
            case.fault = Some(Fault::Student);
            case.cause = Some(Cause::Wrong);
            case.detail.share = share;
        }
    }
    UnitResult {
        student: String::new(),
        item: String::new(),
        unit,
        submission: String::new(),
        key: String::new(),
        cases: vec![case],
        notes: Vec::new(),
        figures: Vec::new(),
        cpu_ms: 0.0,
        peak_bytes: 0,
        handed_in: None,
    }
}

/// Each item is given as its file and its units.
fn grade(policy: &str, test_items: &[(&str, &[TestUnit])]) -> Result<Rational, WithheldKind> {
    let mut items = Vec::new();
    let mut results = StudentResults::default();
    for (item_index, (file, units)) in test_items.iter().enumerate() {
        items.push(planned_item(item_index, file, units));
        for (unit_index, unit) in units.iter().enumerate() {
            results.insert(item_index, unit_result(unit_index, unit.share));
        }
    }
    let scorer = Scorer {
        policy: &policy::parse(Path::new("assignment.toml"), Some(policy), &items).unwrap(),
        items: &items,
        student: &Student::default(),
        results: &results,
        adjustment: &Adjustment::default(),
    };
    scorer.score().grade().cloned().map_err(|withheld| withheld.kind)
}

#[test]
fn thirds_are_not_rounded_on_the_way() {
    let third = [calls(0.1, Some(1.0)), calls(0.2, Some(0.0))];
    assert_eq!(grade("[grading]\nscale = 3", &[("a", &third), ("a", &third), ("a", &third)]), Ok(integer(1)));
}

#[test]
fn a_skip_counts_towards_neither_side() {
    let some = [calls(1.0, Some(1.0)), calls(1.0, Some(0.5)), calls(8.0, None)];
    let all = [calls(1.0, None)];
    assert_eq!(grade("", &[("a", &some)]), Ok(integer(75)));
    assert_eq!(grade("", &[("a", &some), ("a", &all)]), Ok(integer(75)));
    assert_eq!(grade("", &[("a", &all)]), Err(WithheldKind::Review));
}

#[test]
fn style_counts_only_through_lint_points_and_by_the_file() {
    let linted = |share| [calls(1.0, Some(1.0)), weightless(UnitKind::Lint, share)];
    let clean = linted(1.0);
    let untidy = linted(0.2);
    let items: [(_, &[TestUnit]); 3] = [("a", &clean), ("a", &clean), ("b", &untidy)];
    assert_eq!(grade("", &items), Ok(integer(100)));
    assert_eq!(grade("[grading]\nlint_points = 1", &items), Ok(integer(90)));
    assert_eq!(grade("[[items]]\nid = '0'\naggregation = 'all_or_nothing'", &[("b", &untidy)]), Ok(integer(100)));
}

#[test]
fn an_item_of_rules_alone_is_scored_by_them() {
    let rules = |share| [weightless(UnitKind::Rules, share)];
    assert_eq!(grade("", &[("a", &rules(1.0)), ("a", &rules(0.0))]), Ok(integer(50)));
}
