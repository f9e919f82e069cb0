//! Gives every case of a unit exactly one result, even when verdicts are missing or contradict the plan.
//!
//! Whose fault a failure is, and which status it has, is decided in [`sealmark_formats::blame`].

use sealmark_formats::blame::{Blame, Event, Fact, Origin, blame};
use sealmark_formats::frame::{Finding, InfraError, InfraErrorKind, Verdict};
use sealmark_formats::plan;
use sealmark_formats::record::{CaseResult, Cause, Detail, Isolation, Status};

/// One result for each of the unit's cases, in order, whatever `verdicts` holds.
pub(crate) fn of_unit(
    unit: &plan::Unit,
    isolation: Isolation,
    mut verdicts: Vec<Verdict>,
    mut infra_error: Option<InfraError>,
) -> Vec<CaseResult> {
    if !match_the_cases(&verdicts, unit) {
        // There is no telling which of them is the false one.
        verdicts.clear();
        infra_error.get_or_insert_with(|| stream_error("the verdicts do not match the unit's cases"));
    }

    let mut results = Vec::with_capacity(unit.cases.len());
    for (case, verdict) in unit.cases.iter().zip(verdicts) {
        let result = of_verdict(&case.name, verdict, &results);
        results.push(result);
    }

    // The first case without a verdict takes the error, unless the verdict before it explains the silence.
    let is_explained = infra_error.is_none() && results.last().is_some_and(can_stop_a_unit);
    if !is_explained && let Some(case) = unit.cases.get(results.len()) {
        let error = infra_error.unwrap_or_else(|| stream_error("the unit ended without a verdict for this case"));
        let fact = Fact::of_infra_error(&error, isolation, unit.teacher_code);
        results.push(failure(&case.name, blame(fact), detail_with(error.message)));
    }

    let unreached = &unit.cases[results.len()..];
    if !unreached.is_empty()
        && let Some(stop) = results.last().cloned()
    {
        results.extend(unreached.iter().map(|case| of_unreached(&case.name, &stop)));
    }
    results
}

/// An error for something that the recorder itself finds wrong with a unit's frames.
pub(crate) fn stream_error(message: &str) -> InfraError {
    InfraError { part: InfraErrorKind::Stream, message: message.to_owned(), student_ran: false }
}

/// Whether a failure has a fault and a cause, a pass or a skip has neither, and any share is from 0 to 1.
pub(crate) fn is_coherent(case: &CaseResult) -> bool {
    let is_failure = !matches!(case.status, Status::Passed | Status::Skipped);
    case.fault.is_some() == is_failure
        && case.cause.is_some() == is_failure
        && case.detail.share.is_none_or(is_valid_share)
}

fn is_valid_share(share: f64) -> bool {
    (0.0..=1.0).contains(&share)
}

/// Verdicts may stop short, but must come one a case and in the cases' order.
fn match_the_cases(verdicts: &[Verdict], unit: &plan::Unit) -> bool {
    let are_in_order = verdicts.iter().enumerate().all(|(index, verdict)| verdict.case == index);
    are_in_order && verdicts.len() <= unit.cases.len()
}

/// The result of a case that has a verdict. `earlier` are the results of the cases before it.
fn of_verdict(name: &str, verdict: Verdict, earlier: &[CaseResult]) -> CaseResult {
    let Verdict { finding, mut detail, .. } = verdict;
    if let Some(share) = detail.share
        && !is_valid_share(share)
    {
        detail.share = None;
        detail.message = Some(format!("the checker gave a share of {share}: a share is from 0 to 1"));
        return failure(name, blame(Fact::new(Event::NoVerdict, Origin::Checker)), detail);
    }
    match finding {
        Finding::Passed => without_fault(name, Status::Passed, detail),
        Finding::Skipped => without_fault(name, Status::Skipped, detail),
        Finding::Failed(Cause::NotRun) => {
            let last_fault = earlier.iter().rev().find_map(|case| case.fault);
            failure(name, Blame::of_unreached(last_fault), detail)
        }
        Finding::Failed(cause) => failure(name, Blame::of_verdict(cause, detail.by_teacher), detail),
    }
}

/// The result of a case that never ran, because the unit ended at the case `stop`.
fn of_unreached(name: &str, stop: &CaseResult) -> CaseResult {
    // These two are about the submission and not about one case, so they are as true of every other case.
    if matches!(stop.cause, Some(Cause::NoFile | Cause::Review)) {
        return CaseResult { name: name.to_owned(), ..stop.clone() };
    }
    let message = format!("not run, because \"{}\" could not finish", stop.name);
    failure(name, Blame::of_unreached(stop.fault), detail_with(message))
}

/// A pass or a wrong answer never ends a unit, so neither explains why later verdicts are missing.
fn can_stop_a_unit(case: &CaseResult) -> bool {
    !matches!(case.cause, None | Some(Cause::Wrong | Cause::Rejected))
}

fn without_fault(name: &str, status: Status, detail: Detail) -> CaseResult {
    CaseResult { name: name.to_owned(), status, fault: None, cause: None, detail }
}

fn failure(name: &str, blame: Blame, detail: Detail) -> CaseResult {
    let Blame { cause, fault } = blame;
    CaseResult { name: name.to_owned(), status: blame.status(), fault: Some(fault), cause: Some(cause), detail }
}

fn detail_with(message: String) -> Detail {
    Detail { message: Some(message), ..Detail::default() }
}

#[cfg(test)]
mod tests;
