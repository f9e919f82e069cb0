//! Which result each case gets, for verdicts that are whole, cut short or false.

use Cause::*;
use Finding::{Failed, Passed};
use sealmark_formats::record::Fault::{self, Environment, Student, Teacher};

use super::*;
use crate::testing::{header, verdict};

type FaultAndCause = Option<(Fault, Cause)>;

fn scenario() -> plan::Unit {
    header(1).plan.items[0].units[1].clone()
}

fn blames(cases: Vec<CaseResult>) -> Vec<FaultAndCause> {
    assert!(cases.iter().all(is_coherent));
    cases.iter().map(|case| case.fault.zip(case.cause)).collect()
}

fn of(findings: &[Finding]) -> Vec<FaultAndCause> {
    let verdicts = findings.iter().enumerate().map(|(case, finding)| verdict(case, *finding)).collect();
    blames(of_unit(&scenario(), Isolation::Sandboxed, verdicts, None))
}

#[test]
fn cases_after_a_stop_have_its_owner() {
    assert_eq!(of(&[Passed, Failed(Memory)]), [None, Some((Student, Memory)), Some((Student, NotRun))]);
    assert_eq!(of(&[Failed(Test)])[2], Some((Teacher, NotRun)));
    assert_eq!(of(&[Failed(Spawn), Failed(NotRun)])[1..], [Some((Environment, NotRun)); 2]);
    assert_eq!(of(&[Failed(NoFile)]), [Some((Student, NoFile)); 3]);
}

#[test]
fn silence_is_neither_a_pass_nor_the_students_fault() {
    assert_eq!(of(&[])[0], Some((Environment, Harness)));
    assert_eq!(of(&[Passed]), [None, Some((Environment, Harness)), Some((Environment, NotRun))]);
    assert_eq!(of(&[Failed(Wrong)])[1], Some((Environment, Harness)));
}

#[test]
fn verdicts_that_contradict_the_plan_count_for_nothing() {
    assert_eq!(of(&[Passed; 3]), [None; 3]);
    assert_eq!(of(&[Passed; 4])[0], Some((Environment, Harness)));
    let repeated = vec![verdict(0, Passed), verdict(0, Failed(Wrong))];
    assert_eq!(blames(of_unit(&scenario(), Isolation::Sandboxed, repeated, None))[0], Some((Environment, Harness)));
}

#[test]
fn a_break_belongs_to_whoever_could_have_caused_it() {
    let first = |part, isolation, teacher_code, student_ran| {
        let broken = InfraError { part, message: String::new(), student_ran };
        blames(of_unit(&plan::Unit { teacher_code, ..scenario() }, isolation, Vec::new(), Some(broken)))[0].unwrap()
    };
    assert_eq!(first(InfraErrorKind::Spawn, Isolation::Unisolated, true, true), (Environment, Spawn));
    assert_eq!(first(InfraErrorKind::Stream, Isolation::Sandboxed, false, true), (Environment, Harness));
    assert_eq!(first(InfraErrorKind::Stream, Isolation::Sandboxed, true, true), (Teacher, Test));
    assert_eq!(first(InfraErrorKind::Stream, Isolation::Unisolated, true, true), (Student, Protocol));
    assert_eq!(first(InfraErrorKind::Stream, Isolation::Unisolated, false, false), (Environment, Harness));
}

#[test]
fn a_teachers_setup_or_impossible_share_is_the_teachers() {
    let first = |finding, detail| {
        blames(of_unit(&scenario(), Isolation::Sandboxed, vec![Verdict { case: 0, finding, detail }], None))[0]
    };
    assert_eq!(first(Failed(Setup), Detail::default()), Some((Student, Setup)));
    assert_eq!(first(Failed(Setup), Detail { by_teacher: true, ..Detail::default() }), Some((Teacher, Setup)));
    assert_eq!(first(Passed, Detail { share: Some(1.5), ..Detail::default() }), Some((Teacher, Checker)));
}
