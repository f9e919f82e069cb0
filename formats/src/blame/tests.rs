use super::Event::*;
use super::Origin::*;
use super::*;

/// Whether the failing code had received anything from the student's.
const AFTER: bool = true;
const BEFORE: bool = false;

const TABLE: &[(Origin, Event, bool, Cause, Fault)] = &[
    (StudentCall, SaidNo, BEFORE, Cause::Wrong, Fault::Student),
    (StudentCall, Raised, BEFORE, Cause::Raised, Fault::Student),
    (StudentCall, Undefined, BEFORE, Cause::NoTarget, Fault::Student),
    (StudentCall, InputExhausted, BEFORE, Cause::Input, Fault::Student),
    (StudentCall, CalledExit, BEFORE, Cause::Exited, Fault::Student),
    (StudentCall, ProcessExited, BEFORE, Cause::Exited, Fault::Student),
    (StudentCall, Signalled, BEFORE, Cause::Killed, Fault::Student),
    (StudentCall, Timeout, BEFORE, Cause::Timeout, Fault::Student),
    (StudentCall, OutOfMemory, BEFORE, Cause::Memory, Fault::Student),
    (StudentCall, TooMuchOutput, BEFORE, Cause::Output, Fault::Student),
    (StudentCall, TooMuchDisk, BEFORE, Cause::Disk, Fault::Student),
    (StudentCall, TooManyThreads, BEFORE, Cause::Threads, Fault::Student),
    (StudentCall, CannotCross, BEFORE, Cause::Unserialisable, Fault::Student),
    (StudentCall, Garbled, BEFORE, Cause::Protocol, Fault::Student),
    (StudentCall, MissingResult, BEFORE, Cause::Dependency, Fault::Student),
    (StudentCall, NotStarted, BEFORE, Cause::Spawn, Fault::Environment),
    (StudentLoad, Raised, BEFORE, Cause::Load, Fault::Student),
    (StudentLoad, CalledExit, BEFORE, Cause::Load, Fault::Student),
    (StudentLoad, SyntaxError, BEFORE, Cause::Syntax, Fault::Student),
    (StudentLoad, Timeout, BEFORE, Cause::Timeout, Fault::Student),
    (StudentSetup, Raised, BEFORE, Cause::Setup, Fault::Student),
    (StudentSetup, Undefined, BEFORE, Cause::NoTarget, Fault::Student),
    (Submission, SyntaxError, BEFORE, Cause::Syntax, Fault::Student),
    (Submission, NoFile, BEFORE, Cause::NoFile, Fault::Student),
    (Submission, Undecided, BEFORE, Cause::Review, Fault::Environment),
    (TeacherBundle, Raised, BEFORE, Cause::Test, Fault::Teacher),
    (TeacherBundle, Timeout, BEFORE, Cause::Test, Fault::Teacher),
    (TeacherBundle, Raised, AFTER, Cause::Rejected, Fault::Student),
    (TeacherBundle, Timeout, AFTER, Cause::Rejected, Fault::Student),
    (TeacherBundle, Mistake, AFTER, Cause::Test, Fault::Teacher),
    (TeacherSetup, Raised, BEFORE, Cause::Setup, Fault::Teacher),
    (TeacherSetup, Raised, AFTER, Cause::Setup, Fault::Student),
    (TeacherSetup, OutOfMemory, AFTER, Cause::Setup, Fault::Student),
    (TeacherSetup, Mistake, AFTER, Cause::Setup, Fault::Teacher),
    (Checker, SaidNo, AFTER, Cause::Wrong, Fault::Student),
    (Checker, Raised, AFTER, Cause::Rejected, Fault::Student),
    (Checker, NoVerdict, AFTER, Cause::Checker, Fault::Teacher),
    (Checker, Timeout, AFTER, Cause::Rejected, Fault::Student),
    (Checker, OutOfMemory, AFTER, Cause::Rejected, Fault::Student),
    (Checker, Signalled, AFTER, Cause::Rejected, Fault::Student),
    (Checker, Timeout, BEFORE, Cause::Checker, Fault::Teacher),
    (Checker, Mistake, AFTER, Cause::Checker, Fault::Teacher),
    (SuiteTest, SaidNo, AFTER, Cause::Wrong, Fault::Student),
    (SuiteTest, Raised, AFTER, Cause::Rejected, Fault::Student),
    (SuiteTest, Raised, BEFORE, Cause::Test, Fault::Teacher),
    (SuiteTest, Undefined, AFTER, Cause::NoTarget, Fault::Student),
    (SuiteTest, Timeout, AFTER, Cause::Timeout, Fault::Student),
    (SuiteTest, Timeout, BEFORE, Cause::Test, Fault::Teacher),
    (SuiteTest, OutOfMemory, AFTER, Cause::Rejected, Fault::Student),
    (SuiteTest, OutOfMemory, BEFORE, Cause::Test, Fault::Teacher),
    (SuiteTest, Mistake, AFTER, Cause::Test, Fault::Teacher),
    (SuiteTest, CannotCross, AFTER, Cause::Test, Fault::Teacher),
    (Linter, SaidNo, BEFORE, Cause::Style, Fault::Student),
    (Linter, NoVerdict, BEFORE, Cause::Linter, Fault::Teacher),
    (Rules, SaidNo, BEFORE, Cause::Rule, Fault::Student),
    (Rules, Undecided, BEFORE, Cause::Review, Fault::Environment),
    (Solution, SaidNo, BEFORE, Cause::Test, Fault::Teacher),
    (Solution, Timeout, BEFORE, Cause::Test, Fault::Teacher),
    (Sealmark, OutOfMemory, AFTER, Cause::Rejected, Fault::Student),
    (Sealmark, NoVerdict, BEFORE, Cause::Harness, Fault::Environment),
];

#[test]
fn each_fact_has_its_cause_and_owner() {
    for &(origin, event, after_student, cause, fault) in TABLE {
        let fact = Fact { event, origin, after_student };
        assert_eq!(blame(fact), Blame { cause, fault }, "{fact:?}");
    }
}

#[test]
fn a_frame_carries_each_blame_to_the_recorder() {
    for &(origin, event, after_student, ..) in TABLE {
        let blamed = blame(Fact { event, origin, after_student });
        assert_eq!(Blame::of_verdict(blamed.cause, blamed.needs_by_teacher()), blamed);
    }
}

#[test]
fn a_lost_teacher_side_is_laid_to_whoever_could_have_ended_it() {
    let table = [
        (InfraErrorKind::Spawn, Isolation::Sandboxed, true, Fault::Environment),
        (InfraErrorKind::Stream, Isolation::Sandboxed, false, Fault::Environment),
        (InfraErrorKind::Stream, Isolation::Sandboxed, true, Fault::Teacher),
        (InfraErrorKind::Stream, Isolation::Unisolated, true, Fault::Student),
    ];
    for (part, isolation, has_teacher_code, fault) in table {
        let error = InfraError { part, message: String::new(), student_ran: true };
        assert_eq!(blame(Fact::of_infra_error(&error, isolation, has_teacher_code)).fault, fault, "{error:?}");
    }
}
