//! Tells the teacher who owns each file of the course, and why.

use std::collections::{BTreeMap, BTreeSet};

use super::owner::{Decision, Owner};
use crate::paths::folders_around;

/// How many paths one line names.
const PATHS_SHOWN: usize = 6;

#[derive(Default)]
pub struct Report {
    decisions: BTreeMap<String, Decision>,
    /// The files that nothing has claimed.
    rest: BTreeMap<String, Decision>,
}

impl Report {
    /// Where items differ about a file, the report gives the most open owner.
    pub(super) fn add(&mut self, path: &str, decision: Decision) {
        let known = self.decisions.entry(path.to_owned()).or_insert(decision);
        *known = decision.min(*known);
    }

    pub(super) fn add_unless_claimed(&mut self, path: &str, decision: Decision) {
        self.rest.insert(path.to_owned(), decision);
    }

    fn all(&self) -> BTreeMap<&str, Decision> {
        self.rest.iter().chain(&self.decisions).map(|(path, decision)| (path.as_str(), *decision)).collect()
    }

    /// A heading, then a line for each owner and reason. A bundle with no suite has none.
    pub fn lines(&self) -> Vec<String> {
        if self.decisions.is_empty() {
            return Vec::new();
        }
        let mut lines = vec!["Who owns each file:".to_owned()];
        let files = self.all().into_iter().map(|(path, decision)| (path, (decision.owner, decision.reason)));
        for ((owner, reason), paths) in folded(files.collect()) {
            lines.push(format!("  {:8} {} ({reason})", owner.word(), shortened(&paths)));
        }
        lines
    }

    /// One line.
    pub fn summary(&self) -> String {
        let all = self.all();
        let count = |owners: &[Owner]| all.values().filter(|decision| owners.contains(&decision.owner)).count();
        let by_owner = folded(all.iter().map(|(path, decision)| (*path, decision.owner)).collect());
        format!(
            "the student's: {}. The course's other files: {} given, {} private (`sealmark scan` lists them)",
            by_owner.get(&Owner::Student).map_or("nothing".to_owned(), shortened),
            count(&[Owner::Starter, Owner::Given]),
            count(&[Owner::Private]),
        )
    }
}

/// The paths of each kind. A folder stands for its files if it has several, all of one kind.
fn folded<K: Copy + Ord>(files: Vec<(&str, K)>) -> BTreeMap<K, BTreeSet<&str>> {
    let mut kinds_in_folder = BTreeMap::<&str, Vec<K>>::new();
    for (path, kind) in &files {
        for folder in folders_around(path).filter(|folder| !folder.is_empty()) {
            kinds_in_folder.entry(folder).or_default().push(*kind);
        }
    }
    kinds_in_folder.retain(|_, kinds| kinds.len() > 1 && kinds.iter().all(|kind| *kind == kinds[0]));
    let mut groups = BTreeMap::<K, BTreeSet<&str>>::new();
    for (path, kind) in files {
        let folder = folders_around(path).rev().find(|folder| kinds_in_folder.contains_key(folder));
        groups.entry(kind).or_default().insert(folder.unwrap_or(path));
    }
    groups
}

fn shortened(paths: &BTreeSet<&str>) -> String {
    let shown = Vec::from_iter(paths.iter().copied().take(PATHS_SHOWN)).join(", ");
    match paths.len().saturating_sub(PATHS_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
