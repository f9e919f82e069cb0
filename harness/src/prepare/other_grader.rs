//! Lists another grader's tests, and makes one unit of the visible ones and one of the hidden.

use sealmark_formats::plan::{Case, Grader, Item, ManualItem, Memory, Unit, UnitKind};
use sealmark_formats::prepare::{Mistake, Prepared};
use serde::Deserialize;

use super::{Preparer, teachers_mistake};
use crate::context::limits;
use crate::error::Error;
use crate::job::item::LoadedItem;
use crate::job::judges::JudgeKind;
use crate::job::requests::{Purpose, Request};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Found(Listing),
    Refused(Mistake),
}

#[derive(Deserialize)]
struct Listing {
    cases: Vec<Case>,
    manual: Vec<ManualItem>,
    /// If that is not the sum of the cases' weights.
    points: Option<f64>,
    /// The slow ones, for both sides to load beforehand.
    libraries: Vec<String>,
    warnings: Vec<String>,
}

pub fn add_tests(preparer: &mut Preparer<'_>, item: &mut Item) -> Result<(), Error> {
    let Some(grader) = item.grader_tests.as_ref().map(|tests| tests.grader) else { return Ok(()) };
    let listing = match list(preparer, item)? {
        Reply::Found(listing) => listing,
        Reply::Refused(mistake) => {
            preparer.mistakes.push(mistake);
            return Ok(());
        }
    };
    preparer.warnings.extend(listing.warnings);
    // A spec says for itself which libraries are allowed, and doctest gives no points.
    if grader != Grader::Doctest {
        let further: Vec<_> = listing.libraries.into_iter().filter(|it| !item.allowed_imports.contains(it)).collect();
        item.allowed_imports.extend(further);
        let sum: f64 = listing.cases.iter().map(|case| case.weight).sum();
        // Thirds of a point are to add up to a whole one.
        item.points = listing.points.or(Some((sum * 1e6).round() / 1e6));
    }
    item.manual = listing.manual;

    let (hidden, visible): (Vec<_>, Vec<_>) = listing.cases.into_iter().partition(|case| case.hidden || item.hidden);
    let hidden = hidden.into_iter().map(|case| Case { hidden: true, ..case }).collect();
    let unit = |(name, cases): (&str, Vec<Case>)| Unit {
        name: name.to_owned(),
        kind: UnitKind::OtherGrader,
        cases,
        memory: Memory { declared: item.memory.clone(), ..Memory::default() },
        teacher_code: true,
        ..Unit::default()
    };
    let units = [("visible tests", visible), ("hidden tests", hidden)].map(unit);
    let after_cases = item.units.iter().take_while(|unit| unit.kind == UnitKind::Calls).count();
    item.units.splice(after_cases..after_cases, units.into_iter().filter(|unit| !unit.cases.is_empty()));
    Ok(())
}

fn list(preparer: &mut Preparer<'_>, item: &Item) -> Result<Reply, Error> {
    let bare = Item { units: Vec::new(), allowed_imports: Vec::new(), ..item.clone() };
    let loaded = LoadedItem::load(preparer.context, bare, Purpose::Grading)?;
    let request = Request::ListGraderTests { files: loaded.grader_files() };
    let reply = preparer.worker.with_judges(|judges| {
        let mut session = judges.session(JudgeKind::ForOtherGrader(&loaded.spec));
        let reply = session.ask_about(&loaded, &request, limits::IMPORT_SECONDS);
        session.close()?;
        reply
    });
    let message = match reply {
        Ok(Ok(reply)) => return Ok(reply),
        Ok(Err(overrun)) => format!("the tests cannot be listed: {overrun}"),
        Err(error) => teachers_mistake(error)?,
    };
    Ok(Reply::Refused(Mistake { file: item.spec.clone(), line: None, message }))
}

/// A cell's id is unique only in its notebook, so one that comes up twice gets its item's name in front.
pub fn name_manual_items_uniquely(items: &mut [Prepared]) {
    let names_in =
        |item: &Item| item.manual.iter().map(|it| it.name.clone()).chain([item.name.clone()]).collect::<Vec<_>>();
    let names: Vec<_> = items.iter().flat_map(|prepared| names_in(&prepared.item)).collect();
    for Prepared { item, .. } in items {
        for manual in &mut item.manual {
            if names.iter().filter(|name| **name == manual.name).count() > 1 {
                manual.name = format!("{}/{}", item.name, manual.name);
            }
        }
    }
}
