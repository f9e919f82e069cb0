//! Shows, as a side's own user, that the interpreter can be used and that the course cannot be read.
//!
//! What is open is closed, and stays so: another run may be relying on that. What cannot be closed is refused.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};
use sealmark_confine::Account;
use sealmark_confine::users::{as_account, proc_is_public};

use crate::context::interpreter::Interpreter;
use crate::context::shutdown;

const OTHERS_BITS: u32 = 0o007;
/// In a folder with this bit, such as `/tmp`, only an entry's owner can rename it.
const STICKY: u32 = 0o1000;

/// Why this layout cannot be graded under file modes.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "they cannot use {path}, because {barrier} is closed to them. Name a Python that every user can run with \
         --python, such as /usr/bin/python3, or open it with chmod o+rX"
    )]
    ClosedPython { path: PathBuf, barrier: PathBuf },
    #[error("they cannot reach the scratch folder, because {0} is closed to them. Set TMPDIR to a folder such as /tmp")]
    ClosedScratch(PathBuf),
    #[error("they could change {0}, which every user can write to. Close it with chmod o-w")]
    Writable(PathBuf),
    #[error("{private} has to be closed to them, but it holds {needed}, which they need. Move one of the two")]
    HoldsNeeded { private: PathBuf, needed: PathBuf },
    #[error("{0} has to be closed to them, but every user shares it. Use a folder inside it")]
    Shared(PathBuf),
    #[error(
        "they can read {0}, and chmod o= does not close it. Copy it to this machine's own disk, such as into /root"
    )]
    StaysOpen(PathBuf),
    #[error("cannot act as one of them: {0}")]
    Check(#[from] io::Error),
}

/// `private` are real paths. Nothing is changed unless the interpreter and the scratch folder will do.
pub fn close(account: &Account, private: &[PathBuf], interpreter: &Interpreter, scratch: &Path) -> Result<(), Refusal> {
    let software = software_of(interpreter);
    let private: Vec<_> = private.iter().filter(|path| path.exists()).collect();
    let open = as_account(account, || {
        check_usable(&software, scratch)?;
        let relied_on = software.iter().chain(private.iter().copied()).map(PathBuf::as_path);
        relied_on.chain([scratch]).try_for_each(check_not_replaceable)?;
        Ok::<Vec<_>, Refusal>(private.iter().copied().filter(|path| is_open(path)).collect())
    })??;

    for &path in &open {
        let mut needed = software.iter().map(PathBuf::as_path).chain([scratch]);
        if let Some(needed) = needed.find(|needed| needed.starts_with(path)) {
            return Err(Refusal::HoldsNeeded { private: path.clone(), needed: needed.to_owned() });
        }
        if is_sticky(path) {
            return Err(Refusal::Shared(path.clone()));
        }
    }
    for path in &open {
        close_to_others(path);
    }
    if let Some(path) = as_account(account, || open.iter().find(|path| is_open(path)))? {
        return Err(Refusal::StaysOpen(path.to_path_buf()));
    }
    tell_of(&open);
    if proc_is_public() {
        close_each_file(private.into_iter().cloned().collect())?;
    }
    Ok(())
}

/// Whether this has worked is for the caller to see.
fn close_to_others(path: &Path) {
    if let Ok(found) = fs::metadata(path) {
        let _ = fs::set_permissions(path, Permissions::from_mode(found.mode() & !OTHERS_BITS));
    }
}

/// For a system on which a file can be reached through whichever stage has it open.
fn close_each_file(mut waiting: Vec<PathBuf>) -> Result<(), Refusal> {
    let is_open_file =
        |path: &Path| fs::symlink_metadata(path).is_ok_and(|found| found.is_file() && found.mode() & OTHERS_BITS != 0);
    while let Some(path) = waiting.pop() {
        if is_open_file(&path) {
            close_to_others(&path);
            if is_open_file(&path) {
                return Err(Refusal::StaysOpen(path));
            }
        } else if !path.is_symlink() {
            waiting.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    Ok(())
}

/// The interpreter, the folders that it imports from, and each package in those.
///
/// A package that only root can read would otherwise fail in each student's name.
fn software_of(interpreter: &Interpreter) -> Vec<PathBuf> {
    let mut paths = vec![interpreter.executable.clone()];
    paths.extend(interpreter.executable.canonicalize());
    paths.extend(interpreter.search_paths.libraries.iter().cloned());
    for folder in &interpreter.path {
        paths.push(folder.clone());
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        // Python does without a cache that it cannot read.
        paths.extend(entries.filter(|path| is_importable(path) && !path.ends_with("__pycache__")));
    }
    paths
}

fn is_importable(path: &Path) -> bool {
    match path.extension() {
        Some(ending) => (ending == "py" || ending == "so") && path.is_file(),
        None => path.is_dir(),
    }
}

fn check_usable(software: &[PathBuf], scratch: &Path) -> Result<(), Refusal> {
    if let Some(barrier) = first_closed_folder(scratch) {
        return Err(Refusal::ClosedScratch(barrier.to_owned()));
    }
    for path in software {
        if !may(path, AccessFlags::R_OK) || (path.is_dir() && !may(path, AccessFlags::X_OK)) {
            let barrier = first_closed_folder(path).unwrap_or(path).to_owned();
            return Err(Refusal::ClosedPython { path: path.clone(), barrier });
        }
        if may(path, AccessFlags::W_OK) {
            return Err(Refusal::Writable(path.clone()));
        }
    }
    Ok(())
}

/// The outermost folder above `path` that cannot be passed through.
fn first_closed_folder(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).filter(|folder| !may(folder, AccessFlags::X_OK)).last()
}

/// Whoever can write to a folder can put something else in the place of any of its entries.
fn check_not_replaceable(path: &Path) -> Result<(), Refusal> {
    match path.ancestors().skip(1).find(|folder| may(folder, AccessFlags::W_OK) && !is_sticky(folder)) {
        Some(folder) => Err(Refusal::Writable(folder.to_owned())),
        None => Ok(()),
    }
}

/// A folder that can only be passed through is open too, to whoever guesses a name.
fn is_open(path: &Path) -> bool {
    let ways_in = [AccessFlags::R_OK, AccessFlags::W_OK, AccessFlags::X_OK];
    // A network file system may answer `access` otherwise than it does a real attempt.
    let can_be_opened = || (path.is_dir() || path.is_file()) && fs::File::open(path).is_ok();
    ways_in.into_iter().any(|way| may(path, way)) || can_be_opened()
}

fn may(path: &Path, what: AccessFlags) -> bool {
    access(path, what).is_ok()
}

fn is_sticky(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.mode() & STICKY != 0)
}

fn tell_of(closed: &[&PathBuf]) {
    const MOST_NAMED: usize = 3;
    if closed.is_empty() {
        return;
    }
    let mut names: Vec<_> = closed.iter().take(MOST_NAMED).map(|path| path.display().to_string()).collect();
    if closed.len() > MOST_NAMED {
        names.push(format!("and {} more", closed.len() - MOST_NAMED));
    }
    let names = names.join(", ");
    shutdown::tell(format_args!("this machine has no Landlock, so these are now closed to other users: {names}"));
}
