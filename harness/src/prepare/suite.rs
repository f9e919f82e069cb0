//! Lists a suite's tests, and makes a unit of each.

mod crossing;

use std::collections::{BTreeSet, HashSet};

use sealmark_formats::plan::{Case, Item, LeaderboardColumn, Memory, TestSettings, Unit, UnitKind};
use sealmark_formats::prepare::{Mistake, Prepared};
use serde::Deserialize;

use self::crossing::Shown;
use super::{Preparer, teachers_mistake};
use crate::error::Error;
use crate::job::item::LoadedItem;
use crate::job::requests::Purpose;
use crate::job::suite::stand_in::{self, Question, Request, StandIn};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Found(Listing),
    /// The tests import these of the student's too. Ask again with them.
    FurtherFiles(Vec<String>),
    Refused(Mistake),
    /// Another stand-in may do better.
    Failed(Mistake),
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<ListedTest>,
    /// The slow ones that the tests import, for the student side to load beforehand.
    libraries: Vec<String>,
    /// Of `together` and `exclude`.
    matched_patterns: Vec<String>,
    warnings: Vec<String>,
    /// Warnings of what may end otherwise than in one process. A solution that passes settles them.
    doubts: Vec<String>,
}

#[derive(Deserialize)]
struct ListedTest {
    id: String,
    name: String,
    /// `None` without a `@weight`.
    weight: Option<f64>,
    visibility: Option<String>,
    title: Option<String>,
    number: Option<String>,
    leaderboard: Option<LeaderboardColumn>,
    timeout: Option<f64>,
    together: bool,
}

/// What can be settled only when every item has been listed.
#[derive(Default)]
pub struct Listed {
    matched_patterns: HashSet<String>,
    /// Each test that has a `@weight`, by its item's name, its file and its id.
    weighted: HashSet<(String, String, String)>,
    /// The items whose files were all listed.
    whole_items: HashSet<String>,
}

/// Adds the tests after the item's cases, and the modules that they import to its files.
pub fn add_tests(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<(), Error> {
    if item.grader_tests.is_some() && item.suite.is_empty() {
        return Ok(());
    }
    let mistakes_before = preparer.mistakes.len();
    let mut units = Vec::new();
    let mut doubts = Vec::new();
    for file in item.suite.clone() {
        let Some(listing) = list(preparer, item, &file)? else { continue };
        for library in listing.libraries {
            if !item.allowed_imports.contains(&library) {
                item.allowed_imports.push(library);
            }
        }
        if listing.tests.is_empty() && listing.matched_patterns.is_empty() && item.suite.len() > 1 {
            preparer.warnings.push(format!("{file} has no tests"));
        }
        preparer.listed.matched_patterns.extend(listing.matched_patterns);
        preparer.warnings.extend(listing.warnings);
        doubts.extend(listing.doubts);
        for test in listing.tests {
            if test.weight.is_some() {
                preparer.listed.weighted.insert((item.name.clone(), file.clone(), test.id.clone()));
            }
            units.push(unit(item, &file, test));
        }
    }
    name_uniquely(&mut units, item);
    let after_cases =
        item.units.iter().take_while(|unit| matches!(unit.kind, UnitKind::Calls | UnitKind::Program)).count();
    item.units.splice(after_cases..after_cases, units);
    if preparer.mistakes.len() == mistakes_before {
        preparer.listed.whole_items.insert(item.name.clone());
        if crossing::try_sample(preparer, item)? == Shown::NotAll {
            for doubt in doubts {
                if !preparer.warnings.contains(&doubt) {
                    preparer.warnings.push(doubt);
                }
            }
        }
    }
    Ok(())
}

/// `None` if there is a mistake, which has been reported.
fn list(preparer: &mut Preparer<'_>, item: &mut Item, file: &str) -> Result<Option<Listing>, Error> {
    let mut against = if item.solution.is_some() { StandIn::Solution } else { StandIn::Placeholders };
    let mistake = loop {
        let loaded = LoadedItem::load(preparer.context, Item { units: Vec::new(), ..item.clone() }, Purpose::Grading)?;
        let request = Request { kind: Question::ListTests, file, test: "", against };
        let in_file = |message| Mistake { file: file.to_owned(), line: None, message };
        let reply = match preparer.worker.with_judges(|judges| stand_in::ask(judges, &loaded, &request)) {
            Ok(Ok(reply)) => reply,
            Ok(Err(overrun)) => Reply::Failed(in_file(format!("the tests cannot be listed: {overrun}"))),
            Err(error) => Reply::Refused(in_file(teachers_mistake(error)?)),
        };
        match reply {
            Reply::Found(listing) => return Ok(Some(listing)),
            Reply::FurtherFiles(files) => item.files.extend(files),
            Reply::Failed(_) if against == StandIn::Placeholders && stand_in::has_sample(item) => {
                against = StandIn::Solution;
            }
            Reply::Failed(mistake) | Reply::Refused(mistake) => break mistake,
        }
    };
    preparer.mistakes.push(mistake);
    Ok(None)
}

fn unit(item: &Item, file: &str, test: ListedTest) -> Unit {
    let case = Case {
        weight: if test.leaderboard.is_some() { 0.0 } else { test.weight.unwrap_or(1.0) },
        hidden: item.hidden || test.visibility.as_deref().is_some_and(|visibility| visibility != "visible"),
        visibility: test.visibility,
        title: test.title,
        number: test.number,
        leaderboard: test.leaderboard,
        ..Case::default()
    };
    Unit {
        name: if item.suite.len() > 1 { format!("{file}::{}", test.name) } else { test.name },
        kind: UnitKind::Test { file: file.to_owned(), id: test.id },
        cases: vec![case],
        memory: Memory { declared: item.memory.clone(), ..Memory::default() },
        teacher_code: true,
        settings: TestSettings { timeout: test.timeout, together: test.together, ..TestSettings::default() },
        ..Unit::default()
    }
}

/// Numbers the later of any tests and cases that have one name, and names each test's case after it.
fn name_uniquely(tests: &mut [Unit], item: &Item) {
    let cases = item.units.iter().flat_map(|unit| &unit.cases);
    let mut taken: HashSet<_> = cases.map(|case| case.name.clone()).collect();
    for test in tests {
        let mut name = test.name.clone();
        let mut count = 1;
        while !taken.insert(name.clone()) {
            count += 1;
            name = format!("{} #{count}", test.name);
        }
        test.cases[0].name.clone_from(&name);
        test.name = name;
    }
}

/// Settles what concerns the suites of all items together.
pub fn finish(preparer: &mut Preparer<'_>, items: &mut Vec<Prepared>) {
    if preparer.mistakes.is_empty() {
        warn_of_unmatched_patterns(preparer, items);
    }
    drop_items_without_tests(preparer, items);
    let first_file = items.iter().find_map(|prepared| prepared.item.files.first().cloned());
    for Prepared { item, .. } in items.iter_mut() {
        if item.files.is_empty() && preparer.listed.whole_items.contains(&item.name) {
            // Its tests may look only at which files were handed in.
            item.files.extend(first_file.clone());
            if item.files.is_empty() {
                let message = "every module that it imports is installed or lies in the tests folder, so none is the \
                               student's: name the student's file in a spec's `[meta] file`";
                preparer.mistakes.push(Mistake { file: item.spec.clone(), line: None, message: message.to_owned() });
            }
        }
    }
    pool_weights(&preparer.listed, items);
}

fn warn_of_unmatched_patterns(preparer: &mut Preparer<'_>, items: &[Prepared]) {
    let patterns = items.iter().flat_map(|prepared| prepared.item.together.iter().chain(&prepared.item.exclude));
    let unmatched: BTreeSet<_> = patterns.filter(|each| !preparer.listed.matched_patterns.contains(*each)).collect();
    for pattern in unmatched {
        preparer
            .warnings
            .push(format!("no test matches \"{pattern}\", in `together` or `exclude`: check its spelling"));
    }
}

/// A file that only looks like a test file is a helper. A spec with nothing to run is a mistake, as is such a course.
fn drop_items_without_tests(preparer: &mut Preparer<'_>, items: &mut Vec<Prepared>) {
    let has_any_units = items.iter().any(|prepared| !prepared.item.units.is_empty());
    items.retain(|Prepared { item, .. }| {
        let is_empty = item.units.is_empty() && preparer.listed.whole_items.contains(&item.name);
        let Some(file) = item.suite.first().filter(|_| is_empty) else { return true };
        let was_found = item.whole_course || item.spec == *file;
        if !was_found || (!has_any_units && preparer.mistakes.is_empty()) {
            let message = "this file has no tests: write `def test_...` functions, or methods of a `unittest.TestCase`";
            preparer.mistakes.push(Mistake { file: file.clone(), line: None, message: message.to_owned() });
        }
        false
    });
}

/// Scores a course as gradescope-utils does, if it uses `@weight`: all its files are one pool, in which a test without
/// a weight is worth nothing.
fn pool_weights(listed: &Listed, items: &mut [Prepared]) {
    let items = items.iter_mut().map(|prepared| &mut prepared.item).filter(|item| item.whole_course);
    let mut items: Vec<_> = items.filter(|item| item.points.is_none()).collect();
    if !items.iter().any(|item| listed.weighted.iter().any(|(name, ..)| *name == item.name)) {
        return;
    }
    for item in &mut items {
        for unit in &mut item.units {
            if let UnitKind::Test { file, id } = &unit.kind
                && !listed.weighted.contains(&(item.name.clone(), file.clone(), id.clone()))
            {
                unit.cases[0].weight = 0.0;
            }
        }
        item.points = Some(item.units.iter().flat_map(|unit| &unit.cases).map(|case| case.weight).sum());
    }
}
