//! The digest in a record's closing line.
//!
//! What is hashed here is part of the record's format: if a tuple below changes, released records no longer open.

use sealmark_formats::plan::{Absence, digest_of};
use sealmark_formats::record::{Closing, Header, UnitResult};
use sha2::{Digest, Sha256};

/// The digest of a header and of the units that have been added so far.
pub(crate) struct RecordDigest {
    header_digest: String,
    /// The sum of the units' hashes, word by word. A sum is the same in any order of the lines.
    unit_hash_sum: [u64; 4],
    unit_count: u64,
}

impl RecordDigest {
    pub fn new(header: &Header) -> Self {
        Self { header_digest: header_digest(header), unit_hash_sum: [0; 4], unit_count: 0 }
    }

    /// Covers who was graded on what, and each case's outcome. Messages and timings are left out.
    pub fn add(&mut self, unit: &UnitResult) {
        let mut cases = Vec::with_capacity(unit.cases.len());
        for case in &unit.cases {
            let outcome = (case.status, case.fault, case.cause, case.detail.share);
            cases.push((&case.name, outcome));
        }
        let covered = (&unit.student, &unit.item, unit.unit, &unit.submission, cases);
        // Text, numbers and plain enums always serialise.
        let hash = Sha256::digest(serde_json::to_vec(&covered).unwrap_or_default());
        let (words, _) = hash.as_chunks::<8>();
        for (sum, word) in self.unit_hash_sum.iter_mut().zip(words) {
            *sum = sum.wrapping_add(u64::from_be_bytes(*word));
        }
        self.unit_count += 1;
    }

    /// The closing line of a record that ends here.
    pub fn closing(&self) -> Closing {
        let digest = digest_of(&(&self.header_digest, self.unit_hash_sum, self.unit_count));
        Closing { digest, units: self.unit_count }
    }
}

/// Covers the isolation, the specs and the class. Paths and the interpreter are left out.
fn header_digest(header: &Header) -> String {
    let items: Vec<_> = header.plan.items.iter().map(|item| (&item.name, &item.digest)).collect();
    let mut class = Vec::new();
    for student in &header.plan.students {
        let absence = match student.absence {
            None => None,
            Some(Absence::NoSubmission) => Some("no_submission"),
            Some(Absence::Review(_)) => Some("review"),
        };
        class.push((&student.id, student.units, absence));
    }
    digest_of(&(header.isolation, items, class))
}
