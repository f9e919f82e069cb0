//! Works out how a download is laid out, and whose each part of it is.

mod blackboard;
mod brightspace;
mod canvas;
mod gradescope;
mod moodle;
mod plain;
pub mod pulled;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::names::{self, listed};
use super::tree::{Kind, Node};
use super::{Error, likeness};
use sealmark_formats::plan::{Input, Student};

/// One submission, and whose it says it is.
#[derive(Clone, Default)]
pub struct Claim {
    pub student: Student,
    /// What it is called in the download.
    pub label: String,
    /// Under the names that the student gave them. A folder without a name is the submission itself.
    pub parts: Vec<Node>,
}

#[derive(Default)]
pub struct Survey {
    pub inputs: Vec<Input>,
    pub claims: Vec<Claim>,
    pub warnings: Vec<String>,
}

/// What one LMS's reader made of a folder.
struct Reading {
    claims: Vec<Claim>,
    /// What it did not recognise, such as a folder that the teacher added.
    rest: Vec<Node>,
}

/// `enrolled` are the roster's ids, which help to split `<id>_<file>`.
pub fn survey(given: &[PathBuf], wanted: &[String], enrolled: &[String]) -> Result<Survey, Error> {
    let mut survey = Survey::default();
    let (mut loose_paths, mut loose) = (Vec::new(), Vec::new());
    for input in given {
        let (path, node) = Node::given(input)?;
        if survey.inputs.iter().any(|seen| seen.path == path) || loose_paths.contains(&path) {
            continue;
        }
        if likeness::is_python(&node.name) && !node.is_folder() {
            loose_paths.push(path);
            loose.push(node);
            continue;
        }
        let layout = survey.download(input, node, wanted, enrolled)?;
        survey.inputs.push(Input { path, layout: layout.to_owned() });
    }
    if let Some(first) = loose_paths.first() {
        let layout = survey.sort_out(first, "", loose, wanted, enrolled)?;
        survey.inputs.extend(loose_paths.into_iter().map(|path| Input { path, layout: layout.to_owned() }));
    }
    if survey.claims.is_empty() {
        let example = wanted.first().map_or("lab.py", String::as_str);
        let reason = format!("no submissions found: expected <id>/{example}, <id>_{example} or a download from an LMS");
        return Err(Error::input(given.first().map_or(Path::new("."), PathBuf::as_path), reason));
    }
    Ok(survey)
}

impl Survey {
    fn download(
        &mut self,
        path: &Path,
        mut node: Node,
        wanted: &[String],
        enrolled: &[String],
    ) -> Result<&'static str, Error> {
        let mut nodes = node.children().map_err(|flaw| match node.is_folder() || node.is_archive() {
            true => Error::input(path, flaw),
            false => Error::input(path, "is not a folder, an archive or a Python file"),
        })?;
        if plain::is_one_student(&nodes, wanted) {
            self.claims.push(plain::whole(node));
            return Ok("one student");
        }
        for _ in 0..3 {
            let Some(inner) = unwrapped(&node, &nodes, wanted) else { break };
            (node, nodes) = inner;
        }
        if let Some(Kind::Spoilt(reason)) = nodes.iter().find(|node| node.name.is_empty()).map(|node| &node.kind) {
            return Err(Error::input(path, format!("refused, because {reason}")));
        }
        let before = self.claims.len();
        let layout = self.sort_out(path, &node.name, nodes, wanted, enrolled)?;
        for claim in &mut self.claims[before..] {
            claim.label = path.join(&claim.label).display().to_string();
        }
        if self.claims.len() == before {
            self.warnings.push(format!("{} holds no submissions", path.display()));
        }
        Ok(layout)
    }

    fn sort_out(
        &mut self,
        path: &Path,
        name: &str,
        nodes: Vec<Node>,
        wanted: &[String],
        enrolled: &[String],
    ) -> Result<&'static str, Error> {
        let (lms, rest) = match detect(&nodes) {
            Some((lms, read)) => {
                let reading = read(nodes).map_err(|reason| Error::input(path, reason))?;
                self.claims.extend(reading.claims);
                (Some(lms), reading.rest)
            }
            None => (None, nodes),
        };
        let sorted = plain::sort_out(name, rest, wanted, enrolled);
        self.claims.extend(sorted.claims);
        if !sorted.strays.is_empty() {
            self.warnings.push(format!(
                "{}: no student's files, so ignored: {}",
                path.display(),
                listed(&sorted.strays)
            ));
        }
        Ok(lms.unwrap_or(sorted.layout))
    }
}

type Reader = fn(Vec<Node>) -> Result<Reading, String>;

fn detect(nodes: &[Node]) -> Option<(&'static str, Reader)> {
    let any = |fits: fn(&str) -> bool| nodes.iter().any(|node| fits(&node.name));
    Some(match () {
        () if pulled::fits(nodes) => ("canvas", pulled::read),
        () if gradescope::fits(nodes) => ("gradescope", gradescope::read),
        () if any(moodle::fits) => ("moodle", |nodes| Ok(moodle::read(nodes))),
        () if any(blackboard::fits) => ("blackboard", |nodes| Ok(blackboard::read(nodes))),
        () if any(brightspace::fits) => ("brightspace", |nodes| Ok(brightspace::read(nodes))),
        () if canvas::fits(nodes) => ("canvas", |nodes| Ok(canvas::read(nodes))),
        () => return None,
    })
}

/// The only folder or archive among `nodes`, with its contents, if it holds the class and is not one student's.
fn unwrapped(outer: &Node, nodes: &[Node], wanted: &[String]) -> Option<(Node, Vec<Node>)> {
    let mut containers = nodes.iter().filter(|node| !plain::is_paperwork(node));
    let only =
        containers.next().filter(|node| containers.next().is_none() && (node.is_folder() || node.is_archive()))?;
    if detect(nodes).is_some() {
        return None;
    }
    let inner = only.children().ok()?;
    // On disk, `ada/v1/` and `ada/v2/` are likelier than a class in a folder of any name.
    let several = inner.iter().filter(|node| !plain::is_paperwork(node)).count() > 1;
    let is_class = only.name.to_lowercase().contains("submissions")
        || names::archive_stem(&outer.name) == Some(&only.name)
        || several && outer.folder_on_disk().is_none();
    let has_own_file = inner.iter().any(|node| plain::is_wanted(&node.name, wanted));
    (detect(&inner).is_some() || is_class && !has_own_file).then(|| (only.clone(), inner))
}

type Groups<K, T> = BTreeMap<K, Vec<(T, Node)>>;

/// Gathers the nodes whose names parse, by the key that `parse` gives, each with what else it gives.
fn group<K: Ord, T>(nodes: Vec<Node>, parse: impl Fn(&str) -> Option<(K, T)>) -> (Groups<K, T>, Vec<Node>) {
    let (mut groups, mut rest) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for node in nodes {
        match parse(&node.name) {
            Some((key, detail)) => groups.entry(key).or_default().push((detail, node)),
            None => rest.push(node),
        }
    }
    (groups, rest)
}

impl Claim {
    /// For a student whom the LMS knows by this id.
    fn from_lms(id: &str, name: Option<&str>) -> Self {
        let student = Student {
            id: id.to_owned(),
            lms_id: Some(id.to_owned()),
            name: name.map(str::to_owned),
            ..Student::default()
        };
        Self { student, ..Self::default() }
    }

    /// Adds a file or folder under the name that the student gave it.
    fn add(&mut self, node: Node, name: &str) {
        if self.label.is_empty() {
            self.label.clone_from(&node.name);
        }
        // A name cut from a longer one may be anything.
        let name = if matches!(name, "" | "." | "..") && !node.is_folder() { "unnamed" } else { name };
        if !names::is_litter(name, node.is_folder()) {
            self.parts.push(node.named(name));
        } else if let Kind::Packed(nodes) = &node.kind {
            self.parts.extend(nodes.iter().filter(|node| matches!(node.kind, Kind::Spoilt(_))).cloned());
        }
    }

    fn note_attempts(&mut self, attempts: usize) {
        if attempts > 1 {
            self.student.notes.push(format!("took the latest of {attempts} attempts"));
        }
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
