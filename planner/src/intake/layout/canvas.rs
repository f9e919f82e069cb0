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
    let parse = |name| parse(name, &HashSet::new());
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

/// `known_ids` settle the names that can be read in two ways.
pub fn read(nodes: Vec<Node>, known_ids: &[String]) -> Recognised {
    let known_ids = known_ids.iter().map(String::as_str).collect();
    let (groups, rest) = group(nodes, |name| parse(name, &known_ids));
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
    submission.student.attachments = uploads.iter().map(|(upload, _)| upload.attachment).filter(|id| *id > 0).collect();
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
///
/// Canvas takes the underscores from a number inside a name, but not from one at its end. So in
/// `team_7_4113_9013_lab.py` the user is 7, with the file `9013_lab.py`, or else 4113 of the group `Team_7`.
fn parse(entry: &str, known_ids: &HashSet<&str>) -> Option<(Owner, Upload)> {
    let fields: Vec<_> = entry.split('_').collect();
    let first_number = match fields[..] {
        ["anon", ..] => return parse_at(&fields, 1),
        [mark, "anon", ..] if is_late_mark(mark) => return parse_at(&fields, 2),
        _ => 1 + fields.iter().skip(1).position(|field| is_id(field))?,
    };
    let has_mark_between = fields.get(first_number + 1).is_some_and(|field| is_late_mark(field));
    let second_number = first_number + 1 + usize::from(has_mark_between);
    let with_number_in_name = parse_at(&fields, second_number).filter(|(owner, _)| is_id(&owner.id));
    let (plain, numbered) = match (parse_at(&fields, first_number), with_number_in_name) {
        (Some(plain), Some(numbered)) => (plain, numbered),
        (plain, numbered) => return plain.or(numbered),
    };
    let is_known = |(owner, _): &(Owner, Upload)| known_ids.contains(owner.id.as_str());
    let name_has_number = if is_known(&plain) == is_known(&numbered) {
        // Groups are counted from 1. Canvas's ids are longer, but for a new site's first few.
        let is_short_file_id = (1..100).contains(&numbered.1.attachment);
        plain.0.id.len() <= 2 && numbered.0.id.len() > 2 && !is_short_file_id
    } else {
        is_known(&numbered)
    };
    Some(if name_has_number { numbered } else { plain })
}

fn is_late_mark(field: &str) -> bool {
    field.eq_ignore_ascii_case("late")
}

fn is_id(field: &str) -> bool {
    is_number(field) && !field.starts_with('0')
}

/// Reads a name's fields, with the user's id at this position.
fn parse_at(fields: &[&str], id_position: usize) -> Option<(Owner, Upload)> {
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
