//! Lists a suite's tests, and makes a unit of each.

use std::collections::HashSet;

use sealmark_formats::plan::{Case, Item, Memory, Unit, UnitKind};
use sealmark_formats::prepare::Mistake;
use serde::{Deserialize, Serialize};

use super::{Preparer, ask, teachers_mistake};
use crate::context::limits;
use crate::error::Error;
use crate::job::item::LoadedItem;
use crate::job::judges::JudgeKind;
use crate::job::requests::Purpose;

#[derive(Serialize)]
#[serde(tag = "kind", rename = "list_tests")]
struct ListTests<'a> {
    file: &'a str,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Listing {
    Found { files: Vec<String>, tests: Vec<ListedTest> },
    Refused { mistake: Mistake },
}

#[derive(Deserialize)]
struct ListedTest {
    id: String,
    name: String,
    weight: f64,
    visibility: Option<String>,
}

/// Adds the tests after the item's cases, and the modules that they import to its files.
pub fn add_tests(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<(), Error> {
    let mut units = Vec::new();
    for file in &item.suite {
        match list(preparer, item, file)? {
            Listing::Refused { mistake } => preparer.mistakes.push(mistake),
            Listing::Found { files, tests } => {
                item.files = files;
                units.extend(tests.into_iter().map(|test| unit(item, file, test)));
            }
        }
    }
    name_uniquely(&mut units, item);
    let after_cases = item.units.iter().take_while(|unit| unit.kind == UnitKind::Calls).count();
    item.units.splice(after_cases..after_cases, units);
    Ok(())
}

fn list(preparer: &mut Preparer<'_>, item: &Item, file: &str) -> Result<Listing, Error> {
    let loaded = LoadedItem::load(preparer.context, Item { units: Vec::new(), ..item.clone() }, Purpose::Grading)?;
    let listed = preparer.worker.with_judges(|judges| {
        let mut session = judges.session(JudgeKind::ForSuite(item));
        let listing = ask(&mut session, &loaded, &ListTests { file }, limits::IMPORT_SECONDS);
        session.close()?;
        listing
    });
    let message = match listed {
        Ok(Ok(listing)) => return Ok(listing),
        Ok(Err(overrun)) => format!("the tests cannot be listed: {overrun}"),
        Err(error) => teachers_mistake(error)?,
    };
    Ok(Listing::Refused { mistake: Mistake { file: file.to_owned(), line: None, message } })
}

fn unit(item: &Item, file: &str, test: ListedTest) -> Unit {
    let hidden = item.hidden || test.visibility.as_deref().is_some_and(|visibility| visibility != "visible");
    Unit {
        name: if item.suite.len() > 1 { format!("{file}::{}", test.name) } else { test.name },
        kind: UnitKind::Test { file: file.to_owned(), id: test.id },
        cases: vec![Case { weight: test.weight, hidden, visibility: test.visibility, ..Case::default() }],
        memory: Memory { declared: item.memory.clone(), ..Memory::default() },
        teacher_code: true,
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
