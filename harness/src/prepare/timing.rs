//! Works out each `timeout = "auto"` from the CPU time that the teacher's solution takes on this machine.

use std::collections::BTreeMap;
use std::time::Duration;

use sealmark_formats::plan::{AutoTimeout, Item, Memory, Unit, UnitKind};
use sealmark_formats::prepare::Mistake;
use tracing::debug;

use super::Preparer;
use crate::context::limits;
use crate::error::Error;
use crate::job::Job;
use crate::job::item::LoadedItem;
use crate::job::outcome::{CaseOutcome, UnitReport};
use crate::job::requests::Purpose;
use crate::job::suite::{place_of, stand_in};
use crate::worker::Worker;

/// The CPU seconds that the solution has for each call while it is timed.
const SOLUTION_SECONDS: f64 = 120.0;

pub fn set_limits(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<(), Error> {
    if !item.has_auto_timeout() || item.units.is_empty() {
        return Ok(());
    }
    let loaded = LoadedItem::load(preparer.context, with_room(item), Purpose::Grading)?;
    let Some(solution) = stand_in::sample(preparer.context, &loaded).map_err(Error::Prepare)? else {
        preparer.mistakes.push(needs_solution(item));
        return Ok(());
    };
    let job = Job { item: &loaded, submission: &solution };
    let mut reports = BTreeMap::new();
    for (index, unit) in item.units.iter().enumerate() {
        if !matches!(unit.kind, UnitKind::Rules | UnitKind::Lint) {
            let report = preparer.worker.run_unit(job, index);
            debug!(name = unit.name, cpu = ?report.cpu_by_case, "timed the solution");
            reports.insert(index, report);
        }
    }
    // Files that no spec names may be a starter. That says nothing about time, even in the tests that it passes.
    if item.solution.is_none() && !reports.values().all(has_passed) {
        preparer.mistakes.push(needs_solution(item));
        return Ok(());
    }
    time_tests_alone(&mut preparer.worker, job, &mut reports);
    let mut longest_load = None;
    for (index, report) in reports {
        // `grade` reports a solution that fails.
        if has_passed(&report) {
            set_unit_limits(&mut item.units[index], item.auto_timeout, &report);
            longest_load = longest_load.max(Some(report.cpu_to_load));
        }
    }
    if let Some((auto, load)) = item.auto_timeout.zip(longest_load) {
        item.timeout = limits::load_seconds(limit(auto, load));
    }
    Ok(())
}

fn needs_solution(item: &Item) -> Mistake {
    let message = "`timeout = \"auto\"` is worked out from your own solution: name it in `[meta] solution`, or give a \
                   number of seconds";
    Mistake { file: item.spec.clone(), line: None, message: message.to_owned() }
}

fn has_passed(report: &UnitReport) -> bool {
    report.error.is_none() && !report.outcomes.iter().any(CaseOutcome::is_failure)
}

/// Gives each test the longer of its times in order and alone.
///
/// A student's test may be the first in its process, and then pays for the fixtures that it would have shared.
fn time_tests_alone(worker: &mut Worker<'_>, job: Job<'_>, reports: &mut BTreeMap<usize, UnitReport>) {
    let Some(auto) = job.item.spec.auto_timeout else { return };
    let file_of = |index: usize| place_of(&job.item.spec.units[index]).map(|(file, _)| file);
    let mut cpu_by_file = BTreeMap::<_, Duration>::new();
    for (&index, report) in &*reports {
        *cpu_by_file.entry(file_of(index)).or_default() += report.cpu_by_case.iter().sum::<Duration>();
    }
    for (&index, report) in reports.iter_mut().filter(|(index, _)| file_of(**index).is_some()) {
        let Some(cpu) = report.cpu_by_case.first_mut() else { continue };
        // Alone, it does no more than the whole file did.
        if limit(auto, cpu_by_file[&file_of(index)]) > limit(auto, *cpu) {
            let alone = worker.run_alone(job, index);
            *cpu = alone.cpu_by_case.into_iter().fold(*cpu, Duration::max);
        }
    }
}

fn set_unit_limits(unit: &mut Unit, of_item: Option<AutoTimeout>, report: &UnitReport) {
    // The first case's time includes that of the setup calls.
    let Some(&first) = report.cpu_by_case.first() else { return };
    if matches!(unit.kind, UnitKind::Test { .. }) && unit.settings.timeout.is_none() {
        unit.settings.auto_timeout = of_item;
        unit.settings.timeout = of_item.map(|auto| limit(auto, first));
    }
    let setup = unit.setup.iter_mut().map(|call| (call, first));
    let cases = unit.cases.iter_mut().zip(&report.cpu_by_case);
    let cases = cases.filter_map(|(case, cpu)| Some((case.call.as_mut()?, *cpu)));
    for (call, cpu) in setup.chain(cases) {
        if let Some(auto) = call.auto_timeout {
            call.timeout = limit(auto, cpu);
        }
    }
}

/// It is rounded up to two significant digits, which is as exact as such a time is.
fn limit(auto: AutoTimeout, solution: Duration) -> f64 {
    let seconds = auto.times * solution.as_secs_f64();
    if seconds <= auto.at_least {
        return auto.at_least;
    }
    let milliseconds = (seconds * 1000.0).ceil() as u64;
    let step = 10u64.pow(milliseconds.max(10).ilog10() - 1);
    milliseconds.next_multiple_of(step) as f64 / 1000.0
}

/// The item with all the time and memory that a solution could want.
fn with_room(item: &Item) -> Item {
    let mut item = item.clone();
    if item.auto_timeout.is_some() {
        item.timeout = SOLUTION_SECONDS;
    }
    for unit in &mut item.units {
        unit.memory = Memory { bytes: unit.memory.bytes.max(limits::SAMPLE_BYTES), ..Memory::default() };
        for call in unit.calls_mut().filter(|call| call.auto_timeout.is_some()) {
            call.timeout = SOLUTION_SECONDS;
        }
    }
    item
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_the_multiple_rounded_up_and_never_below_the_floor() {
        let auto = AutoTimeout { times: 10.0, at_least: 0.25 };
        for (micros, seconds) in [(0, 0.25), (24_000, 0.25), (25_100, 0.26), (123_400, 1.3), (9_876_000, 99.0)] {
            assert_eq!(limit(auto, Duration::from_micros(micros)), seconds);
        }
    }
}
