//! Reads Canvas's download: `<name>[_LATE]_<user id>_<attachment id>_<file>`.
//!
//! With anonymous grading, the names are `[LATE_]anon_<id>_<attachment id>_<file>`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::found::{FoundSubmission, Recognised, group, is_number};
use super::handmade;
use crate::intake::file_tree::Node;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Owner {
    /// Empty with anonymous grading.
    name: String,
    id: String,
}

struct Upload {
    late: bool,
    /// 0 for a text entry or a link.
    attachment: u64,
    file: String,
}

/// Handmade names can have this form too. But `ada_2026_1_lab.py` shares its first number with other names, and
/// `cs_101_17_lab.py` would make a whole class the attempts of one student.
pub fn recognises(nodes: &[Node]) -> bool {
    let mut names_by_id = HashMap::new();
    let mut files = HashSet::new();
    let mut parsed = 0;
    let mut with_anothers_id = 0;
    let mut repeated = 0;
    for (Owner { name, id }, upload) in nodes.iter().filter_map(|node| parse(&node.name)) {
        parsed += 1;
        if *names_by_id.entry(id.clone()).or_insert_with(|| name.clone()) != name {
            with_anothers_id += 1;
        }
        if !files.insert((id, upload.file)) {
            repeated += 1;
        }
    }
    let others = nodes.iter().filter(|node| !handmade::is_class_document(node) && parse(&node.name).is_none()).count();
    parsed > 0 && parsed >= others && with_anothers_id * 2 < parsed && repeated * 2 <= parsed
}

pub fn read(nodes: Vec<Node>) -> Recognised {
    let (groups, rest) = group(nodes, parse);
    Recognised { submissions: groups.into_iter().map(|(owner, uploads)| submission(&owner, uploads)).collect(), rest }
}

fn submission(owner: &Owner, mut uploads: Vec<(Upload, Node)>) -> FoundSubmission {
    let name = Some(owner.name.as_str()).filter(|name| !name.is_empty());
    let mut submission = FoundSubmission::from_lms(&owner.id, name);
    // One download has one attempt. Two that were unpacked into one folder show in the mark or in a repeated name.
    let count = uploads.len();
    submission.student.late = uploads.iter().any(|(upload, _)| upload.late);
    uploads.retain(|(upload, _)| upload.late == submission.student.late);
    uploads.sort_by_key(|(upload, _)| upload.attachment);
    let latest: BTreeMap<_, _> = uploads.into_iter().map(|(upload, node)| (upload.file, node)).collect();
    if latest.len() < count {
        submission.student.notes.push("the download has files of an earlier attempt too: took the latest".to_owned());
    }
    for (file, node) in latest {
        submission.add(node, &file);
    }
    submission
}

/// Reads from the left, since the file's own name may hold numbers.
fn parse(entry: &str) -> Option<(Owner, Upload)> {
    let fields: Vec<_> = entry.split('_').collect();
    let is_late_mark = |field: &str| field.eq_ignore_ascii_case("late");
    let is_id = |field: &str| is_number(field) && !field.starts_with('0');
    let id_position = match fields[..] {
        ["anon", ..] => 1,
        [mark, "anon", ..] if is_late_mark(mark) => 2,
        _ => 1 + fields.iter().skip(1).position(|field| is_id(field))?,
    };
    let id = fields.get(id_position).filter(|id| !id.is_empty())?;
    let (attachment, file) = match &fields[id_position + 1..] {
        [page @ ("text.html" | "link.html")] => (0, (*page).to_owned()),
        [number, file @ ..] if is_id(number) && !file.is_empty() => (number.parse().ok()?, file.join("_")),
        _ => return None,
    };
    let mut name_fields = fields[..id_position].to_vec();
    // A single field is a name, even if it is `late`.
    let late = name_fields.len() > 1 && name_fields.iter().any(|field| is_late_mark(field));
    name_fields.retain(|field| *field != "anon" && !(late && is_late_mark(field)));
    Some((Owner { name: name_fields.join("_"), id: (*id).to_owned() }, Upload { late, attachment, file }))
}
