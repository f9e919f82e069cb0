//! Reads a folder that `sealmark submissions-pull` filled: Canvas's file names, and receipts that tell the rest.

use std::collections::HashMap;

use sealmark_formats::plan::{Absence, Group};
use serde::{Deserialize, Serialize};

use super::canvas;
use super::found::{FoundSubmission, Recognised, take_metadata};
use crate::intake::file_tree::Node;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// The student's own deadline, if it is not the assignment's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<String>,
    /// The name of the group whose work this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

pub(super) fn recognises(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| node.name == RECEIPTS)
}

pub(super) fn read(mut nodes: Vec<Node>) -> Result<Recognised, String> {
    let bytes = take_metadata(&mut nodes, RECEIPTS)?;
    let receipts: Vec<Receipt> = serde_json::from_slice(&bytes)
        .map_err(|error| format!("{RECEIPTS} is not valid ({error}): pull the submissions into a new folder"))?;
    let ids: Vec<String> = receipts.iter().map(|receipt| receipt.id.clone()).collect();
    let Recognised { mut submissions, rest } = canvas::read(nodes, &ids);
    let index_by_id: HashMap<String, usize> =
        submissions.iter().map(|found| found.student.id.clone()).zip(0..).collect();
    for receipt in receipts {
        let index = match index_by_id.get(&receipt.id) {
            Some(index) => *index,
            None => {
                let without_files = FoundSubmission::from_lms(&receipt.id, None);
                submissions.push(FoundSubmission { label: RECEIPTS.to_owned(), ..without_files });
                submissions.len() - 1
            }
        };
        let student = &mut submissions[index].student;
        student.name = receipt.name.or(student.name.take());
        student.submitted = receipt.submitted;
        student.late = receipt.late;
        student.attempt = receipt.attempt;
        student.due = receipt.due;
        student.group = receipt.group.map(|name| Group { name, ..Group::default() });
        student.absence = receipt.problem.map(Absence::Review);
    }
    Ok(Recognised { submissions, rest })
}
