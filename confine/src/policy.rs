//! What a sandboxed program may reach, and the ways to work that out. Nothing here depends on how it is enforced.

pub mod carve;
mod elf;
mod grants;
pub mod profile;
mod program;
pub mod transfer;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// What a sandboxed program may reach. All else is refused.
///
/// A grant is a file or a folder with all that is in it. Links count as their targets, and a grant that does not
/// exist grants nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub read: Vec<PathBuf>,
    /// Implies reading, but neither executing nor making links, FIFOs or devices.
    pub write: Vec<PathBuf>,
    /// Implies reading.
    pub execute: Vec<PathBuf>,
    /// Folders in which names can be listed, at any depth and in spite of `hide`. No file's content is granted.
    pub list: Vec<PathBuf>,
    /// Paths to keep out of the grants.
    ///
    /// A grant that holds one of these is replaced by its other entries, and so can no longer be listed.
    /// A grant equal to one is dropped. A grant strictly inside one stands.
    pub hide: Vec<PathBuf>,
    /// The whole environment.
    pub env: BTreeMap<String, String>,
    /// The working folder, which this does not grant.
    pub folder: Option<PathBuf>,
    pub processes: Processes,
    pub limits: Limits,
    /// Leaves out the sandbox. The session, environment, descriptors and limits are still set.
    pub unisolated: bool,
    /// A secret that the launcher adds to its message if it cannot start the program. The program never learns it, so
    /// it cannot pass its own end off as such a failure.
    pub failure_tag: Option<String>,
    /// For root on Linux: the program runs under these ids, and without Landlock. File modes alone then decide which
    /// paths it can reach, and the caller has to make them agree with the grants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
}

/// The ids that a program runs under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub user: u32,
    pub group: u32,
    pub other_groups: Vec<u32>,
}

/// Whether the program's supervisor has a thread that decides the calls that a filter cannot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Broker {
    Listening,
    /// It only makes files executable.
    ForLinkers,
    Absent,
}

/// Which processes a program may start. Threads are always allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Processes {
    /// None, and it can execute nothing.
    #[default]
    Single,
    /// Copies of itself, each of which must apply a `recipe` before it runs untrusted code.
    ForkServer,
    /// Any that it may execute. They cannot leave its process group, so one signal ends them all.
    Tree,
    /// Any that it may execute, in any group: for a parent that adopts and ends them all.
    /// Build tools need links and FIFOs, so these can make them where they can write.
    SupervisedTree,
}

impl Processes {
    /// Whether the program may execute others.
    pub(crate) fn is_tree(self) -> bool {
        matches!(self, Self::Tree | Self::SupervisedTree)
    }
}

/// Resource limits for each process. `None` keeps the caller's, and none is ever raised.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of any file that it writes.
    pub file_bytes: Option<u64>,
    /// How many descriptors it may have open.
    pub descriptors: Option<u64>,
    /// Its address space, which counts memory that is reserved and never used.
    pub address_bytes: Option<u64>,
    pub cpu_seconds: Option<u64>,
}
