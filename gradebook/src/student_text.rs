//! Results in a beginner's words, for everything that a student reads.

use sealmark_formats::plan::UnitKind;
use sealmark_formats::record::Cause;

use crate::class_results::{ScoredStudent, Tally};
use crate::evidence::{Compared, Evidence};
use crate::score::WithheldKind;
use crate::student_results::Outcome;
use crate::wording::count;

/// How the student did, or why they have no grade.
pub fn summary(student: ScoredStudent) -> String {
    let reason = match student.withheld().map(|withheld| withheld.kind) {
        None if student.info.absence.is_some() => "No test was run.",
        None => {
            let Tally { passed, counted } = student.tally();
            return format!("Your code passed {passed} of {}.", count(counted, "test"));
        }
        Some(WithheldKind::Excused) => "You are excused from this assignment.",
        Some(WithheldKind::NoSubmission) => "No submission was found. If you handed one in, tell your teacher.",
        Some(WithheldKind::MissingFile) => {
            "A file that this assignment needs was not found, so your teacher will decide the grade."
        }
        Some(WithheldKind::Unmarked) => "Your teacher has still to mark a part of this work by hand.",
        Some(WithheldKind::Review) => "Your teacher needs to look at this submission before it gets a grade.",
        Some(WithheldKind::TeacherFault | WithheldKind::EnvironmentFault | WithheldKind::Incomplete) => {
            "Some tests could not be run. That is not your fault, and your teacher will give the grade later."
        }
    };
    reason.to_owned()
}

/// What each of these cases is called. A hidden one gets a number, because a name such as `test[3-5]` holds inputs.
pub fn case_names(outcomes: &[Outcome]) -> Vec<String> {
    let mut names = Vec::new();
    let mut hidden = 0;
    for outcome in outcomes {
        if outcome.is_hidden() {
            hidden += 1;
            names.push(format!("Hidden test {hidden}"));
        } else {
            names.push(outcome.case.name.clone());
        }
    }
    names
}

/// How a case went, in a word or two.
pub fn verdict(outcome: &Outcome) -> &'static str {
    let has_partial_credit = outcome.case.detail.share.is_some_and(|share| share > 0.0);
    if outcome.passed() {
        "passed"
    } else if outcome.skipped() {
        "skipped"
    } else if outcome.blames_others() {
        "not checked"
    } else if has_partial_credit && !outcome.is_hidden() {
        "partly right"
    } else {
        "not passed"
    }
}

/// What the cause of a failure means, and what to try.
pub fn advice(outcome: &Outcome) -> Option<&'static str> {
    if outcome.is_build_error() && !outcome.item.hidden {
        return Some(
            "Your code does not compile. Start with the compiler's first error: the others may follow from it.",
        );
    }
    if outcome.is_hidden() {
        return None;
    }
    if outcome.blames_others() {
        return Some("This test could not be run. Your teacher will look at it.");
    }
    if outcome.follows_hidden() {
        return Some("This step comes after a hidden one, so its details are not shown.");
    }
    let compared = Evidence::for_student(outcome).compared;
    Some(match outcome.case.cause? {
        Cause::Wrong => advice_on_mismatch(outcome, compared),
        Cause::Rejected => "Your result is not the kind of value that the test can check. Look at its type and shape.",
        Cause::Rule => "Your code breaks a rule of this exercise, so this part earns no points.",
        Cause::Style => "The style checker has suggestions for your code.",
        Cause::Raised if compared == Compared::Exception => {
            "Your code raised an error, but not the one that this test expects."
        }
        Cause::Raised => advice_on_exception(outcome.exception_type().unwrap_or_default()),
        Cause::Syntax => "Python could not read your file. Look at the line below, and at the one before it.",
        Cause::Load => "Your file stopped before the test could start. Look at the code outside your functions.",
        Cause::Exited => "Your code ended the program, for example with exit(), before it gave an answer.",
        Cause::Killed => "Your program crashed before it gave an answer.",
        Cause::Timeout => {
            "Your code took too long. Look for a loop that never ends, or for work that is done many times."
        }
        Cause::Memory => "Your code used too much memory. Look for a list or a text that keeps growing.",
        Cause::Output => "Your code printed too much. Look for a print inside a loop that never ends.",
        Cause::Disk => "Your code wrote too much to files.",
        Cause::Threads => "Your code started too many threads or processes.",
        Cause::Input => "Your program asked for more input than this test types in.",
        Cause::NoFile => "The file for this part was not found. Check its name.",
        Cause::NoTarget => "The test could not find what it has to call. Check the spelling of its name.",
        Cause::Setup => "Your code failed while this test was being set up.",
        Cause::Dependency => "This step needs a value from an earlier step that failed. Fix that one first.",
        Cause::NotRun => "This step did not run, because your program had stopped in an earlier one.",
        Cause::Unserialisable => {
            "Your result could not be sent to the test. It may be too large, or of an unusual type."
        }
        _ => "Your code did not give the test an answer that it could use.",
    })
}

fn advice_on_mismatch(outcome: &Outcome, compared: Compared) -> &'static str {
    let case = outcome.planned_case;
    let given_arguments = case.call.as_ref().map(|call| &call.args);
    match compared {
        Compared::Exception => "This test expects your code to raise an error, but it went on as if all were well.",
        Compared::Arguments if case.expect.args.as_ref() == given_arguments => {
            "Your function changed an argument that it should leave as it is. Work on a copy, or build a new value."
        }
        Compared::Arguments => {
            "Your function should change its argument itself, and did not leave it as the test expects."
        }
        Compared::Output
            if outcome.case.detail.expected.is_none() && outcome.planned_unit.kind == UnitKind::Program =>
        {
            "Your program ran, but it did not do what the test expects."
        }
        Compared::Output => "Your code ran, but what it printed is not what the test expects.",
        Compared::File => "Your code ran, but a file does not hold what the test expects.",
        Compared::Result if outcome.case.detail.actual.as_deref() == Some("None") => {
            "Your function gave back None. That happens when it ends without reaching a return, or prints its answer \
             instead of returning it."
        }
        Compared::Result => "Your code ran, but its result is not the one that the test expects.",
    }
}

/// What a failed hidden test means, if one of an item's cases is that. It tells nothing of how the test failed.
pub fn on_hidden_failures(outcomes: &[Outcome]) -> Option<&'static str> {
    let failures = || outcomes.iter().filter(|outcome| outcome.failed() && !outcome.blames_others());
    if !failures().any(Outcome::is_hidden) {
        return None;
    }
    Some(if failures().any(|outcome| !outcome.is_hidden() && !outcome.is_lint()) {
        "A hidden test counts like any other, but your teacher keeps its input and its answer secret. Fix the other \
         tests first: the same mistake may be behind it."
    } else {
        "A hidden test counts like any other, but your teacher keeps its input and its answer secret. Read the task \
         again, and try inputs of your own: an empty one, a large one, repeats, and values at the limits."
    })
}

fn advice_on_exception(name: &str) -> &'static str {
    match name {
        "IndexError" => {
            "Your code asked for a position that a list or text does not have. Think of its ends, and of an empty one."
        }
        "KeyError" => "Your code looked up a key that the dictionary does not have.",
        "NameError" => "Your code used a name that is not defined there. Check its spelling, and your imports.",
        "UnboundLocalError" => {
            "Your code used a variable before giving it a value. A loop or an if may have been skipped."
        }
        "TypeError" => "Your code mixed values of types that do not go together, or a call has the wrong arguments.",
        "AttributeError" => "Your code used a method or attribute that this value does not have. Check its type.",
        "ZeroDivisionError" => "Your code divided by zero.",
        "RecursionError" => "Your function kept calling itself. Check that every input reaches a base case.",
        _ => "Your code stopped with an error.",
    }
}
