//! Keeps granted paths open, on the file systems that need it.
//!
//! A Landlock rule is tied to an inode. 9p, which is how WSL2 reaches `/mnt/c`, makes a new inode for a path whenever
//! nothing has that path open, and the rule then no longer matches. Shared folders of virtual machines do the same.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use nix::sys::stat::{major, minor};
use procfs::process::Process;

use crate::error::Error;
use crate::landlock::ruleset;
use crate::policy::Policy;

/// How the names of such file systems start: WSL2's, and those of Docker Desktop and of other virtual machines.
const UNSTEADY: [&str; 6] = ["9p", "virtiofs", "fuse", "fakeowner", "vboxsf", "prl_fs"];

/// Each as `MAJOR:MINOR`. They are found by the mounts' names, since `statfs` on 9p can give the host's own type.
static UNSTEADY_DEVICES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let Ok(mounts) = Process::myself().and_then(|process| process.mountinfo()) else { return Vec::new() };
    let unsteady = mounts.into_iter().filter(|mount| UNSTEADY.iter().any(|name| mount.fs_type.starts_with(name)));
    unsteady.map(|mount| mount.majmin).collect()
});

/// Must outlive every program whose policy it has been given.
#[derive(Default)]
pub struct OpenGrants {
    open: Mutex<HashMap<PathBuf, File>>,
}

impl OpenGrants {
    /// Call this before the rules for `policy` are made.
    pub fn hold(&self, policy: &Policy) -> Result<(), Error> {
        if UNSTEADY_DEVICES.is_empty() {
            return Ok(());
        }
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
    let is_listed = |device| UNSTEADY_DEVICES.contains(&format!("{}:{}", major(device), minor(device)));
    path.metadata().is_ok_and(|found| is_listed(found.dev()))
}
