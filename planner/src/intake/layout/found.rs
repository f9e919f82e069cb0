//! What the reader of every layout gives back, and the helpers that they share.

use std::collections::BTreeMap;

use sealmark_formats::plan::Student;

use crate::intake::file_tree::{Node, NodeKind};
use crate::intake::{file_names, limits};

/// One submission, and whose it says it is.
#[derive(Clone, Default)]
pub struct FoundSubmission {
    pub student: Student,
    /// What it is called in the download.
    pub label: String,
    /// Under the names that the student gave them. A folder without a name is the submission itself.
    pub parts: Vec<Node>,
    /// Moodle names a group's folder like a student's, and numbers the two apart.
    pub id_may_be_a_groups: bool,
}

impl FoundSubmission {
    /// For a student whom the LMS knows by this id.
    pub fn from_lms(id: &str, name: Option<&str>) -> Self {
        let student = Student {
            id: id.to_owned(),
            lms_id: Some(id.to_owned()),
            name: name.map(str::to_owned),
            ..Student::default()
        };
        Self { student, ..Self::default() }
    }

    /// Adds a file or folder under the name that the student gave it.
    pub fn add(&mut self, node: Node, name: &str) {
        if self.label.is_empty() {
            self.label.clone_from(&node.name);
        }
        // A name cut from a longer one may be anything.
        let name = if matches!(name, "" | "." | "..") && !node.is_folder() { "unnamed" } else { name };
        if !file_names::is_junk(name, node.is_folder()) {
            self.parts.push(node.named(name));
        } else if let NodeKind::ArchiveFolder(nodes) = &node.kind {
            self.parts.extend(nodes.iter().filter(|node| matches!(node.kind, NodeKind::Refused(_))).cloned());
        }
    }

    pub fn note_attempts(&mut self, attempts: usize) {
        if attempts > 1 {
            self.student.notes.push(format!("took the latest of {attempts} attempts"));
        }
    }
}

/// What one LMS's reader made of a folder.
pub struct Recognised {
    pub submissions: Vec<FoundSubmission>,
    /// What it did not recognise, such as a folder that the teacher added.
    pub rest: Vec<Node>,
}

type Groups<K, T> = BTreeMap<K, Vec<(T, Node)>>;

/// Gathers the nodes whose names parse, by the key that `parse` gives, each with what else it gives. The rest follow.
pub fn group<K: Ord, T>(nodes: Vec<Node>, parse: impl Fn(&str) -> Option<(K, T)>) -> (Groups<K, T>, Vec<Node>) {
    let mut groups = Groups::new();
    let mut rest = Vec::new();
    for node in nodes {
        match parse(&node.name) {
            Some((key, detail)) => groups.entry(key).or_default().push((detail, node)),
            None => rest.push(node),
        }
    }
    (groups, rest)
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Takes the file of this name, which describes the download, out of `nodes` and reads it.
pub fn take_metadata(nodes: &mut Vec<Node>, name: &str) -> Result<Vec<u8>, String> {
    let Some(index) = nodes.iter().position(|node| node.name == name) else { return Ok(Vec::new()) };
    nodes.remove(index).read(limits::METADATA).map_err(|error| format!("{name} {error}"))
}
