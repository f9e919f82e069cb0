//! Finds the processes that descend from this one, as `/proc` shows them. One that ends meanwhile is left out.

use std::collections::HashMap;
use std::path::Path;

use nix::unistd::{Pid, getpid};
use procfs::process::{Process, all_processes};

/// Every process below this one, parents before their children.
pub fn descendants() -> Vec<Pid> {
    // The kernel's lists of children are much quicker than a look at every process, but are a build option.
    if Path::new("/proc/thread-self/children").exists() {
        return walk_down(listed_children);
    }
    let mut children = children_by_parent();
    walk_down(|parent| children.remove(&parent).unwrap_or_default())
}

/// Whether the process or thread `pid` is below this process.
pub fn is_descendant(pid: Pid) -> bool {
    let mut current = pid;
    while let Some(parent) = parent_of(current) {
        if parent == getpid() {
            return true;
        }
        current = parent;
    }
    false
}

fn walk_down(mut children_of: impl FnMut(Pid) -> Vec<Pid>) -> Vec<Pid> {
    let mut found = children_of(getpid());
    let mut visited = 0;
    while let Some(&pid) = found.get(visited) {
        found.extend(children_of(pid));
        visited += 1;
    }
    found
}

/// The kernel lists a child under the thread that started it.
fn listed_children(parent: Pid) -> Vec<Pid> {
    let Ok(threads) = Process::new(parent.as_raw()).and_then(|process| process.tasks()) else { return Vec::new() };
    let mut children = Vec::new();
    for thread in threads.flatten() {
        for child in thread.children().unwrap_or_default() {
            children.push(Pid::from_raw(child as i32));
        }
    }
    children
}

fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let mut children = HashMap::<Pid, Vec<Pid>>::new();
    let Ok(processes) = all_processes() else { return children };
    for process in processes.flatten() {
        if let Ok(stat) = process.stat() {
            children.entry(Pid::from_raw(stat.ppid)).or_default().push(Pid::from_raw(stat.pid));
        }
    }
    children
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = Process::new(pid.as_raw()).ok()?.stat().ok()?;
    Some(Pid::from_raw(stat.ppid))
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;
    use std::process::{Command, Stdio};

    use nix::unistd::getppid;

    use super::*;

    #[test]
    fn every_way_of_looking_finds_a_child_whatever_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let odd_name = folder.path().join(OsStr::from_bytes(b"a) S 1 \xff\n("));
        symlink("/bin/sh", &odd_name).unwrap();
        let mut child = Command::new(odd_name).stdin(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_raw(child.id() as i32);
        assert!(descendants().contains(&pid));
        assert!(children_by_parent()[&getpid()].contains(&pid));
        assert!(is_descendant(pid));
        child.wait().unwrap();
    }

    #[test]
    fn neither_this_process_nor_its_parent_is_a_descendant() {
        for pid in [getpid(), getppid()] {
            assert!(!descendants().contains(&pid));
            assert!(!is_descendant(pid));
        }
    }
}
