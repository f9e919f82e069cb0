//! Lists and copies a project, without `.git` and without following a link.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{Error, cannot};

const MAX_ENTRIES: usize = 500_000;
const MAX_PROJECT_GIB: u64 = 4;

const OWNER_READ: u32 = 0o400;
const OWNER_EXECUTE: u32 = 0o100;
const PERMISSION_BITS: u32 = 0o777;

/// The three modes that Git knows for what is not a folder.
pub const GIT_LINK: u32 = 0o120_000;
const GIT_FILE: u32 = 0o100_644;
const GIT_EXECUTABLE: u32 = 0o100_755;

/// Files, folders and links by relative path, each folder before its contents.
pub type Listing = BTreeMap<PathBuf, Metadata>;

/// Lists the user's own folder, which is never changed.
pub fn list_project(root: &Path) -> Result<Listing, Error> {
    let listing = list(root)?;
    let bytes = listing.values().fold(0, |total: u64, metadata| total.saturating_add(metadata.len()));
    if bytes > MAX_PROJECT_GIB << 30 {
        return Err(Error::TooLarge { folder: root.to_owned(), limit: format!("{MAX_PROJECT_GIB} GiB") });
    }
    Ok(listing)
}

/// Lists a copy. A file that the command made unreadable is opened up again.
pub fn list_copy(root: &Path) -> Result<Listing, Error> {
    let listing = list(root)?;
    for (name, metadata) in &listing {
        let mode = metadata.permissions().mode();
        if metadata.is_file() && mode & OWNER_READ == 0 {
            let path = root.join(name);
            fs::set_permissions(&path, Permissions::from_mode(mode | OWNER_READ)).map_err(cannot("read", &path))?;
        }
    }
    Ok(listing)
}

/// Leaves out FIFOs, sockets and devices, which a diff cannot hold and a read could block on.
fn list(root: &Path) -> Result<Listing, Error> {
    let mut listing = Listing::new();
    let mut folders_to_read = vec![(root.to_owned(), PathBuf::new())];
    while let Some((folder, folder_name)) = folders_to_read.pop() {
        for entry in fs::read_dir(&folder).map_err(cannot("read", &folder))? {
            let entry = entry.map_err(cannot("read", &folder))?;
            let path = entry.path();
            let metadata = entry.metadata().map_err(cannot("read", &path))?;
            let is_ordinary = metadata.is_file() || metadata.is_dir() || metadata.is_symlink();
            if !is_ordinary || entry.file_name().eq_ignore_ascii_case(".git") {
                continue;
            }
            let name = folder_name.join(entry.file_name());
            if metadata.is_dir() {
                folders_to_read.push((path, name.clone()));
            }
            listing.insert(name, metadata);
            if listing.len() > MAX_ENTRIES {
                return Err(Error::TooLarge { folder: root.to_owned(), limit: format!("{MAX_ENTRIES} files") });
            }
        }
    }
    Ok(listing)
}

/// Makes the folder `to`, with what `listing` names in the folder `from`.
pub fn copy(listing: &Listing, from: &Path, to: &Path) -> Result<(), Error> {
    fs::create_dir(to).map_err(cannot("make", to))?;
    for (name, metadata) in listing {
        let original = from.join(name);
        copy_entry(metadata, &original, &to.join(name)).map_err(cannot("copy", &original))?;
    }
    Ok(())
}

fn copy_entry(metadata: &Metadata, from: &Path, to: &Path) -> io::Result<()> {
    if metadata.is_dir() {
        return fs::create_dir(to);
    }
    if metadata.is_symlink() {
        return symlink(fs::read_link(from)?, to);
    }
    fs::copy(from, to)?;
    fs::set_permissions(to, Permissions::from_mode(git_mode(metadata) & PERMISSION_BITS))?;
    // Build tools go by the times.
    File::open(to)?.set_modified(metadata.modified()?)
}

/// As in Git, a file keeps of its mode only whether it is executable.
pub fn git_mode(metadata: &Metadata) -> u32 {
    if metadata.is_symlink() {
        GIT_LINK
    } else if metadata.permissions().mode() & OWNER_EXECUTE != 0 {
        GIT_EXECUTABLE
    } else {
        GIT_FILE
    }
}
