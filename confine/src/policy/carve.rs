//! Carves hidden paths out of a grant.
//!
//! A kernel rule grants a folder with all that is in it, and has no exceptions. So a folder that holds something hidden
//! is replaced by its other entries, level by level.

use std::collections::BTreeSet;
use std::fs;
use std::path::{self, Path, PathBuf};

/// The real paths that no grant may cover.
pub struct Hidden(BTreeSet<PathBuf>);

impl Hidden {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self(paths.iter().map(|path| resolve_existing_part(path)).collect())
    }

    /// The real paths that together cover `grants` and nothing hidden within them.
    pub fn carve(&self, grants: &[PathBuf]) -> Vec<PathBuf> {
        let mut pieces = Vec::new();
        for grant in grants {
            if let Ok(real) = grant.canonicalize() {
                self.collect_pieces(real, &mut pieces);
            }
        }
        pieces
    }

    fn collect_pieces(&self, path: PathBuf, pieces: &mut Vec<PathBuf>) {
        if self.0.contains(&path) {
            return;
        }
        if !self.has_any_inside(&path) {
            pieces.push(path);
            return;
        }
        let Ok(entries) = fs::read_dir(&path) else { return };
        for entry in entries.flatten() {
            // A rule on a link would grant its target, which the folder's own grant never did.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                self.collect_pieces(entry.path(), pieces);
            }
        }
    }

    /// Paths sort by component, so those inside a folder come straight after it, and one look-up finds the first.
    fn has_any_inside(&self, folder: &Path) -> bool {
        let next = self.0.range(folder.to_owned()..).next();
        next.is_some_and(|hidden| hidden.starts_with(folder))
    }
}

/// Resolves the links in as much of `path` as exists, so that a folder can be hidden before it is made.
fn resolve_existing_part(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for ancestor in path.ancestors() {
        if let Ok(mut real) = ancestor.canonicalize()
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            real.extend(rest);
            return real;
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn carved(grant: &str, hide: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["env/lib", "env/course/tests/data", "env/course/notes", "elsewhere"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        symlink(root.join("env/course/tests"), root.join("env/shortcut")).unwrap();
        symlink(root.join("elsewhere"), root.join("env/out")).unwrap();
        let hidden = Hidden::new(&hide.iter().map(|name| root.join(name)).collect::<Vec<_>>());
        let name = |piece: PathBuf| piece.strip_prefix(&root).unwrap().display().to_string();
        let mut names: Vec<_> = hidden.carve(&[root.join(grant)]).into_iter().map(name).collect();
        names.sort();
        names
    }

    #[test]
    fn a_grant_with_nothing_hidden_in_it_stays_whole() {
        assert_eq!(carved("env", &["elsewhere"]), ["env"]);
    }

    #[test]
    fn a_grant_is_carved_around_what_is_hidden_and_follows_no_link() {
        assert_eq!(carved("env", &["env/course/tests"]), ["env/course/notes", "env/lib"]);
        assert_eq!(carved("env", &["env/shortcut"]), ["env/course/notes", "env/lib"]);
    }

    #[test]
    fn a_name_that_sorts_between_a_folder_and_its_entries_does_not_uncover_them() {
        assert_eq!(carved("env", &["env/course.old", "env/course/tests", "env-2"]), ["env/course/notes", "env/lib"]);
    }

    #[test]
    fn a_path_is_hidden_before_it_exists() {
        assert_eq!(carved("env", &["env/results/new"]), ["env/course", "env/lib"]);
    }

    #[test]
    fn a_hidden_grant_is_dropped_but_one_inside_it_stands() {
        assert!(carved("env/shortcut", &["env/course/tests"]).is_empty());
        assert_eq!(carved("env/lib", &["env"]), ["env/lib"]);
    }
}
