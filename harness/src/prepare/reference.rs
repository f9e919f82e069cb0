//! Runs the teacher's references, as a student's file would be run, and puts their answers in the cases.

use std::collections::hash_map::{Entry, HashMap};

use sealmark_formats::plan::{Case, Expect, Item, Target, Unit};
use sealmark_formats::prepare::{Mistake, Prepared};
use sealmark_planner::solution;

use super::{Preparer, teachers_mistake};
use crate::context::RunContext;
use crate::error::Error;
use crate::job::Job;
use crate::job::item::LoadedItem;
use crate::job::outcome::UnitReport;
use crate::job::requests::{Purpose, ReferenceAnswers};
use crate::job::submission::LoadedSubmission;

/// A reference that fails on this many cases has said all that it has to say.
const MAX_FAILURES: usize = 3;

pub fn has_any(item: &Item) -> bool {
    item.units.iter().any(|unit| reference_file(unit).is_some())
}

/// `known` are the item's mistakes so far. A unit is not run if one of them could be why it fails.
pub fn add_answers(preparer: &mut Preparer<'_>, prepared: &mut Prepared, known: &[Mistake]) -> Result<(), Error> {
    let item = &mut prepared.item;
    let spoils_all = known.iter().any(|mistake| mistake.file != item.spec || mistake.line.is_none());
    if spoils_all || !has_any(item) {
        return Ok(());
    }
    let loaded = LoadedItem::load(preparer.context, as_the_reference_runs_it(item), Purpose::Reference)?;
    let mut references = HashMap::new();
    let mut mistakes = Vec::new();
    for (index, unit) in item.units.iter_mut().enumerate() {
        let is_spoilt = unit.calls().any(|call| known.iter().any(|mistake| mistake.line == call.line));
        let Some(file) = reference_file(unit) else { continue };
        if is_spoilt || mistakes.len() >= MAX_FAILURES {
            continue;
        }
        let submission = match references.entry(file.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(as_a_submission(preparer.context, &loaded, &file)?),
        };
        let report = preparer.worker.run_unit(Job { item: &loaded, submission }, index);
        let mistake = |case: &Case, what: String| Mistake {
            file: item.spec.clone(),
            line: case.call.as_ref().and_then(|call| call.line),
            message: format!("the reference {file} {what}. Correct it, or the case"),
        };
        if let Some(why) = why_it_failed(&report)? {
            let why = why.replace(&loaded.spec.files[0], &file);
            mistakes.push(mistake(&unit.cases[0], format!("fails on `{}`: {why}", unit.name)));
            continue;
        }
        prepared.peaks.insert(index, report.spent.peak_bytes);
        for (case, answers) in unit.cases.iter_mut().zip(report.answers) {
            adopt(&mut case.expect, answers);
            if let Some(error) = promised_error(case) {
                mistakes.push(mistake(case, format!("does not raise {error} on `{}`", case.name)));
            }
        }
    }
    preparer.mistakes.extend(mistakes);
    Ok(())
}

/// Output and files that the spec itself states take precedence over the reference's.
fn adopt(expect: &mut Expect, answers: ReferenceAnswers) {
    expect.answer = answers.answer;
    expect.error = answers.error.or(expect.error.take());
    expect.stdout = expect.stdout.take().or(answers.stdout);
    for (path, text) in answers.files {
        expect.files.entry(path).or_insert(text);
    }
}

/// The exception that the spec says an answered case raises, if the reference did not. Among generated inputs,
/// `raises` only says which exception is an answer.
fn promised_error(case: &Case) -> Option<&str> {
    let expect = &case.expect;
    let is_generated = case.name.ends_with(']');
    match &expect.error {
        Some(error) => expect.answer.as_ref().map(|_| error.as_str()),
        None if is_generated => None,
        None => expect.reference.as_ref()?.raises.as_deref().filter(|name| !name.is_empty()),
    }
}

fn reference_file(unit: &Unit) -> Option<String> {
    unit.cases.iter().find_map(|case| Some(case.expect.reference.as_ref()?.file.clone()))
}

/// The item with each call aimed at the reference's own function. The rules bind students, not the reference.
fn as_the_reference_runs_it(item: &Item) -> Item {
    let mut item = Item { rules: None, ..item.clone() };
    for case in item.units.iter_mut().flat_map(|unit| &mut unit.cases) {
        if let Some(reference) = &case.expect.reference
            && let Some(function) = &reference.function
            && let Some(call) = &mut case.call
            && let Target::Function { name } = &mut call.target
        {
            name.clone_from(function);
        }
    }
    item
}

/// A teacher's file under the name of the item's graded file.
fn as_a_submission(context: &RunContext, item: &LoadedItem, file: &str) -> Result<LoadedSubmission, Error> {
    let bundle = &context.policies.bundle;
    let submission = solution::submission(bundle, &item.spec, file);
    let submission = submission.map_err(|source| Error::Read { path: bundle.join(file), source })?;
    LoadedSubmission::load(item, &submission).map_err(Error::Prepare)
}

fn why_it_failed(report: &UnitReport) -> Result<Option<String>, Error> {
    if let Some(error) = &report.error {
        return teachers_mistake(error.clone()).map(Some);
    }
    let failure = report.outcomes.iter().find(|outcome| outcome.is_failure());
    Ok(failure.map(|outcome| outcome.detail.message.clone().unwrap_or_default()))
}
