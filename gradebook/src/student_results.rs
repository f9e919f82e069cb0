//! One student's part of a record, joined with what the plan says of each case.

use sealmark_formats::plan::{self, Target, UnitKind};
use sealmark_formats::record::{CaseResult, Cause, Fault, GradedFile, HandedIn, Status, UnitResult};

#[derive(Clone, Debug, Default)]
pub struct StudentResults {
    /// Each unit after the index of its item, in the order of the specs.
    units: Vec<(usize, UnitResult)>,
}

/// How one case went for one student, beside what the plan says of that case.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub item_index: usize,
    pub item: &'a plan::Item,
    pub planned_unit: &'a plan::Unit,
    pub planned_case: &'a plan::Case,
    pub unit: &'a UnitResult,
    /// The case's position in its unit.
    pub step: usize,
    pub case: &'a CaseResult,
}

impl StudentResults {
    /// Adds a unit of the item with this index. The record's reader has seen to it that none comes twice.
    pub fn insert(&mut self, item: usize, unit: UnitResult) {
        let position = self.units.partition_point(|(other_item, other)| (*other_item, other.unit) < (item, unit.unit));
        self.units.insert(position, (item, unit));
    }

    pub fn units(&self) -> impl ExactSizeIterator<Item = &UnitResult> {
        self.units.iter().map(|(_, unit)| unit)
    }

    /// Every case, in the order of the specs. `items` are those of the record that the units were checked against.
    pub fn outcomes<'a>(&'a self, items: &'a [plan::Item]) -> impl Iterator<Item = Outcome<'a>> {
        self.units.iter().flat_map(|(item_index, unit)| outcomes_of_unit(items, *item_index, unit))
    }

    pub fn sources(&self) -> Vec<&GradedFile> {
        distinct(self.handed_in().flat_map(|files| &files.sources))
    }

    /// The guesses that were made in finding the graded files.
    pub fn guesses(&self) -> Vec<&String> {
        distinct(self.handed_in().flat_map(|files| &files.guesses))
    }

    /// What was noticed while the units ran.
    pub fn notes(&self) -> Vec<&String> {
        distinct(self.units().flat_map(|unit| &unit.notes))
    }

    fn handed_in(&self) -> impl Iterator<Item = &HandedIn> {
        self.units().filter_map(|unit| unit.handed_in.as_ref())
    }
}

fn outcomes_of_unit<'a>(
    items: &'a [plan::Item],
    item_index: usize,
    unit: &'a UnitResult,
) -> impl Iterator<Item = Outcome<'a>> {
    let item = &items[item_index];
    let planned_unit = &item.units[unit.unit];
    let cases = planned_unit.cases.iter().zip(&unit.cases).enumerate();
    cases.map(move |(step, (planned_case, case))| Outcome {
        item_index,
        item,
        planned_unit,
        planned_case,
        unit,
        step,
        case,
    })
}

/// One student's outcomes, cut into those of each item. No slice is empty.
pub fn by_item<'s, 'a>(outcomes: &'s [Outcome<'a>]) -> impl Iterator<Item = &'s [Outcome<'a>]> {
    outcomes.chunk_by(|a, b| a.item_index == b.item_index)
}

/// Those of one student's outcomes that belong to the item with this index.
pub fn of_item<'s, 'a>(outcomes: &'s [Outcome<'a>], index: usize) -> &'s [Outcome<'a>] {
    let start = outcomes.partition_point(|outcome| outcome.item_index < index);
    let end = outcomes.partition_point(|outcome| outcome.item_index <= index);
    &outcomes[start..end]
}

/// The values without their repeats, in order. It takes quadratic time, so it is for the few that one student has.
pub fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

impl<'a> Outcome<'a> {
    pub fn passed(&self) -> bool {
        self.case.status == Status::Passed
    }

    pub fn skipped(&self) -> bool {
        self.case.status == Status::Skipped
    }

    pub fn failed(&self) -> bool {
        !self.passed() && !self.skipped()
    }

    /// The record blames the teacher or the environment for this case.
    pub fn blames_others(&self) -> bool {
        self.case.fault.is_some_and(|fault| fault != Fault::Student)
    }

    pub fn is_lint(&self) -> bool {
        self.planned_unit.kind == UnitKind::Lint
    }

    pub fn is_rules(&self) -> bool {
        self.planned_unit.kind == UnitKind::Rules
    }

    pub fn is_build_error(&self) -> bool {
        self.item.commands.is_some() && self.case.cause == Some(Cause::Syntax)
    }

    /// The failure came before the case's own call, so it says nothing about that call.
    pub fn never_started(&self) -> bool {
        use Cause::{Load, NoFile, NoTarget, Review, Setup, Syntax};
        matches!(self.case.cause, Some(Syntax | Load | Setup | NoFile | NoTarget | Review)) || self.stopped_in_loading()
    }

    /// The case calls into the file, and was stopped in the file's top level, as by a time limit.
    fn stopped_in_loading(&self) -> bool {
        use Target::{Attribute, Expression, Function, Method};
        let target = self.planned_case.call.as_ref().map(|call| &call.target);
        let calls_into_file =
            matches!(target, Some(Function { .. } | Method { .. } | Attribute { .. } | Expression { .. }));
        calls_into_file && self.case.detail.trace.first().is_some_and(|line| line.function.is_none())
    }

    /// The type of the exception that the student's code raised, as the message tells it.
    pub fn exception_type(&self) -> Option<&'a str> {
        let message = self.case.detail.message.as_deref()?;
        let wanted = self.planned_case.expect.error.as_ref();
        let message =
            wanted.and_then(|name| message.strip_prefix(&format!("expected {name}, got "))).unwrap_or(message);
        message.split(|letter: char| !letter.is_alphanumeric()).find(|word| word.ends_with("Error"))
    }

    /// The student may learn only whether it passed.
    pub fn is_hidden(&self) -> bool {
        is_hidden(self.item, self.planned_case)
    }

    /// An earlier step of the same scenario is hidden.
    pub fn follows_hidden(&self) -> bool {
        self.planned_unit.cases[..self.step].iter().any(|earlier| is_hidden(self.item, earlier))
    }
}

pub fn is_hidden(item: &plan::Item, case: &plan::Case) -> bool {
    item.hides(case)
}
