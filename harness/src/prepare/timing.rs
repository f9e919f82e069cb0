//! Works out each `timeout = "auto"` from the CPU time that the teacher's solution takes on this machine.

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
use crate::job::suite::stand_in;

/// The CPU seconds that the solution has for each call while it is timed.
const SOLUTION_SECONDS: f64 = 120.0;

pub fn set_limits(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<(), Error> {
    if !item.has_auto_timeout() || item.units.is_empty() {
        return Ok(());
    }
    let loaded = LoadedItem::load(preparer.context, with_room(item), Purpose::Grading)?;
    let Some(solution) = stand_in::sample(preparer.context, &loaded).map_err(Error::Prepare)? else {
        let message = "`timeout = \"auto\"` is worked out from your own solution: name it in `[meta] solution`, or \
                       give a number of seconds";
        preparer.mistakes.push(Mistake { file: item.spec.clone(), line: None, message: message.to_owned() });
        return Ok(());
    };
    let mut longest_load = None;
    for (index, unit) in item.units.iter_mut().enumerate() {
        if matches!(unit.kind, UnitKind::Rules | UnitKind::Lint) {
            continue;
        }
        let report = preparer.worker.run_unit(Job { item: &loaded, submission: &solution }, index);
        debug!(name = unit.name, cpu = ?report.cpu_by_case, "timed the solution");
        // A starter fails, and says nothing about time. `grade` reports a solution that does.
        if report.error.is_none() && !report.outcomes.iter().any(CaseOutcome::is_failure) {
            set_unit_limits(unit, item.auto_timeout, &report);
            longest_load = longest_load.max(Some(report.cpu_to_load));
        }
    }
    if let Some((auto, load)) = item.auto_timeout.zip(longest_load) {
        item.timeout = limits::load_seconds(limit(auto, load));
    }
    Ok(())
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
