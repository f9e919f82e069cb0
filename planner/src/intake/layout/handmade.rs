//! Reads the layouts that teachers make by hand: `<id>/<file>`, `<id>_<file>`, `<id>.zip`, and git clones.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::found::FoundSubmission;
use crate::intake::file_names::{self, archive_stem, strip_ending};
use crate::intake::file_tree::{Node, NodeKind};
use crate::intake::name_match::{self, NameMatch, compare};

/// How many folders are looked at to tell whether they are git clones.
const FOLDERS_SAMPLED: usize = 20;
/// How deep a folder is searched for a wanted file, to tell whether it is a student's.
const SEARCH_DEPTH: usize = 3;

pub struct Handmade {
    pub layout: &'static str,
    pub submissions: Vec<FoundSubmission>,
    /// The names of files that are nobody's.
    pub strays: Vec<String>,
}

/// `parent` is the name of the folder that holds the nodes.
pub fn read(parent: &str, nodes: Vec<Node>, wanted: &[String], roster_ids: &[String]) -> Handmade {
    let is_linked_folder = |node: &Node| matches!(&node.kind, NodeKind::Link(path) if path.is_dir());
    let nodes = nodes.into_iter().filter(|node| !node.name.starts_with('.') && node.name != "assignment.toml");
    let (mut folders, files): (Vec<_>, Vec<_>) = nodes.partition(|node| node.is_folder() || is_linked_folder(node));
    folders.retain(|folder| !is_teachers(folder, wanted));
    let are_clones = are_git_clones(&folders);
    let (mut submissions, strays) = read_files(files, wanted, roster_ids, !folders.is_empty());
    let layout = if are_clones {
        "git clones"
    } else if submissions.is_empty() {
        "folders"
    } else if folders.is_empty() {
        "files"
    } else {
        "folders and files"
    };
    for folder in folders {
        let mut submission = named_after_student(folder);
        if are_clones && let Some(login) = classroom_login(parent, &submission.student.id) {
            submission.student.id = login.to_owned();
            submission.student.aliases.push(submission.label.clone());
        }
        submissions.push(submission);
    }
    Handmade { layout, submissions, strays }
}

fn are_git_clones(folders: &[Node]) -> bool {
    let sample = &folders[..folders.len().min(FOLDERS_SAMPLED)];
    let clones = sample.iter().filter(|folder| folder.holds(".git")).count();
    clones > 0 && clones * 2 >= sample.len()
}

/// GitHub Classroom clones `<slug>-<login>` into `<slug>-submissions` or `<slug>_submissions_<date>`.
fn classroom_login<'a>(parent: &str, clone: &'a str) -> Option<&'a str> {
    let slug = match parent.split_once("_submissions_") {
        Some((slug, _)) => slug,
        None => parent.strip_suffix("-submissions")?,
    };
    clone.strip_prefix(slug)?.strip_prefix('-').filter(|login| !login.is_empty())
}

/// The submission that is one folder, archive or source file, whose name is the student's id.
pub fn named_after_student(node: Node) -> FoundSubmission {
    let name = node.name.clone();
    let mut submission = FoundSubmission::default();
    if node.is_folder() {
        submission.student.id = name;
        submission.add(node, "");
    } else {
        submission.student.id = work_stem(&name).filter(|stem| !stem.is_empty()).unwrap_or(&name).to_owned();
        submission.add(node, &name);
    }
    submission
}

/// The name of an archive or a source file, without its ending.
fn work_stem(name: &str) -> Option<&str> {
    archive_stem(name).or_else(|| Some(name.rsplit_once('.')?.0))
}

pub fn is_wanted(name: &str, wanted: &[String]) -> bool {
    wanted.iter().any(|wanted| compare(name, wanted).is_some_and(|rank| rank <= NameMatch::Copy))
}

/// The graded file lies directly here, and nothing else looks like a student's work.
pub fn is_one_student(nodes: &[Node], wanted: &[String]) -> bool {
    let is_another_students = |node: &Node| {
        if node.is_folder() {
            return holds_wanted(node, wanted, SEARCH_DEPTH);
        }
        let has_id_in_front = !node.name.starts_with("test_") && split_before_wanted(&node.name, wanted).is_some();
        node.is_archive() || has_id_in_front
    };
    let has_graded_file = nodes.iter().any(|node| !node.is_folder() && is_wanted(&node.name, wanted));
    has_graded_file && !nodes.iter().any(is_another_students)
}

fn holds_wanted(folder: &Node, wanted: &[String], depth: usize) -> bool {
    let is_or_holds = |node: &Node| {
        if node.is_folder() {
            depth > 1 && holds_wanted(node, wanted, depth - 1)
        } else {
            is_wanted(&node.name, wanted)
        }
    };
    folder.children().is_ok_and(|nodes| nodes.iter().any(is_or_holds))
}

/// A roster, a read-me or the like.
pub fn is_class_document(node: &Node) -> bool {
    let endings = [".csv", ".tsv", ".xlsx", ".xls", ".md", ".json", ".jsonl", ".toml", ".yml", ".log"];
    !node.is_folder() && endings.iter().any(|ending| strip_ending(&node.name, ending).is_some())
}

/// A results folder, which may still be empty, or a tests folder.
fn is_teachers(folder: &Node, wanted: &[String]) -> bool {
    let holds =
        |test: &dyn Fn(&str) -> bool| folder.children().is_ok_and(|nodes| nodes.iter().any(|node| test(&node.name)));
    match folder.name.as_str() {
        "tests" => holds(&|name| name.ends_with(".toml") || name.starts_with("test")),
        name if name == "results" || folder.holds("record.jsonl") || folder.holds(".record.draft") => {
            !holds(&|name| is_wanted(name, wanted) || name_match::is_code(name, wanted))
        }
        _ => false,
    }
}

/// The submissions among a class folder's files, and the names of the files that are nobody's.
fn read_files(
    files: Vec<Node>,
    wanted: &[String],
    roster_ids: &[String],
    has_student_folders: bool,
) -> (Vec<FoundSubmission>, Vec<String>) {
    let names: Vec<_> = files.iter().map(|file| file.name.clone()).collect();
    let splitter = IdSplitter::new(&names, wanted, roster_ids, has_student_folders);
    let mut submissions = Vec::new();
    let mut by_id = BTreeMap::<&str, FoundSubmission>::new();
    let mut strays = Vec::new();
    for (name, file) in names.iter().zip(files) {
        if wanted.contains(name) {
            strays.push(name.clone());
        } else if let Some(underscore) = splitter.split(&file) {
            by_id.entry(&name[..underscore]).or_default().add(file, &name[underscore + 1..]);
        } else if is_work(&file, wanted) && !is_wanted(name, wanted) {
            submissions.push(named_after_student(file));
        } else {
            strays.push(name.clone());
        }
    }
    for (id, mut submission) in by_id {
        submission.student.id = id.to_owned();
        submissions.push(submission);
    }
    (submissions, strays)
}

fn is_work(file: &Node, wanted: &[String]) -> bool {
    name_match::is_code(&file.name, wanted) || file.is_archive()
}

/// Finds the underscore that splits `<id>_<file>`, where both may hold underscores, from all the names in the folder.
struct IdSplitter<'a> {
    wanted: &'a [String],
    file_count: usize,
    /// For each name that ends in a wanted one, the underscore before that.
    sure_splits: HashMap<&'a str, usize>,
    /// The ids that those splits give, and the roster's.
    known_ids: HashSet<&'a str>,
    /// How many names end in each `_<rest>`.
    ending_counts: HashMap<&'a str, usize>,
    /// The class is laid out this way, so that even a file of data probably has an id in front.
    is_class_layout: bool,
}

impl<'a> IdSplitter<'a> {
    fn new(names: &'a [String], wanted: &'a [String], roster_ids: &'a [String], has_student_folders: bool) -> Self {
        let mut sure_splits = HashMap::new();
        let mut known_ids = HashSet::new();
        let mut ending_counts = HashMap::new();
        for name in names {
            if let Some(underscore) = split_before_wanted(name, wanted) {
                sure_splits.insert(name.as_str(), underscore);
                known_ids.insert(&name[..underscore]);
            }
            for underscore in underscores(name) {
                *ending_counts.entry(&name[underscore..]).or_insert(0) += 1;
            }
        }
        // `ada_test_lab.py` is Ada's test of her `lab.py`.
        for name in names {
            let Some(&underscore) = sure_splits.get(name.as_str()) else { continue };
            let id = &name[..underscore];
            if id.strip_suffix("_test").is_some_and(|owner| known_ids.contains(owner)) {
                sure_splits.remove(name.as_str());
                known_ids.remove(id);
            }
        }
        let is_class_layout = !has_student_folders || !known_ids.is_empty();
        known_ids.extend(roster_ids.iter().map(String::as_str));
        Self { wanted, file_count: names.len(), sure_splits, known_ids, ending_counts, is_class_layout }
    }

    /// Tries each way in turn, the surest first.
    fn split(&self, file: &Node) -> Option<usize> {
        let name = file.name.as_str();
        self.sure_splits
            .get(name)
            .copied()
            .or_else(|| underscores(name).rfind(|underscore| self.known_ids.contains(&name[..*underscore])))
            .or_else(|| self.before_wanted_stem(file))
            .or_else(|| self.before_commonest_ending(file))
    }

    /// `ann_lee_lab_final.py`, where `lab.py` is wanted.
    fn before_wanted_stem(&self, file: &Node) -> Option<usize> {
        if !is_work(file, self.wanted) {
            return None;
        }
        let stems: Vec<_> = self.wanted.iter().map(|name| format!("{}_", work_stem(name).unwrap_or(name))).collect();
        underscores(&file.name)
            .find(|underscore| stems.iter().any(|stem| file.name[underscore + 1..].starts_with(stem)))
    }

    /// Before the ending that most files share, and of those the longest.
    fn before_commonest_ending(&self, file: &Node) -> Option<usize> {
        let sharing = |underscore: &usize| self.ending_counts[&file.name[*underscore..]];
        let underscore = underscores(&file.name).rev().max_by_key(sharing)?;
        // `ann_lee.zip` and `ann_wu.zip` are two students.
        let count = sharing(&underscore);
        if file.is_archive() && (count == 1 || count * 2 <= self.file_count) {
            return None;
        }
        let is_students = is_work(file, self.wanted) || (self.is_class_layout && !is_class_document(file));
        is_students.then_some(underscore)
    }
}

/// The position of each underscore that has something on both sides.
fn underscores(name: &str) -> impl DoubleEndedIterator<Item = usize> {
    name.match_indices('_').map(|(at, _)| at).filter(|at| *at > 0 && at + 1 < name.len())
}

/// The underscore after which a wanted name follows, or an archive of that name.
fn split_before_wanted(name: &str, wanted: &[String]) -> Option<usize> {
    let exact = underscores(name).find(|at| wanted.iter().any(|wanted| file_names::split(wanted).1 == &name[at + 1..]));
    exact.or_else(|| {
        underscores(name).find(|at| {
            let file = &name[at + 1..];
            let Some(stem) = archive_stem(file) else { return is_wanted(file, wanted) };
            let mut endings = wanted.iter().filter_map(|wanted| Some(wanted.rsplit_once('.')?.1));
            endings.any(|ending| is_wanted(&format!("{stem}.{ending}"), wanted))
        })
    })
}
