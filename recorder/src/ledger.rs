//! Keeps account of a record's units: each fits the header, none comes twice, and all go into the digest.

use std::collections::HashMap;
use std::ops::Range;

use sealmark_formats::record::{Closing, Header, UnitResult};

use crate::case_results;
use crate::digest::RecordDigest;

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

/// Where a unit stands in a whole record. Positions sort as the record's lines do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// An index into the header's students.
    student: usize,
    /// The units of all items are numbered from 0, one item after the other.
    unit_number: usize,
}

pub(crate) struct Ledger {
    /// The index of each student who has units, by id.
    student_indexes: HashMap<String, usize>,
    /// The numbers of each item's units, by its name.
    unit_numbers: HashMap<String, Range<usize>>,
    /// By unit number.
    case_names: Vec<Vec<String>>,
    /// The numbers of the units that have been entered, by student index.
    entered: Vec<BitSet>,
    digest: RecordDigest,
}

impl Ledger {
    pub fn new(header: &Header) -> Self {
        let mut student_indexes = HashMap::new();
        for (index, student) in header.plan.students.iter().enumerate() {
            if student.units > 0 {
                student_indexes.insert(student.id.clone(), index);
            }
        }
        let mut unit_numbers = HashMap::new();
        let mut case_names = Vec::new();
        for item in &header.plan.items {
            let first = case_names.len();
            for unit in &item.units {
                case_names.push(unit.cases.iter().map(|case| case.name.clone()).collect());
            }
            unit_numbers.insert(item.name.clone(), first..case_names.len());
        }
        Self {
            student_indexes,
            unit_numbers,
            case_names,
            entered: vec![BitSet::default(); header.plan.students.len()],
            digest: RecordDigest::new(header),
        }
    }

    pub fn position(&self, unit: &UnitResult) -> Result<Position, Mismatch> {
        let Some(&student) = self.student_indexes.get(&unit.student) else {
            return Err(Mismatch::Student(unit.student.clone()));
        };
        match self.unit_numbers.get(&unit.item) {
            Some(numbers) if unit.unit < numbers.len() => {
                Ok(Position { student, unit_number: numbers.start + unit.unit })
            }
            _ => Err(Mismatch::Unit { item: unit.item.clone(), unit: unit.unit }),
        }
    }

    /// Checks the unit against the header and the units before it, and adds it to the digest.
    pub fn enter(&mut self, unit: &UnitResult) -> Result<(), Mismatch> {
        let position = self.position(unit)?;
        let names = unit.cases.iter().map(|case| &case.name);
        if names.ne(&self.case_names[position.unit_number]) {
            return Err(Mismatch::Cases { item: unit.item.clone(), unit: unit.unit });
        }
        if let Some(case) = unit.cases.iter().find(|case| !case_results::is_coherent(case)) {
            return Err(Mismatch::Outcome(case.name.clone()));
        }
        let is_new = self.entered[position.student].insert(position.unit_number);
        if !is_new {
            return Err(Mismatch::Twice { student: unit.student.clone(), item: unit.item.clone(), unit: unit.unit });
        }
        self.digest.add(unit);
        Ok(())
    }

    /// The closing line for the units that have been entered.
    pub fn closing(&self) -> Closing {
        self.digest.closing()
    }
}

/// A set of small numbers at one bit each, since a large class has millions of units.
#[derive(Clone, Default)]
struct BitSet {
    words: Vec<u64>,
}

impl BitSet {
    /// Adds the number, and says whether it is new.
    fn insert(&mut self, number: usize) -> bool {
        let index = number / 64;
        let bit = 1 << (number % 64);
        if self.words.len() <= index {
            self.words.resize(index + 1, 0);
        }
        let is_new = self.words[index] & bit == 0;
        self.words[index] |= bit;
        is_new
    }
}
