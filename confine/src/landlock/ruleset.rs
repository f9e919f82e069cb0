//! Turns a policy's grants into a Landlock ruleset.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, make_bitflags,
};
use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use crate::error::Error;
use crate::policy::carve::Hidden;
use crate::policy::{Policy, Processes};

type Rights = BitFlags<AccessFs>;

const LIST: Rights = make_bitflags!(AccessFs::{ReadDir});
const READ: Rights = make_bitflags!(AccessFs::{ReadFile | ReadDir});
const EXECUTE: Rights = make_bitflags!(AccessFs::{Execute});
/// `Refer` lets a file move between subfolders, which every layer refuses unless it says otherwise.
const WRITE: Rights =
    make_bitflags!(AccessFs::{WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});
const LINKS: Rights = make_bitflags!(AccessFs::{MakeSym | MakeFifo});

/// The ruleset for a program that is about to be executed.
pub fn for_program(policy: &Policy, abi: ABI) -> Result<RulesetCreated, Error> {
    build(policy, abi, AccessFs::from_all(abi))
}

/// The ruleset for a fork server's child, which is running already and so need execute nothing.
pub fn for_child(policy: &Policy, abi: ABI) -> Result<RulesetCreated, Error> {
    build(policy, abi, AccessFs::from_all(abi) & !EXECUTE)
}

/// A ruleset that grants nothing. It is an error if the kernel cannot enforce every right of `abi`.
pub fn refusing_all(abi: ABI) -> Result<RulesetCreated, RulesetError> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let mut ruleset = strict.handle_access(AccessFs::from_all(abi))?;
    if !AccessNet::from_all(abi).is_empty() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    ruleset.create()
}

/// Confines the calling thread, and all that it starts, for good.
pub fn apply(ruleset: RulesetCreated) -> io::Result<()> {
    let status = ruleset.restrict_self().map_err(io::Error::other)?;
    if status.ruleset != RulesetStatus::FullyEnforced {
        return Err(io::Error::other("the kernel does not enforce all of them"));
    }
    Ok(())
}

/// The real paths that the rules for `policy` are tied to.
pub fn ruled_paths(policy: &Policy) -> impl Iterator<Item = PathBuf> {
    rights_by_path(policy, Rights::all()).into_keys()
}

fn build(policy: &Policy, abi: ABI, at_most: Rights) -> Result<RulesetCreated, Error> {
    let failed = |error: RulesetError| Error::Ruleset(error.to_string());
    let mut ruleset = refusing_all(abi).map_err(failed)?;
    let granted = rights_by_path(policy, at_most);
    for (path, &rights) in &granted {
        // The kernel copies every rule for each child, so none repeats a folder above it.
        if is_granted_above(&granted, path, rights) {
            continue;
        }
        let Some(file) = open_for_rule(path)? else { continue };
        let metadata = file.metadata().map_err(|source| Error::Grant { path: path.clone(), source })?;
        let rights = if metadata.is_dir() { rights } else { rights & AccessFs::from_file(abi) };
        if !rights.is_empty() {
            ruleset = ruleset.add_rule(PathBeneath::new(file, rights)).map_err(failed)?;
        }
    }
    Ok(ruleset)
}

/// The rights on each real path.
fn rights_by_path(policy: &Policy, at_most: Rights) -> BTreeMap<PathBuf, Rights> {
    let mut granted = BTreeMap::<PathBuf, Rights>::new();
    let mut grant = |paths: Vec<PathBuf>, rights: Rights| {
        for path in paths {
            *granted.entry(path).or_default() |= rights & at_most;
        }
    };
    let hidden = Hidden::new(&policy.hide);
    let links = if policy.processes == Processes::SupervisedTree { LINKS } else { Rights::EMPTY };
    grant(hidden.carve(&policy.read), READ);
    grant(hidden.carve(&policy.write), READ | WRITE | links);
    grant(hidden.carve(&policy.execute), READ | EXECUTE);
    // Listing is granted in spite of what is hidden.
    grant(policy.list.iter().filter_map(|folder| folder.canonicalize().ok()).collect(), LIST);
    granted
}

fn is_granted_above(granted: &BTreeMap<PathBuf, Rights>, path: &Path, rights: Rights) -> bool {
    let mut folders_above = path.ancestors().skip(1);
    folders_above.any(|folder| granted.get(folder).is_some_and(|inherited| inherited.contains(rights)))
}

/// Opens a real path without reading it. `None` if it has gone since it was resolved.
pub fn open_for_rule(path: &Path) -> Result<Option<File>, Error> {
    match open(path, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty()) {
        Ok(descriptor) => Ok(Some(File::from(descriptor))),
        Err(Errno::ENOENT | Errno::EACCES) => Ok(None),
        Err(errno) => Err(Error::Grant { path: path.to_owned(), source: errno.into() }),
    }
}
