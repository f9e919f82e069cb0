//! Checks that a suite's tests end across the two sides as they do in one process, on the teacher's own solution.
//!
//! A test that passes there and fails here meets a limit of sealmark's, and must cost no student a mark. The solution
//! also shows which tests examine its own operators, and which need to see a data file that it has changed.

use std::collections::BTreeMap;

use sealmark_formats::plan::{Budget, Item, Memory, Unit};
use tracing::debug;

use crate::context::limits;
use crate::error::Error;
use crate::job::Job;
use crate::job::item::LoadedItem;
use crate::job::outcome::{Judgement, UnitReport};
use crate::job::requests::Purpose;
use crate::job::submission::LoadedSubmission;
use crate::job::suite::{place_of, stand_in};
use crate::prepare::Preparer;

/// Of how many tests the course's own code has shown whether they can cross.
#[derive(PartialEq)]
pub enum Shown {
    All,
    NotAll,
}

/// Fills in the settings of the item's tests. A starter will do as well: it passes few tests, and shows little.
pub fn try_sample(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<Shown, Error> {
    if !stand_in::has_sample(item) || item.files.is_empty() || !item.units.iter().any(|unit| place_of(unit).is_some()) {
        return Ok(Shown::NotAll);
    }
    let mut loaded = LoadedItem::load(preparer.context, with_room(item), Purpose::Reference)?;
    let Some(sample) = stand_in::sample(preparer.context, &loaded).map_err(Error::Prepare)? else {
        return Ok(Shown::NotAll);
    };
    let mut shown = Shown::All;
    for file in item.suite.clone() {
        let is_in_file = |unit: &Unit| place_of(unit).is_some_and(|(own, _)| own == file) && !unit.settings.together;
        let tests: Vec<_> = (0..item.units.len()).filter(|index| is_in_file(&item.units[*index])).collect();
        let across = run(preparer, &loaded, &sample, &tests);
        let mut in_one_process = BTreeMap::new();
        if across.values().any(has_failed) {
            for index in &tests {
                loaded.spec.units[*index].settings.together = true;
            }
            in_one_process = run(preparer, &loaded, &sample, &tests);
        }
        for (index, report) in across {
            let has_data = !item.data_files.is_empty();
            let unit = &mut item.units[index];
            if has_passed(&report) {
                unit.settings.trust_eq = report.findings.needed_trust;
                unit.settings.pristine_data = has_data && report.findings.changed_data.is_none();
            } else if has_failed(&report) && in_one_process.get(&index).is_some_and(has_passed) {
                unit.settings.cannot_cross = Some(remedy(item_has_spec(&loaded.spec), unit, &report));
            } else if has_failed(&report) {
                shown = Shown::NotAll;
            }
            debug!(name = unit.name, settings = ?unit.settings, "tried a test on the course's own code");
        }
    }
    Ok(shown)
}

/// The planner has not set the tests' memory limits yet.
fn with_room(item: &Item) -> Item {
    let mut item = item.clone();
    for unit in &mut item.units {
        unit.memory = Memory { declared: Budget::Undeclared, bytes: limits::SAMPLE_BYTES, basis: String::new() };
    }
    item
}

fn run(
    preparer: &mut Preparer<'_>,
    item: &LoadedItem,
    submission: &LoadedSubmission,
    tests: &[usize],
) -> BTreeMap<usize, UnitReport> {
    preparer.worker.run_file(Job { item, submission }, tests)
}

fn has_passed(report: &UnitReport) -> bool {
    report.error.is_none() && report.outcomes.iter().any(|outcome| matches!(outcome.judgement, Judgement::Passed))
}

fn has_failed(report: &UnitReport) -> bool {
    report.outcomes.iter().any(|outcome| outcome.is_failure())
}

fn item_has_spec(item: &Item) -> bool {
    item.spec.ends_with(".toml")
}

fn remedy(has_spec: bool, test: &Unit, report: &UnitReport) -> String {
    let name = test.name.rsplit("::").next().unwrap_or_default();
    let name = name.split('[').next().unwrap_or_default();
    let place = if has_spec { "in [meta]" } else { "in a spec with `[meta] suite = true`" };
    let why = report.outcomes.iter().find_map(|outcome| outcome.detail.message.as_deref()).unwrap_or_default();
    format!(
        "the solution passes this test only in the test's own process. Put `together = [\"{name}\"]` {place} to run \
         it there, or `exclude` it. Here it gave: {why}"
    )
}
