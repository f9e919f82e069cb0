//! Reads Moodle's download: `<name>_<participant>_assignsubmission_<plugin>`, as a folder or followed by `_<file>`.
//!
//! Since Moodle 4.1 a group has one folder, with its own name and number in those places.

use super::found::{FoundSubmission, Recognised, group, is_number};
use crate::intake::file_tree::Node;

const ANCHOR: &str = "_assignsubmission_";

pub fn recognises(name: &str) -> bool {
    name.contains(ANCHOR)
}

pub fn read(nodes: Vec<Node>) -> Recognised {
    let (groups, rest) = group(nodes, parse);
    Recognised { submissions: groups.into_iter().map(|(owner, files)| submission(&owner, files)).collect(), rest }
}

/// `<name>_<participant>`, and the file's own name, which is empty for a folder.
fn parse(entry: &str) -> Option<(String, String)> {
    let (owner, after) = entry.split_once(ANCHOR).filter(|(owner, _)| !owner.is_empty())?;
    let (_plugin, file) = after.split_once('_').unwrap_or_default();
    Some((owner.to_owned(), file.to_owned()))
}

fn submission(owner: &str, files: Vec<(String, Node)>) -> FoundSubmission {
    let fields: Vec<_> = owner.split('_').collect();
    let name = Some(fields[0]).filter(|name| !matches!(*name, "Participant" | ""));
    // Some sites add fields. The default group has no number.
    let number = fields[1..].iter().copied().rfind(|field| is_number(field));
    let other_fields = fields[1..].iter().copied().filter(|field| Some(*field) != number);
    let mut submission = FoundSubmission::from_lms(number.unwrap_or(owner), name);
    submission.id_may_be_a_groups = true;
    submission.student.lms_id = number.map(str::to_owned);
    submission.student.aliases = other_fields.map(str::to_owned).collect();
    for (file, node) in files {
        submission.add(node, &file);
    }
    submission
}
