//! Lists and copies a project, without `.git` and without following a link.

use std::collections::BTreeMap;
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::{Error, cannot};

const MOST_ENTRIES: usize = 500_000;
const MOST_GIB: u64 = 4;

/// Files, folders and links by relative path, each folder before its contents.
pub type Listing = BTreeMap<PathBuf, Metadata>;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The user's own folder, which is never changed.
    User,
    /// A copy, in which a file that the command made unreadable is opened up again.
    Trial,
}

pub fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

/// Leaves out FIFOs, sockets and devices, which a diff cannot hold and a read could block on.
pub fn list(root: &Path, owner: Owner) -> Result<Listing, Error> {
    let too_large = |limit| Err(Error::TooLarge { folder: root.to_owned(), limit });
    let (mut listing, mut bytes, mut waiting) = (Listing::new(), 0u64, vec![(root.to_owned(), PathBuf::new())]);
    while let Some((folder, relative)) = waiting.pop() {
        for entry in fs::read_dir(&folder).map_err(cannot("read", &folder))? {
            let entry = entry.map_err(cannot("read", &folder))?;
            let (path, name) = (entry.path(), relative.join(entry.file_name()));
            let file = entry.metadata().map_err(cannot("read", &path))?;
            if entry.file_name().eq_ignore_ascii_case(".git") || !(file.is_file() || file.is_dir() || file.is_symlink())
            {
                continue;
            }
            let mode = file.permissions().mode();
            if owner == Owner::Trial && file.is_file() && mode & 0o400 == 0 {
                fs::set_permissions(&path, Permissions::from_mode(mode | 0o400)).map_err(cannot("read", &path))?;
            }
            bytes = bytes.saturating_add(file.len());
            waiting.extend(file.is_dir().then(|| (path, name.clone())));
            listing.insert(name, file);
            if listing.len() > MOST_ENTRIES {
                return too_large(format!("{MOST_ENTRIES} files"));
            }
        }
    }
    if owner == Owner::User && bytes > MOST_GIB << 30 { too_large(format!("{MOST_GIB} GiB")) } else { Ok(listing) }
}

/// Makes the folder `to`. As in Git, a file keeps of its mode only whether it is executable.
pub fn copy(listing: &Listing, from: &Path, to: &Path) -> Result<(), Error> {
    fs::create_dir(to).map_err(cannot("make", to))?;
    for (name, file) in listing {
        let (from, to) = (from.join(name), to.join(name));
        let copied = if file.is_dir() {
            fs::create_dir(&to)
        } else if file.is_symlink() {
            fs::read_link(&from).and_then(|target| symlink(target, &to))
        } else {
            fs::copy(&from, &to).and_then(|_| {
                // Build tools go by the times.
                fs::set_permissions(&to, Permissions::from_mode(git_mode(file) & 0o777))?;
                fs::File::open(&to)?.set_modified(file.modified()?)
            })
        };
        copied.map_err(cannot("copy", &from))?;
    }
    Ok(())
}

pub const LINK_MODE: u32 = 0o120_000;

pub fn git_mode(file: &Metadata) -> u32 {
    match file.permissions().mode() & 0o100 {
        _ if file.is_symlink() => LINK_MODE,
        0 => 0o100_644,
        _ => 0o100_755,
    }
}
