//! Works out how a download is laid out, and whose each part of it is.
//!
//! Each LMS has a module that recognises its names and reads them. What none recognises goes to `handmade`.

mod autolab;
mod blackboard;
mod brightspace;
mod canvas;
pub mod canvas_pull;
mod found;
mod gradescope;
mod handmade;
mod moodle;
mod nbgrader;

use std::path::{Path, PathBuf};

pub use found::FoundSubmission;
use found::Recognised;
use sealmark_formats::plan::Input;
use tracing::debug;

use super::error::Error;
use super::file_names::{self, listed};
use super::file_tree::{Node, NodeKind};
use super::name_match;

/// How many folders or archives may be wrapped around a class.
const MAX_WRAPPERS: usize = 3;

/// What all the `SUBMISSIONS` arguments hold.
#[derive(Default)]
pub struct Findings {
    pub inputs: Vec<Input>,
    pub submissions: Vec<FoundSubmission>,
    pub warnings: Vec<String>,
}

/// `wanted` names the files under test. They and the roster's ids help to split `<id>_<file>`.
/// `assignment` is nbgrader's name for it.
pub fn find_submissions(
    given: &[PathBuf],
    wanted: &[String],
    roster_ids: &[String],
    assignment: Option<&str>,
) -> Result<Findings, Error> {
    let mut finder = Finder { wanted, roster_ids, assignment, findings: Findings::default() };
    // Source files that are given one by one, as by `*.py`, are read together as if they lay in one folder.
    let mut loose_paths = Vec::new();
    let mut loose_files = Vec::new();
    for input in given {
        let (path, node) = Node::given(input)?;
        if finder.findings.inputs.iter().any(|seen| seen.path == path) || loose_paths.contains(&path) {
            continue;
        }
        if name_match::is_code(&node.name, wanted) && !node.is_folder() {
            loose_paths.push(path);
            loose_files.push(node);
        } else {
            let layout = finder.read_download(input, node)?;
            debug!(?path, layout, "read a download");
            finder.findings.inputs.push(Input { path, layout: layout.to_owned() });
        }
    }
    if let Some(first) = loose_paths.first() {
        let layout = finder.read_class_folder(first, "", loose_files)?;
        debug!(files = loose_paths.len(), layout, "read the files that were given one by one");
        finder.findings.inputs.extend(loose_paths.into_iter().map(|path| Input { path, layout: layout.to_owned() }));
    }
    if finder.findings.submissions.is_empty() {
        let example = wanted.first().map_or("lab.py", String::as_str);
        let reason = format!("no submissions found: expected <id>/{example}, <id>_{example} or a download from an LMS");
        return Err(Error::input(given.first().map_or(Path::new("."), PathBuf::as_path), reason));
    }
    Ok(finder.findings)
}

struct Finder<'a> {
    wanted: &'a [String],
    roster_ids: &'a [String],
    assignment: Option<&'a str>,
    findings: Findings,
}

impl Finder<'_> {
    /// Adds the submissions in a folder or an archive, and returns the name of its layout.
    fn read_download(&mut self, path: &Path, mut node: Node) -> Result<&'static str, Error> {
        let mut children = match node.children() {
            Ok(children) => children,
            Err(error) if node.is_folder() || node.is_archive() => return Err(Error::input(path, error)),
            Err(_) => return Err(Error::input(path, "is not a folder, an archive or a Python file")),
        };
        if handmade::is_one_student(&children, self.wanted) {
            self.findings.submissions.push(handmade::named_after_student(node));
            return Ok("one student");
        }
        for _ in 0..MAX_WRAPPERS {
            let Some(inner) = wrapped_class(&node, &children, self.wanted) else { break };
            (node, children) = inner;
        }
        // An unsafe entry at the top is no one student's.
        if let Some(nameless) = children.iter().find(|child| child.name.is_empty())
            && let NodeKind::Refused(reason) = &nameless.kind
        {
            return Err(Error::input(path, format!("refused, because {reason}")));
        }
        let count_before = self.findings.submissions.len();
        let layout = self.read_class_folder(path, &node.name, children)?;
        let added = &mut self.findings.submissions[count_before..];
        if added.is_empty() {
            self.findings.warnings.push(format!("{} holds no submissions", path.display()));
        }
        for submission in added {
            submission.label = path.join(&submission.label).display().to_string();
        }
        Ok(layout)
    }

    /// Adds the submissions among the nodes of the folder `name`, and returns the name of their layout.
    fn read_class_folder(&mut self, path: &Path, name: &str, mut nodes: Vec<Node>) -> Result<&'static str, Error> {
        let lms = Lms::detect(&nodes);
        if let Some(assignment) = self.assignment.filter(|name| lms.is_none() && nbgrader::recognises(&nodes, name)) {
            let submissions = nbgrader::read(nodes, assignment).map_err(|reason| Error::input(path, reason))?;
            self.findings.submissions.extend(submissions);
            return Ok("nbgrader");
        }
        if let Some(lms) = lms {
            let recognised = lms.read(nodes, self.roster_ids).map_err(|reason| Error::input(path, reason))?;
            self.findings.submissions.extend(recognised.submissions);
            nodes = recognised.rest;
        }
        let handmade = handmade::read(name, nodes, self.wanted, self.roster_ids);
        self.findings.submissions.extend(handmade.submissions);
        if !handmade.strays.is_empty() {
            let strays = listed(&handmade.strays);
            self.findings.warnings.push(format!("{}: no student's files, so ignored: {strays}", path.display()));
        }
        Ok(lms.map_or(handmade.layout, Lms::layout))
    }
}

#[derive(Clone, Copy)]
enum Lms {
    CanvasPull,
    Gradescope,
    Moodle,
    Blackboard,
    Brightspace,
    Autolab,
    Canvas,
}

impl Lms {
    /// The surest signs are tried first.
    fn detect(nodes: &[Node]) -> Option<Self> {
        let any_name = |recognises: fn(&str) -> bool| nodes.iter().any(|node| recognises(&node.name));
        if canvas_pull::recognises(nodes) {
            Some(Self::CanvasPull)
        } else if gradescope::recognises(nodes) {
            Some(Self::Gradescope)
        } else if any_name(moodle::recognises) {
            Some(Self::Moodle)
        } else if any_name(blackboard::recognises) {
            Some(Self::Blackboard)
        } else if any_name(brightspace::recognises) {
            Some(Self::Brightspace)
        } else if autolab::recognises(nodes) {
            Some(Self::Autolab)
        } else if canvas::recognises(nodes) {
            Some(Self::Canvas)
        } else {
            None
        }
    }

    fn read(self, nodes: Vec<Node>, roster_ids: &[String]) -> Result<Recognised, String> {
        match self {
            Self::CanvasPull => canvas_pull::read(nodes),
            Self::Gradescope => gradescope::read(nodes),
            Self::Moodle => Ok(moodle::read(nodes)),
            Self::Blackboard => Ok(blackboard::read(nodes)),
            Self::Brightspace => Ok(brightspace::read(nodes)),
            Self::Canvas => Ok(canvas::read(nodes, roster_ids)),
            Self::Autolab => Ok(autolab::read(nodes)),
        }
    }

    /// Its name in a plan.
    fn layout(self) -> &'static str {
        match self {
            Self::CanvasPull | Self::Canvas => "canvas",
            Self::Gradescope => "gradescope",
            Self::Moodle => "moodle",
            Self::Blackboard => "blackboard",
            Self::Brightspace => "brightspace",
            Self::Autolab => "autolab",
        }
    }
}

/// The only folder or archive among `nodes`, with its contents, if it holds the class and is not one student's.
fn wrapped_class(outer: &Node, nodes: &[Node], wanted: &[String]) -> Option<(Node, Vec<Node>)> {
    let candidates: Vec<_> = nodes.iter().filter(|node| !handmade::is_class_document(node)).collect();
    let [only] = candidates[..] else { return None };
    if !(only.is_folder() || only.is_archive()) || Lms::detect(nodes).is_some() {
        return None;
    }
    let inner = only.children().ok()?;
    let holds_several = inner.iter().filter(|node| !handmade::is_class_document(node)).count() > 1;
    // On disk, `ada/v1/` and `ada/v2/` are likelier than a class in a folder of any name.
    let looks_like_class = only.name.to_lowercase().contains("submissions")
        || file_names::archive_stem(&outer.name) == Some(&only.name)
        || (holds_several && outer.folder_on_disk().is_none());
    let holds_wanted_file = inner.iter().any(|node| handmade::is_wanted(&node.name, wanted));
    let is_class = Lms::detect(&inner).is_some() || (looks_like_class && !holds_wanted_file);
    is_class.then(|| (only.clone(), inner))
}
