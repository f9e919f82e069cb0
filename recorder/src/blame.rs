//! Gives every case of a unit exactly one status, fault and cause.

use sealmark_formats::frame::{Finding, InfraError, InfraErrorKind, Verdict};
use sealmark_formats::plan;

use crate::record::{Case, Cause, Detail, Fault, Isolation, Status};

/// One case for each of the unit's, whatever `verdicts` holds.
pub(crate) fn cases(
    unit: &plan::Unit,
    isolation: Isolation,
    mut verdicts: Vec<Verdict>,
    mut broken: Option<InfraError>,
) -> Vec<Case> {
    if verdicts.len() > unit.cases.len() || verdicts.iter().enumerate().any(|(index, verdict)| verdict.case != index) {
        // There is no telling which of them is the false one.
        verdicts.clear();
        broken = broken.or_else(|| Some(broken_stream("the verdicts do not match the unit's cases")));
    }
    let mut cases: Vec<Case> = Vec::with_capacity(unit.cases.len());
    for (planned, verdict) in unit.cases.iter().zip(verdicts) {
        cases.push(judged(&planned.name, verdict, &cases));
    }
    let mut unjudged = unit.cases.iter().skip(cases.len());
    let stopped = broken.is_none() && cases.last().is_some_and(could_stop);
    if !stopped && let Some(planned) = unjudged.next() {
        let broken = broken.unwrap_or_else(|| broken_stream("the unit ended without a verdict for this case"));
        let (fault, cause) = owner_of_break(&broken, unit, isolation);
        cases.push(failed(&planned.name, fault, cause, saying(broken.message)));
    }
    if let Some(stop) = cases.last().filter(|_| unjudged.len() > 0).cloned() {
        cases.extend(unjudged.map(|planned| after(&stop, &planned.name)));
    }
    cases
}

pub(crate) fn broken_stream(message: &str) -> InfraError {
    InfraError { part: InfraErrorKind::Stream, message: message.to_owned(), student_ran: false }
}

/// Whether a failure has an owner and a cause, a pass has neither, and a share is one.
pub(crate) fn is_coherent(case: &Case) -> bool {
    let failure = !matches!(case.status, Status::Passed | Status::Skipped);
    case.fault.is_some() == failure && case.cause.is_some() == failure && case.detail.share.is_none_or(is_share)
}

fn is_share(share: f64) -> bool {
    (0.0..=1.0).contains(&share)
}

fn judged(name: &str, Verdict { finding, detail, .. }: Verdict, earlier: &[Case]) -> Case {
    if let Some(share) = detail.share.filter(|share| !is_share(*share)) {
        let message = format!("the checker gave a share of {share}: a share is from 0 to 1");
        return failed(name, Fault::Teacher, Cause::Checker, Detail { message: Some(message), share: None, ..detail });
    }
    let status = match finding {
        Finding::Passed => Status::Passed,
        Finding::Skipped => Status::Skipped,
        Finding::Failed(cause) => return failed(name, owner(cause, &detail, earlier), cause, detail),
    };
    Case { name: name.to_owned(), status, fault: None, cause: None, detail }
}

fn failed(name: &str, fault: Fault, cause: Cause, detail: Detail) -> Case {
    let status = match cause {
        Cause::Wrong | Cause::Rejected | Cause::Rule | Cause::Style | Cause::Input => Status::Failed,
        Cause::Timeout => Status::Timeout,
        Cause::NoFile | Cause::NoTarget => Status::Missing,
        _ => Status::Error,
    };
    Case { name: name.to_owned(), status, fault: Some(fault), cause: Some(cause), detail }
}

fn owner(cause: Cause, detail: &Detail, earlier: &[Case]) -> Fault {
    use Cause::*;
    match cause {
        Spawn | Harness | Review => Fault::Environment,
        Checker | Linter | Test => Fault::Teacher,
        _ if detail.by_teacher => Fault::Teacher,
        NotRun => earlier.iter().rev().find_map(|case| case.fault).unwrap_or(Fault::Environment),
        Wrong | Rejected | Rule | Style | Raised | Syntax | Load | Exited | Killed | Timeout | Memory | Output
        | Disk | Threads | Input | NoFile | NoTarget | Setup | Dependency | Protocol | Unserialisable => Fault::Student,
    }
}

fn owner_of_break(broken: &InfraError, unit: &plan::Unit, isolation: Isolation) -> (Fault, Cause) {
    match broken.part {
        InfraErrorKind::Spawn => (Fault::Environment, Cause::Spawn),
        // With no sandbox the student can reach the teacher side, and would otherwise escape a zero by killing it.
        InfraErrorKind::Stream if isolation == Isolation::Unisolated && broken.student_ran => {
            (Fault::Student, Cause::Protocol)
        }
        InfraErrorKind::Stream if unit.teacher_code => (Fault::Teacher, Cause::Test),
        InfraErrorKind::Stream => (Fault::Environment, Cause::Harness),
    }
}

/// A pass or a wrong answer never ends a unit, so neither explains why later verdicts are missing.
fn could_stop(case: &Case) -> bool {
    !matches!(case.cause, None | Some(Cause::Wrong | Cause::Rejected))
}

/// A case that was not reached.
fn after(stop: &Case, name: &str) -> Case {
    if matches!(stop.cause, Some(Cause::NoFile | Cause::Review)) {
        return Case { name: name.to_owned(), ..stop.clone() };
    }
    let message = format!("not run, because \"{}\" could not finish", stop.name);
    failed(name, stop.fault.unwrap_or(Fault::Environment), Cause::NotRun, saying(message))
}

fn saying(message: String) -> Detail {
    Detail { message: Some(message), ..Detail::default() }
}

#[cfg(test)]
mod tests;
