//! Adds up a student's uploads. In Brightspace a later one is often an addition, such as the report that was forgotten.

use jiff::civil::DateTime;

use crate::intake::file_names::listed;
use crate::intake::file_tree::Node;
use crate::intake::layout::FoundSubmission;
use crate::intake::limits;
use crate::intake::name_match::{self, compare};
use crate::{python, text};

/// How deep a folder or an archive is searched for code.
const SEARCH_DEPTH: usize = 4;

pub struct Upload {
    pub time: Option<DateTime>,
    /// Each after the name that the student gave it, which is empty for the upload's own folder.
    pub nodes: Vec<(String, Node)>,
}

/// Takes all of the latest upload, and of earlier ones what no later file replaces. `uploads` has the latest first.
///
/// The submission's time is that of the latest upload with code, since that is what the tests grade.
pub fn add_up(submission: &mut FoundSubmission, uploads: Vec<Upload>) {
    let has_several = uploads.len() > 1;
    let mut time = uploads.first().and_then(|upload| upload.time);
    let mut taken: Vec<Node> = Vec::new();
    let mut from_earlier = Vec::new();
    for (position, upload) in uploads.into_iter().enumerate() {
        let mut nodes = Vec::new();
        for (name, node) in upload.nodes {
            if submission.label.is_empty() {
                submission.label.clone_from(&node.name);
            }
            let contents = if has_several && name.is_empty() { node.children().ok() } else { None };
            nodes.extend(contents.unwrap_or_else(|| vec![node.named(&name)]));
        }
        if position > 0 {
            nodes.retain(|earlier| !taken.iter().any(|later| replaces(later, earlier)));
            from_earlier.extend(nodes.iter().map(|node| node.name.clone()));
            if !taken.iter().any(has_code) && nodes.iter().any(has_code) {
                time = upload.time;
            }
        }
        taken.extend(nodes);
    }
    for node in taken {
        let name = node.name.clone();
        submission.add(node, &name);
    }
    submission.student.submitted = time.map(|time| time.to_string());
    if !from_earlier.is_empty() {
        submission.student.notes.push(format!("kept {} from an earlier upload", listed(from_earlier)));
    }
}

fn replaces(later: &Node, earlier: &Node) -> bool {
    let original = |node: &Node| name_match::original_name(&node.name).unwrap_or_else(|| node.name.clone());
    if original(later).eq_ignore_ascii_case(&original(earlier)) {
        return true;
    }
    if !has_code(later) || !has_code(earlier) {
        return false;
    }
    // A whole project takes the place of any code, and any code that of a whole project.
    if is_container(later) || is_container(earlier) {
        return true;
    }
    let is_renamed = compare(&later.name, &earlier.name).or(compare(&earlier.name, &later.name)).is_some();
    let earlier_names = definitions(earlier);
    is_renamed || definitions(later).iter().any(|name| earlier_names.contains(name))
}

fn is_container(node: &Node) -> bool {
    node.is_folder() || node.is_archive()
}

fn has_code(node: &Node) -> bool {
    has_code_within(node, SEARCH_DEPTH)
}

/// What cannot be searched may be code. It is then the student's latest, and its fault is reported.
fn has_code_within(node: &Node, depth: usize) -> bool {
    if !is_container(node) {
        return name_match::is_code(&node.name, &[]);
    }
    // An archive inside another is not opened here, where the limits on unpacking do not apply.
    let may_be_code = |inner: &Node| inner.is_archive() || has_code_within(inner, depth - 1);
    depth == 0 || node.children().map_or(true, |nodes| nodes.iter().any(may_be_code))
}

/// The file's functions and classes, but for `main`, which any program may have.
fn definitions(file: &Node) -> Vec<String> {
    let code = text::decode_python(&file.read(limits::SOURCE).unwrap_or_default()).text;
    python::top_level_definitions(&code).into_iter().filter(|name| *name != "main").map(str::to_owned).collect()
}
