//! A worker's folder, made to hold exactly one unit's files.
//!
//! The folder itself stays, since Landlock rules bind to it. A file from the last unit stays only if it is, byte for
//! byte, what would be written, which is much cheaper than making it again. Nothing stays from a unit with a hidden
//! case: see `Sides::run_units`.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, DirBuilder, DirEntry, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};
use std::sync::Arc;

/// Contents by relative path.
pub type Files = BTreeMap<String, Arc<[u8]>>;

const FILE_MODE: u32 = 0o600;
const PROGRAM_MODE: u32 = 0o700;
const FOLDER_MODE: u32 = 0o700;

/// Whether joining this path to a folder stays inside that folder.
pub fn stays_inside(path: &str) -> bool {
    !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Whether this is a script, or machine code for Linux or macOS.
pub fn is_program(content: &[u8]) -> bool {
    [&b"#!"[..], b"\x7fELF", b"\xcf\xfa\xed\xfe"].iter().any(|start| content.starts_with(start))
}

/// A sandboxed build cannot set a file's mode, so it follows from the content.
fn mode_for(content: &[u8]) -> u32 {
    if is_program(content) { PROGRAM_MODE } else { FILE_MODE }
}

/// Gives a file that a sandboxed process has written the mode that its content calls for.
pub fn allow_to_run(path: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    File::open(path)?.take(4).read_to_end(&mut start)?;
    if is_program(&start) { fs::set_permissions(path, Permissions::from_mode(PROGRAM_MODE)) } else { Ok(()) }
}

pub fn create(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(path)
}

/// Leaves `files` in `root`, and nothing else. No process may be using it.
pub fn stage(root: &Path, files: &Files) -> io::Result<()> {
    let mut present = HashSet::new();
    prune(root, "", files, &mut present)?;
    for (name, content) in files.iter().filter(|(name, _)| !present.contains(name.as_str())) {
        let path = root.join(name);
        if let Some((parent, _)) = name.rsplit_once('/') {
            create(&root.join(parent))?;
        }
        OpenOptions::new().write(true).create_new(true).mode(mode_for(content)).open(path)?.write_all(content)?;
    }
    Ok(())
}

/// The plain files in `root`, which no process may be using. Those that are still as in `staged` share its memory.
pub fn collect(root: &Path, staged: &Files) -> io::Result<Files> {
    let mut files = Files::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let Some(name) = entry.file_name().to_str().map(|name| format!("{folder}{name}")) else { continue };
            let kind = entry.file_type()?;
            if kind.is_dir() {
                fs::set_permissions(entry.path(), Permissions::from_mode(entry.metadata()?.mode() | FOLDER_MODE))?;
                folders.push(name + "/");
            } else if kind.is_file() {
                fs::set_permissions(entry.path(), Permissions::from_mode(FILE_MODE))?;
                let content = fs::read(entry.path())?;
                // So that the next `stage` can keep it.
                fs::set_permissions(entry.path(), Permissions::from_mode(mode_for(&content)))?;
                let known = staged.get(&name).filter(|known| ***known == *content);
                files.insert(name, known.map_or_else(|| content.into(), Arc::clone));
            }
        }
    }
    Ok(files)
}

pub fn empty(root: &Path) -> io::Result<()> {
    stage(root, &Files::new())
}

/// Removes all that is not wanted as it is. It descends only into wanted folders, so its depth is theirs.
fn prune<'a>(folder: &Path, prefix: &str, files: &'a Files, present: &mut HashSet<&'a str>) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()? {
        let path = entry.path();
        let found = entry.metadata()?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if found.is_dir() {
            let inner_prefix = name + "/";
            if has_any_under(files, &inner_prefix) && found.mode() & 0o777 == FOLDER_MODE {
                prune(&path, &inner_prefix, files, present)?;
            } else {
                remove_tree(&path)?;
            }
        } else if let Some((name, content)) = files.get_key_value(&name)
            && is_as_written(&path, &found, content)?
        {
            present.insert(name);
        } else {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}

fn has_any_under(files: &Files, prefix: &str) -> bool {
    let first_from_there = files.range(prefix.to_owned()..).next();
    first_from_there.is_some_and(|(name, _)| name.starts_with(prefix))
}

fn is_as_written(path: &Path, found: &Metadata, content: &[u8]) -> io::Result<bool> {
    let is_plain = found.is_file() && found.mode() & 0o777 == mode_for(content) && found.nlink() == 1;
    Ok(is_plain && found.len() == content.len() as u64 && fs::read(path)? == content)
}

/// Removes a tree of any depth and any modes, by moving each folder's subfolders up to the top.
fn remove_tree(top: &Path) -> io::Result<()> {
    let open_up = |folder: &Path| fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE));
    // Removes the files in a folder, and returns its subfolders.
    let clear = |folder: &Path| -> io::Result<Vec<DirEntry>> {
        let mut subfolders = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                open_up(&entry.path())?;
                subfolders.push(entry);
            } else {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(subfolders)
    };

    open_up(top)?;
    let mut pending: Vec<_> = clear(top)?.iter().map(DirEntry::path).collect();
    let mut spare_names = (0u64..).map(|number| top.join(number.to_string())).filter(|name| !name.exists());
    while let Some(folder) = pending.pop() {
        for (subfolder, moved) in clear(&folder)?.iter().zip(&mut spare_names) {
            fs::rename(subfolder.path(), &moved)?;
            pending.push(moved);
        }
        fs::remove_dir(folder)?;
    }
    fs::remove_dir(top)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(entries: &[(&str, &str)]) -> Files {
        entries.iter().map(|(name, text)| (name.to_string(), text.as_bytes().into())).collect()
    }

    #[test]
    fn a_changed_file_is_restored_and_a_new_one_removed() {
        let root = tempfile::tempdir().unwrap();
        let wanted = files(&[("lab.py", "one"), ("data/a.txt", "two")]);
        stage(root.path(), &wanted).unwrap();
        fs::write(root.path().join("data/a.txt"), "owt").unwrap();
        fs::write(root.path().join("data/left"), "").unwrap();

        stage(root.path(), &wanted).unwrap();
        assert_eq!(fs::read_to_string(root.path().join("data/a.txt")).unwrap(), "two");
        assert!(!root.path().join("data/left").exists());
    }

    #[test]
    fn a_link_is_removed_and_not_followed() {
        let root = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
        fs::write(outside.path().join("a.txt"), "mine").unwrap();
        std::os::unix::fs::symlink(outside.path(), root.path().join("data")).unwrap();

        stage(root.path(), &files(&[("data/a.txt", "two")])).unwrap();
        assert_eq!(fs::read_to_string(outside.path().join("a.txt")).unwrap(), "mine");
        assert!(!root.path().join("data").is_symlink());
    }

    #[test]
    fn a_tree_deeper_than_any_path_is_removed() {
        let root = tempfile::tempdir().unwrap();
        let top = root.path().join("0");
        let next = root.path().join("next");
        create(&top).unwrap();
        for _ in 0..3000 {
            create(&next).unwrap();
            fs::rename(&top, next.join("0")).unwrap();
            fs::rename(&next, &top).unwrap();
        }
        empty(root.path()).unwrap();
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
    }
}
