//! Reads Autolab's download: `<e-mail>_<version>_<file>`, with a file for each time that a student handed in.
//!
//! Autolab puts the address third from the end of the stored name, wherever that is. So a name may also be
//! `<e-mail>_<e-mail>_<version>_<file>`, or `<version>_<e-mail>_<file>` where the file has an underscore.

use std::collections::HashSet;

use super::found::{FoundSubmission, Recognised, group};
use super::handmade;
use crate::intake::file_tree::Node;

struct Version {
    number: u32,
    file: String,
}

/// Every hand-in of an assessment has the same name. That tells versions from a teacher's `<e-mail>_2_sort.py`.
pub fn recognises(nodes: &[Node]) -> bool {
    let work: Vec<_> = nodes.iter().filter(|node| !handmade::is_class_document(node)).collect();
    let files: Vec<_> = work.iter().filter_map(|node| parse(&node.name)).map(|(_, version)| version.file).collect();
    files.iter().collect::<HashSet<_>>().len() == 1 && files.len() * 2 >= work.len()
}

pub fn read(nodes: Vec<Node>) -> Recognised {
    let (groups, rest) = group(nodes, parse);
    Recognised { submissions: groups.into_iter().map(|(email, versions)| submission(email, versions)).collect(), rest }
}

fn submission(email: String, versions: Vec<(Version, Node)>) -> FoundSubmission {
    let mut submission = FoundSubmission::default();
    submission.student.id = email;
    submission.note_attempts(versions.len());
    if let Some((version, node)) = versions.into_iter().max_by_key(|(version, _)| version.number) {
        submission.add(node, &version.file);
    }
    submission
}

/// The address, and the rest. An address may have underscores, but only before its `@`.
fn parse(entry: &str) -> Option<(String, Version)> {
    let at = entry.find('@')?;
    let (start, rest) = entry.split_at(at + entry[at..].find('_')?);
    let rest = &rest[1..];
    let numbered = |text: &str| {
        let (number, after) = text.split_once('_')?;
        Some((number.parse::<u32>().ok()?, after.to_owned()))
    };
    let after_address = rest.strip_prefix(start).and_then(|rest| rest.strip_prefix('_')).unwrap_or(rest);
    if let Some((number, file)) = numbered(after_address) {
        return Some((start.to_owned(), Version { number, file }));
    }
    let (number, email) = numbered(start).filter(|(number, _)| *number < 1000 && rest.contains('_'))?;
    Some((email, Version { number, file: rest.to_owned() }))
}
