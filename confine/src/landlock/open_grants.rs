//! Keeps granted paths open, on the file systems that need it.
//!
//! A Landlock rule is tied to an inode. 9p, which is how WSL2 reaches `/mnt/c`, makes a new inode for a path whenever
//! nothing has that path open, and the rule then no longer matches. Shared folders of virtual machines do the same.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use nix::sys::statfs::{self, FsType, statfs};

use crate::error::Error;
use crate::landlock::ruleset;
use crate::policy::Policy;

/// These keep an inode for as long as a rule refers to it. Any other is taken not to, which costs only descriptors.
const STEADY: [FsType; 5] = [
    statfs::EXT4_SUPER_MAGIC,
    FsType(libc::XFS_SUPER_MAGIC as _),
    statfs::BTRFS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    statfs::OVERLAYFS_SUPER_MAGIC,
];

/// Must outlive every program whose policy it has been given.
#[derive(Default)]
pub struct OpenGrants {
    open: Mutex<HashMap<PathBuf, File>>,
}

impl OpenGrants {
    /// Call this before the rules for `policy` are made.
    pub fn hold(&self, policy: &Policy) -> Result<(), Error> {
        let unsteady = |grants: &[PathBuf]| grants.iter().filter(|path| is_unsteady(path)).cloned().collect::<Vec<_>>();
        let mut at_risk = Policy {
            read: unsteady(&policy.read),
            write: unsteady(&policy.write),
            execute: unsteady(&policy.execute),
            list: unsteady(&policy.list),
            ..Policy::default()
        };
        if [&at_risk.read, &at_risk.write, &at_risk.execute, &at_risk.list].iter().all(|grants| grants.is_empty()) {
            return Ok(());
        }
        at_risk.hide.clone_from(&policy.hide);
        for path in ruleset::ruled_paths(&at_risk) {
            // It is opened anew, as it may have been made anew. The last descriptor is closed only after that.
            if let Some(file) = ruleset::open_for_rule(&path)? {
                self.open.lock().unwrap_or_else(PoisonError::into_inner).insert(path, file);
            }
        }
        Ok(())
    }
}

fn is_unsteady(path: &Path) -> bool {
    statfs(path).is_ok_and(|file_system| !STEADY.contains(&file_system.filesystem_type()))
}
