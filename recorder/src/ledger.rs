//! Keeps account of a record's units: each fits the header, none comes twice, and all go into the digest.

use std::collections::HashMap;

use sealmark_formats::plan::{Absence, digest_of};
use sha2::{Digest, Sha256};

use crate::record::{Closing, Header, Unit};

/// How a unit contradicts its header.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("the header has no student {0:?} with units")]
    Student(String),
    #[error("the header has no unit {unit} in an item {item:?}")]
    Unit { item: String, unit: usize },
    #[error("unit {unit} of {item:?} has other cases than the header gives it")]
    Cases { item: String, unit: usize },
    #[error("case {0:?} has a status, fault, cause and share that do not go together")]
    Outcome(String),
    #[error("unit {unit} of {item:?} comes twice for student {student:?}")]
    Twice { student: String, item: String, unit: usize },
}

/// Where a unit stands in a whole record: by student, then by its number among all items' units.
pub(crate) type Place = (usize, usize);

pub(crate) struct Ledger {
    students: HashMap<String, usize>,
    /// For each item, the number of its first unit and how many it has.
    items: HashMap<String, (usize, usize)>,
    case_names: Vec<Vec<String>>,
    /// One bit for each unit, by student.
    seen: Vec<Vec<u64>>,
    setting: String,
    /// The sum of the units' hashes, which is the same in any order.
    sum: [u64; 4],
    units: u64,
}

impl Ledger {
    pub fn new(header: &Header) -> Self {
        let plan = &header.plan;
        let mut items = HashMap::new();
        let mut case_names = Vec::new();
        for item in &plan.items {
            items.insert(item.name.clone(), (case_names.len(), item.units.len()));
            case_names.extend(item.units.iter().map(|unit| unit.cases.iter().map(|case| case.name.clone()).collect()));
        }
        let graded = plan.students.iter().enumerate().filter(|(_, student)| student.units > 0);
        Self {
            students: graded.map(|(index, student)| (student.id.clone(), index)).collect(),
            items,
            case_names,
            seen: vec![Vec::new(); plan.students.len()],
            setting: setting(header),
            sum: [0; 4],
            units: 0,
        }
    }

    pub fn place(&self, unit: &Unit) -> Result<Place, Mismatch> {
        let student = *self.students.get(&unit.student).ok_or_else(|| Mismatch::Student(unit.student.clone()))?;
        match self.items.get(&unit.item) {
            Some(&(first, count)) if unit.unit < count => Ok((student, first + unit.unit)),
            _ => Err(Mismatch::Unit { item: unit.item.clone(), unit: unit.unit }),
        }
    }

    pub fn enter(&mut self, unit: &Unit) -> Result<(), Mismatch> {
        let (student, number) = self.place(unit)?;
        if !unit.cases.iter().map(|case| &case.name).eq(&self.case_names[number]) {
            return Err(Mismatch::Cases { item: unit.item.clone(), unit: unit.unit });
        }
        if let Some(case) = unit.cases.iter().find(|case| !crate::blame::is_coherent(case)) {
            return Err(Mismatch::Outcome(case.name.clone()));
        }
        let (seen, word, bit) = (&mut self.seen[student], number / 64, 1 << (number % 64));
        seen.resize(seen.len().max(word + 1), 0);
        if seen[word] & bit != 0 {
            return Err(Mismatch::Twice { student: unit.student.clone(), item: unit.item.clone(), unit: unit.unit });
        }
        seen[word] |= bit;
        self.add(unit);
        Ok(())
    }

    fn add(&mut self, unit: &Unit) {
        let outcome = |case: &'_ crate::record::Case| (case.status, case.fault, case.cause, case.detail.share);
        let cases: Vec<_> = unit.cases.iter().map(|case| (&case.name, outcome(case))).collect();
        let covered = (&unit.student, &unit.item, unit.unit, &unit.submission, cases);
        let hash = Sha256::digest(serde_json::to_vec(&covered).unwrap_or_default());
        for (total, part) in self.sum.iter_mut().zip(hash.as_chunks::<8>().0) {
            *total = total.wrapping_add(u64::from_be_bytes(*part));
        }
        self.units += 1;
    }

    pub fn closing(&self) -> Closing {
        Closing { digest: digest_of(&(&self.setting, self.sum, self.units)), units: self.units }
    }
}

/// The digest of what the header contributes: the isolation, the specs and the class.
fn setting(header: &Header) -> String {
    let absence = |absence: &Absence| match absence {
        Absence::NoSubmission => "no_submission",
        Absence::Review(_) => "review",
    };
    let plan = &header.plan;
    let items: Vec<_> = plan.items.iter().map(|item| (&item.name, &item.digest)).collect();
    let class: Vec<_> =
        plan.students.iter().map(|one| (&one.id, one.units, one.absence.as_ref().map(absence))).collect();
    digest_of(&(header.isolation, items, class))
}
