//! Runs a test file as its own framework would: in order, in one pair of processes, with its top level run once.
//!
//! A test that ends those processes costs only itself, as the rest go on in a new pair. A test that fails after others
//! have run is run again alone. So no test suffers for what another left behind, and no failure shows what a hidden
//! test left behind.

use std::collections::BTreeMap;

use sealmark_formats::blame::{Event, Origin, blame};
use sealmark_formats::plan::Item;
use sealmark_formats::record::Fault;
use tracing::debug;

use super::Worker;
use super::retry::Ending;
use crate::context::shutdown::lock;
use crate::job::Job;
use crate::job::outcome::{CaseOutcome, Failure, Judgement, UnitReport};
use crate::job::suite::{place_of, stand_in};

impl Worker<'_> {
    /// The report of one test. The first that is asked for runs all of its file's.
    pub(super) fn run_test(&mut self, job: Job<'_>, index: usize) -> UnitReport {
        if let Some(why) = &job.item.spec.units[index].settings.cannot_cross {
            let failure = Failure::of(Event::CannotCross, Origin::SuiteTest, why);
            return UnitReport { outcomes: vec![failure.into()], ..UnitReport::default() };
        }
        let mut waiting = lock(&job.submission.test_reports);
        if !waiting.contains_key(&index) {
            waiting.extend(self.run_file(job, &tests_that_run_with(&job.item.spec, index)));
        }
        waiting.remove(&index).unwrap_or_default()
    }

    /// Runs the item's units with these indices, which are tests of one file, and gives each one's report.
    pub fn run_file(&mut self, job: Job<'_>, indices: &[usize]) -> BTreeMap<usize, UnitReport> {
        let mut reports = BTreeMap::new();
        let mut pending = indices;
        while !pending.is_empty() {
            let mut session = self.run_with_retries(job, pending);
            if session[0].findings.failed_to_load {
                session = vec![session[0].clone(); pending.len()];
            }
            let (ran, rest) = pending.split_at(session.len());
            let mut after_hidden = false;
            for (position, (&index, mut report)) in ran.iter().zip(session).enumerate() {
                self.judge_skip(job, index, &mut report);
                if !report.findings.failed_to_load {
                    if after_hidden && !job.item.spec.has_hidden_case(index) {
                        keep_verdict_alone(&mut report);
                    }
                    if position > 0 && is_trouble(&report) {
                        report = self.try_alone(job, index, report);
                    }
                }
                note_changed_data(&mut report);
                after_hidden |= job.item.spec.has_hidden_case(index);
                reports.insert(index, report);
            }
            pending = rest;
        }
        reports
    }

    fn try_alone(&mut self, job: Job<'_>, index: usize, in_order: UnitReport) -> UnitReport {
        debug!(name = job.item.spec.units[index].name, "running a failed test alone");
        let mut alone = self.run_alone(job, index);
        self.judge_skip(job, index, &mut alone);
        let (Some(first), Some(second)) = (in_order.outcomes.first(), alone.outcomes.first()) else { return alone };
        if !second.is_failure() {
            if fault_of(first).is_some() {
                alone.note("a test failed after the tests before it, and passed when it was run alone");
            }
            return alone;
        }
        // A test that needs an earlier one breaks when it is alone, which says nothing about the student's code.
        let needs_earlier_test = fault_of(second) == Some(Fault::Teacher) && fault_of(first) == Some(Fault::Student);
        let says_the_same = second.detail.call == first.detail.call && second.detail.call.is_some();
        if (needs_earlier_test && !says_the_same) || first.detail.share > second.detail.share {
            in_order
        } else {
            alone
        }
    }

    /// A skip counts only if the teacher makes it for everyone. Otherwise doing less would score more.
    fn judge_skip(&mut self, job: Job<'_>, index: usize, report: &mut UnitReport) {
        let Some(outcome) = report.outcomes.first_mut() else { return };
        if !matches!(outcome.judgement, Judgement::Skipped) {
            return;
        }
        let for_everyone = job.item.units[index]
            .skip_reason
            .get_or_init(|| self.with_judges(|judges| stand_in::skip_reason(judges, job.item, index)));
        match for_everyone {
            Ok(Some(reason)) => outcome.detail.message = Some(reason.clone()),
            Ok(None) => {
                let reason = outcome.detail.message.take().unwrap_or_default();
                let message = format!("the test was skipped because of this submission, and so has failed: {reason}");
                *outcome = Failure::of(Event::SaidNo, Origin::SuiteTest, message).into();
            }
            Err(error) => *report = error.clone().into(),
        }
    }
}

/// The test with this index, and the others of its file that run in the same way.
fn tests_that_run_with(item: &Item, index: usize) -> Vec<usize> {
    let way_of = |unit| place_of(unit).map(|(file, _)| (file, unit.settings.together));
    let way = way_of(&item.units[index]);
    let runs_with =
        |other: &usize| way_of(&item.units[*other]) == way && item.units[*other].settings.cannot_cross.is_none();
    (0..item.units.len()).filter(runs_with).collect()
}

fn is_trouble(report: &UnitReport) -> bool {
    Ending::of_report(report) != Ending::Finished || report.outcomes.iter().any(CaseOutcome::is_failure)
}

fn fault_of(outcome: &CaseOutcome) -> Option<Fault> {
    match outcome.judgement {
        Judgement::Failed(fact) => Some(blame(fact).fault),
        _ => None,
    }
}

/// Drops all that the student's code could have made of a hidden test's input.
fn keep_verdict_alone(report: &mut UnitReport) {
    report.notes.clear();
    for outcome in &mut report.outcomes {
        let is_failure = outcome.is_failure();
        let detail = &mut outcome.detail;
        detail.stdout = None;
        detail.stderr = None;
        detail.trace.clear();
        if is_failure {
            detail.message = Some("the test failed after the tests before it, and cannot run without them".to_owned());
        }
    }
}

fn note_changed_data(report: &mut UnitReport) {
    if let Some(path) = report.findings.changed_data.clone() {
        report.note(&format!("the code changed the course's {path}, which a test then read"));
    }
}
