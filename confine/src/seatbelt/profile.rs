//! Turns a policy into a Seatbelt profile, in which the last rule that matches wins.
//!
//! Grants are carved as they are for Landlock, so that one policy means the same on both systems.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::policy::carve::Hidden;
use crate::policy::{Policy, Processes};

const BASE: &str = include_str!("base.sb");
/// A link or a FIFO could mislead or stall whoever reads the folder afterwards.
const NO_LINKS: &str = "(deny file-link)\n(deny file-write-create (vnode-type SYMLINK) (vnode-type FIFO))\n";
/// A process that left its group would outlive the signal that ends the group.
const STAY_IN_GROUP: &str = "(deny syscall-unix (syscall-number SYS_setsid) (syscall-number SYS_setpgid))\n";

/// The profile for `sandbox-exec -p`.
pub fn text(policy: &Policy) -> Result<String, Error> {
    let hidden = Hidden::new(&policy.hide);
    let read = hidden.carve(&policy.read);
    let write = hidden.carve(&policy.write);
    let execute = hidden.carve(&policy.execute);
    let list: Vec<_> = policy.list.iter().filter_map(|folder| folder.canonicalize().ok()).collect();

    let mut profile = BASE.to_owned();
    profile += &rule("allow file-read* file-map-executable", &read)?;
    // Flags are left out: a file that is marked immutable could not be removed afterwards.
    profile += &rule("allow file-read* file-write-data file-write-create file-write-unlink", &write)?;
    profile += &rule("allow file-write-mode file-write-times file-write-xattr", &write)?;
    // Code that it has written itself is not loaded, even from a folder within a wider grant.
    profile += &rule("deny file-map-executable", &write)?;
    profile += &rule("allow file-read* file-map-executable process-exec", &execute)?;
    for folder in &list {
        profile += &format!("(allow file-read-data (require-all (vnode-type DIRECTORY) {}))\n", subpath(folder)?);
    }
    if policy.processes != Processes::SupervisedTree {
        profile += NO_LINKS;
    }
    if policy.processes.is_tree() {
        profile += "(allow process-fork)\n";
    }
    if policy.processes == Processes::Tree {
        profile += STAY_IN_GROUP;
    }
    Ok(profile)
}

/// Nothing if there are no paths, because a rule that names none applies to all.
fn rule(effect: &str, paths: &[PathBuf]) -> Result<String, Error> {
    if paths.is_empty() {
        return Ok(String::new());
    }
    let mut text = format!("({effect}");
    for path in BTreeSet::from_iter(paths) {
        text += "\n    ";
        text += &subpath(path)?;
    }
    Ok(text + ")\n")
}

/// The filter for a real path and all that is in it. Within a string only `\` and `"` mean anything.
fn subpath(path: &Path) -> Result<String, Error> {
    let Some(text) = path.to_str().filter(|text| !text.contains(char::is_control)) else {
        let source = io::Error::other("its name is not plain text. Rename it");
        return Err(Error::Grant { path: path.to_owned(), source });
    };
    Ok(format!("(subpath \"{}\")", text.replace('\\', r"\\").replace('"', r#"\""#)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    fn folders(names: &[&str]) -> (TempDir, Vec<PathBuf>) {
        let root = tempfile::tempdir().unwrap();
        let paths: Vec<_> = names.iter().map(|name| root.path().join(name)).collect();
        for path in &paths {
            fs::create_dir_all(path).unwrap();
        }
        (root, paths)
    }

    /// What the policy adds to the base, with the temporary folder written as `ROOT`.
    fn added(root: &TempDir, policy: &Policy) -> String {
        let root = root.path().canonicalize().unwrap();
        text(policy).unwrap().strip_prefix(BASE).unwrap().replace(root.to_str().unwrap(), "ROOT")
    }

    #[test]
    fn an_empty_policy_allows_nothing_beyond_the_base() {
        assert_eq!(text(&Policy::default()).unwrap(), format!("{BASE}{NO_LINKS}"));
    }

    #[test]
    fn the_base_is_balanced_and_refuses_by_default() {
        let code: String = BASE.lines().filter(|line| !line.starts_with(';')).collect();
        assert!(code.starts_with("(version 1)(deny default)"));
        assert_eq!(code.matches('(').count(), code.matches(')').count());
        for operation in ["network", "mach-lookup", "process-fork", "process-exec", "ipc-"] {
            assert!(!code.contains(operation), "{operation}");
        }
    }

    #[test]
    fn each_kind_of_grant_has_its_rule() {
        let (root, paths) = folders(&["lib", "My Course", "bin", "tests"]);
        let [read, write, execute, list] = [0, 1, 2, 3].map(|index| vec![paths[index].clone()]);
        let expected = r#"(allow file-read* file-map-executable
    (subpath "ROOT/lib"))
(allow file-read* file-write-data file-write-create file-write-unlink
    (subpath "ROOT/My Course"))
(allow file-write-mode file-write-times file-write-xattr
    (subpath "ROOT/My Course"))
(deny file-map-executable
    (subpath "ROOT/My Course"))
(allow file-read* file-map-executable process-exec
    (subpath "ROOT/bin"))
(allow file-read-data (require-all (vnode-type DIRECTORY) (subpath "ROOT/tests")))
"#;
        let policy = Policy { read, write, execute, list, ..Policy::default() };
        assert_eq!(added(&root, &policy), format!("{expected}{NO_LINKS}"));
    }

    #[test]
    fn a_name_cannot_end_its_string() {
        let (root, read) = folders(&[r#"a")) (allow default) ;"#, r"b\", "c's 课程"]);
        let profile = added(&root, &Policy { read, ..Policy::default() });
        let filters: Vec<_> = profile.lines().skip(1).take(3).map(str::trim).collect();
        let expected =
            [r#"(subpath "ROOT/a\")) (allow default) ;")"#, r#"(subpath "ROOT/b\\")"#, r#"(subpath "ROOT/c's 课程"))"#];
        assert_eq!(filters, expected);
    }

    #[test]
    fn a_name_with_a_line_break_is_refused() {
        let (_root, read) = folders(&["two\nlines"]);
        assert!(matches!(text(&Policy { read, ..Policy::default() }), Err(Error::Grant { .. })));
    }

    #[test]
    fn a_hidden_folder_is_carved_out_and_never_named() {
        let (root, paths) = folders(&["env", "env/lib", "env/tests"]);
        let policy = Policy { read: vec![paths[0].clone()], hide: vec![paths[2].clone()], ..Policy::default() };
        let expected = "(allow file-read* file-map-executable\n    (subpath \"ROOT/env/lib\"))\n";
        assert_eq!(added(&root, &policy), format!("{expected}{NO_LINKS}"));
    }

    #[test]
    fn only_a_tree_may_fork_and_it_stays_in_its_group() {
        let profile = |processes| text(&Policy { processes, ..Policy::default() }).unwrap();
        assert!(profile(Processes::Tree).ends_with(&format!("(allow process-fork)\n{STAY_IN_GROUP}")));
        assert!(!profile(Processes::Single).contains("process-fork"));
        assert!(!profile(Processes::ForkServer).contains("process-fork"));
    }
}
