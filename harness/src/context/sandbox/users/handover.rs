//! Opens parts of the scratch folder to one group, and closes them again.
//!
//! The top of each part stays root's, so its group alone decides who gets in, whoever owns what is inside.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

const ROOT: u32 = 0;
const OWNER_BITS: u32 = 0o700;
const GROUP_BITS: u32 = 0o070;
const GROUP_READS: u32 = 0o050;
const GROUP_SEARCHES: u32 = 0o010;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Lets `group` pass through each folder from `scratch` down to `path`, without listing any.
pub fn open_way_to(path: &Path, scratch: &Path, group: u32) -> io::Result<()> {
    for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(scratch)) {
        let found = fs::metadata(folder)?;
        // Any other has been opened already, as part of the way or as a grant.
        if found.mode() & GROUP_BITS == 0 || folder == scratch && found.gid() != group {
            set(folder, group, OWNER_BITS | GROUP_SEARCHES)?;
        }
    }
    Ok(())
}

/// Opens `top` and all in it to `group`. With [`Access::Write`], what root has put there becomes `user`'s own.
pub fn open(top: &Path, user: u32, group: u32, access: Access) -> io::Result<()> {
    let found = fs::symlink_metadata(top)?;
    let wanted = if access == Access::Write { GROUP_BITS } else { GROUP_READS };
    // Opening it for reading takes nothing from a process that is writing to it.
    let kept = if found.gid() == group { found.mode() & GROUP_BITS } else { 0 };
    set(top, group, like_owner(&found, wanted) | kept)?;

    let mut folders = if found.is_dir() { vec![top.to_owned()] } else { Vec::new() };
    while let Some(folder) = folders.pop() {
        for entry in unless_gone(fs::read_dir(folder))?.into_iter().flatten() {
            let path = entry?.path();
            if unless_gone(open_entry(&path, user, group, access))? == Some(true) {
                folders.push(path);
            }
        }
    }
    Ok(())
}

/// Says whether it is a folder that root made. A folder that a side made holds nothing of root's, and may be endless.
fn open_entry(path: &Path, user: u32, group: u32, access: Access) -> io::Result<bool> {
    let found = fs::symlink_metadata(path)?;
    // A link leads to something that was not granted.
    let is_plain = found.is_dir() || (found.is_file() && found.nlink() == 1);
    if found.uid() != ROOT || !is_plain {
        return Ok(false);
    }
    match access {
        // Folders stay root's, so that files which are staged into them later are found.
        Access::Write if found.is_dir() => set(path, group, like_owner(&found, GROUP_BITS))?,
        Access::Write => lchown(path, Some(user), Some(group))?,
        Access::Read if found.gid() == group && found.mode() & GROUP_BITS != 0 => {}
        Access::Read => set(path, group, like_owner(&found, GROUP_READS))?,
    }
    Ok(found.is_dir())
}

/// Leaves `top` to root alone.
pub fn close(top: &Path) -> io::Result<()> {
    let closed = fs::symlink_metadata(top).and_then(|found| set(top, ROOT, found.mode() & OWNER_BITS));
    unless_gone(closed).map(drop)
}

/// Closes those of these scratch folders that are open to `group`: the run that had it before was killed.
pub fn close_leftovers(folders: &[PathBuf], group: u32) -> io::Result<()> {
    let is_open = |folder: &&PathBuf| fs::symlink_metadata(folder).is_ok_and(|found| found.gid() == group);
    folders.iter().filter(is_open).try_for_each(|folder| close(folder))
}

/// The owner's bits, and the same for the group as far as `at_most` allows.
fn like_owner(found: &Metadata, at_most: u32) -> u32 {
    let owners = found.mode() & OWNER_BITS;
    owners | (owners >> 3 & at_most)
}

fn set(path: &Path, group: u32, mode: u32) -> io::Result<()> {
    lchown(path, Some(ROOT), Some(group))?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// One side may be at work in a folder while it is opened to the other, and move things or nest them out of reach.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
        other => other.map(Some),
    }
}
