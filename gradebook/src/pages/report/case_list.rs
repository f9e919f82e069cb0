//! Every case of the bundle in one list, so that the report's data can name a case by a number.

use sealmark_formats::plan;
use serde::Serialize;

use crate::student_results::{Outcome, is_hidden};

pub struct CaseList<'a> {
    pub cases: Vec<CaseData<'a>>,
    /// By item and unit: where that unit's cases start.
    unit_starts: Vec<Vec<usize>>,
}

#[derive(Serialize)]
pub struct CaseData<'a> {
    item: usize,
    name: &'a str,
    hidden: bool,
    hint: Option<&'a str>,
}

impl<'a> CaseList<'a> {
    pub fn new(items: &'a [plan::Item]) -> Self {
        let mut cases = Vec::new();
        let mut unit_starts = vec![Vec::new(); items.len()];
        for (index, item) in items.iter().enumerate() {
            for unit in &item.units {
                unit_starts[index].push(cases.len());
                cases.extend(unit.cases.iter().map(|case| CaseData {
                    item: index,
                    name: &case.name,
                    hidden: is_hidden(item, case),
                    hint: case.hint.as_deref(),
                }));
            }
        }
        Self { cases, unit_starts }
    }

    pub fn index_of(&self, outcome: &Outcome) -> usize {
        self.unit_starts[outcome.item_index][outcome.unit.unit] + outcome.step
    }
}
