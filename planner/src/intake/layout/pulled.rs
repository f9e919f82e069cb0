//! A folder that `sealmark submissions-pull` filled: Canvas's file names, and a list of what a Canvas zip does not tell.

use std::collections::HashMap;

use sealmark_formats::plan::Absence;
use serde::{Deserialize, Serialize};

use super::{Claim, Node, Reading, canvas};
use crate::intake::limits;

/// The name of the list of [`Receipt`]s, which is JSON.
pub const RECEIPTS: &str = "sealmark-canvas.json";

/// What Canvas said of one submission.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// Canvas's user id.
    pub id: String,
    pub name: Option<String>,
    /// RFC 3339.
    pub submitted: Option<String>,
    pub late: bool,
    /// Their names in the folder.
    pub files: Vec<String>,
    /// Why the files are not the whole submission.
    pub problem: Option<String>,
}

pub(super) fn fits(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| node.name == RECEIPTS)
}

pub(super) fn read(mut nodes: Vec<Node>) -> Result<Reading, String> {
    let file = nodes.extract_if(.., |node| node.name == RECEIPTS).next();
    let bytes = file.map_or(Ok(Vec::new()), |file| file.read(limits::METADATA));
    let receipts: Vec<Receipt> = serde_json::from_slice(&bytes.map_err(|flaw| format!("{RECEIPTS} {flaw}"))?)
        .map_err(|error| format!("{RECEIPTS} is not valid ({error}): pull the submissions into a new folder"))?;
    let mut reading = canvas::read(nodes);
    let places: HashMap<String, usize> = reading.claims.iter().map(|claim| claim.student.id.clone()).zip(0..).collect();
    for receipt in receipts {
        let place = places.get(&receipt.id).copied().unwrap_or_else(|| {
            reading.claims.push(Claim { label: RECEIPTS.to_owned(), ..Claim::from_lms(&receipt.id, None) });
            reading.claims.len() - 1
        });
        let student = &mut reading.claims[place].student;
        student.name = receipt.name.or(student.name.take());
        (student.submitted, student.late) = (receipt.submitted, receipt.late);
        student.absence = receipt.problem.map(Absence::Review);
    }
    Ok(reading)
}
