//! What the teacher should look at before giving the grades out.

mod by_hand;

use std::collections::{BTreeMap, BTreeSet};

use sealmark_formats::plan::Student;
use sealmark_formats::record::Cause;

use crate::class_failures;
use crate::class_results::{ClassResults, ScoredStudent, UNFINISHED};
use crate::error::Result;
use crate::policy::moment::Moment;
use crate::score::Score;
use crate::student_results::Outcome;
use crate::wording::{count, short_list};

/// The gradebook's own warnings. Those of the planner are in the record's header.
pub fn for_teacher(class: &ClassResults) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    if !class.is_finished() {
        warnings.push(UNFINISHED.to_owned());
    }
    warnings.extend(tests_run_together(class));
    warnings.extend(class_failures::warnings(class)?);
    warnings.extend_from_slice(&class.warnings);
    warnings.extend(checkers_that_fail_everyone(class)?);
    warnings.extend(late_marks_without_times(class));
    warnings.extend(work_without_times(class));
    warnings.extend(by_hand::warnings(class)?);
    Ok(warnings)
}

/// Names the tests whose results the student's code could have decided.
pub fn tests_run_together(class: &ClassResults) -> Option<String> {
    let mut described = Vec::new();
    for item in class.items() {
        let tests: Vec<_> = item.units.iter().filter(|unit| unit.settings.together).collect();
        match tests[..] {
            [] => {}
            [only] => described.push(format!("{} of {}", only.name, item.name)),
            _ => described.push(format!("{} of {}", count(tests.len(), "test"), item.name)),
        }
    }
    let list = described.join(", ");
    let warning =
        format!("`together` ran {list} in the student's own process, where a student could read or forge them");
    (!described.is_empty()).then_some(warning)
}

/// A checker that no student satisfies is more often wrong than the whole class is.
fn checkers_that_fail_everyone(class: &ClassResults) -> Result<Vec<String>> {
    // How many students each checker failed, by its item's index and its name.
    let mut failed: BTreeMap<(usize, String), usize> = BTreeMap::new();
    // How many students gave an answer in each item.
    let mut answered = vec![0; class.items().len()];
    for student in class.detailed_students() {
        let student = student?;
        let mut failing_checkers = BTreeSet::new();
        let mut answered_items = BTreeSet::new();
        for outcome in student.outcomes() {
            if outcome.failed()
                && let Some(checker) = &outcome.case.detail.checker
            {
                failing_checkers.insert((outcome.item_index, checker.clone()));
            }
            if gave_an_answer(&outcome) {
                answered_items.insert(outcome.item_index);
            }
        }
        for checker in failing_checkers {
            *failed.entry(checker).or_default() += 1;
        }
        for item in answered_items {
            answered[item] += 1;
        }
    }

    let mut warnings = Vec::new();
    for ((item, checker), students) in failed {
        if students > 1 && students >= answered[item] {
            let item = &class.items()[item].name;
            warnings.push(format!(
                "every student who gave an answer in `{item}` fails through the checker `{checker}`: is it right?"
            ));
        }
    }
    Ok(warnings)
}

/// Code that gave no value never met a checker, and says nothing for it or against it.
fn gave_an_answer(outcome: &Outcome) -> bool {
    if outcome.is_lint() || outcome.is_rules() {
        return false;
    }
    outcome.passed() || matches!(outcome.case.cause, Some(Cause::Wrong | Cause::Rejected | Cause::Checker))
}

fn late_marks_without_times(class: &ClassResults) -> Option<String> {
    class.policy.late.as_ref()?;
    let late_without_time = class.students().filter(|student| student.info.late && !lateness_is_known(*student));
    let late: Vec<String> = late_without_time.map(|student| student.info.label()).collect();
    (!late.is_empty()).then(|| {
        format!(
            "{} marked late with no time, and charged one day, or none with an extension: {}. \
             Give `days_late` in adjustments.csv, or fetch the times with `sealmark submissions-pull`",
            count(late.len(), "submission"),
            short_list(&late)
        )
    })
}

/// Such work costs no penalty. Among work that has times, it is most likely a late student's that came by e-mail.
fn work_without_times(class: &ClassResults) -> Option<String> {
    class.policy.late.as_ref()?;
    // Canvas marks late work, so its files without a mark were on time.
    let is_dated = |student: &Student| student.submitted.is_some() || student.late || !student.attachments.is_empty();
    if !class.header.plan.students.iter().any(is_dated) {
        let problem = "the policy has [late], but the submissions carry no times: give `days_late` in adjustments.csv";
        return (!class.students().any(lateness_is_known)).then(|| problem.to_owned());
    }
    let is_in_doubt = |student: &ScoredStudent| {
        let is_decided = student.adjustment.days_late.is_some() || student.adjustment.extension.is_some();
        let has_graded_work = student.info.absence.is_none() && matches!(student.score, Score::Computed { .. });
        has_graded_work && !is_dated(student.info) && !is_decided
    };
    let names: Vec<String> = class.students().filter(is_in_doubt).map(|student| student.info.label()).collect();
    let advice = "give `days_late` in adjustments.csv, even if it is 0";
    (!names.is_empty())
        .then(|| format!("the work of {} has no time, and counts as on time: {advice}", short_list(&names)))
}

fn lateness_is_known(student: ScoredStudent) -> bool {
    student.adjustment.days_late.is_some() || student.info.submitted.as_deref().and_then(Moment::parse).is_some()
}
