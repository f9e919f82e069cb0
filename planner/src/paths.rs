//! Relative paths with `/` between their parts. A folder's path ends with `/`, and that of the top folder is empty.

use glob::{MatchOptions, Pattern};

/// `a/b/` for `a/b/c.py`.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// `c.py` for `a/b/c.py`, and `b` for `a/b/`.
pub fn name_of(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    &path[folder_of(path).len()..]
}

/// The name without its endings: `c` for `a/c.key.png`.
pub fn stem_of(path: &str) -> &str {
    name_of(path).split('.').next().unwrap_or_default()
}

/// The folder that holds this file or folder.
pub fn parent_of(path: &str) -> &str {
    folder_of(path.trim_end_matches('/'))
}

/// `a/b/`, `a/` and the top folder, for `a/b/c.py` or for `a/b/`.
pub fn folders_around(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]).chain([""])
}

/// `a` and `b` for `a/b/c.py`.
pub fn folder_names(path: &str) -> impl Iterator<Item = &str> {
    folder_of(path).split_terminator('/')
}

/// `a/` for `a/pkg/lab.py`, if `ending` is `pkg/lab.py`.
pub fn folder_before<'a>(path: &'a str, ending: &str) -> Option<&'a str> {
    path.strip_suffix(ending).filter(|folder| folder.is_empty() || folder.ends_with('/'))
}

/// How many folders from the top the two paths share.
pub fn shared_depth(first: &str, second: &str) -> usize {
    folder_names(first).zip(folder_names(second)).take_while(|(one, other)| one == other).count()
}

/// Whether `entry` names this path or a folder around it. It may be a glob.
pub fn is_covered(path: &str, entry: &str) -> bool {
    let entry = entry.trim_end_matches('/');
    let mut names = folders_around(path).chain([path]).map(|name| name.trim_end_matches('/'));
    if !is_glob(entry) {
        return names.any(|name| name == entry);
    }
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let pattern = Pattern::new(entry).unwrap_or_default();
    names.any(|name| name == entry || (!name.is_empty() && pattern.matches_with(name, options)))
}

pub fn is_glob(entry: &str) -> bool {
    entry.contains(['*', '?', '['])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_covers_a_file_a_folder_or_what_its_glob_matches() {
        for (path, entry, covered) in [
            ("src/a.py", "src", true),
            ("src/a.py", "src/a.py", true),
            ("src2/a.py", "src/", false),
            ("src/a.py", "*.py", false),
            ("src/deep/a.py", "**/*.py", true),
            ("hw1/deep/a.py", "hw?", true),
            ("a[1].py", "a[1].py", true),
        ] {
            assert_eq!(is_covered(path, entry), covered, "{path} by {entry}");
        }
    }
}
