//! A limit that was passed.

use serde::{Deserialize, Serialize};

/// The limit that a process passed, and what it had reached. Memory is counted beyond the idle share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overrun {
    Memory { used: u64 },
    Threads { count: u64 },
    Processes { count: u64 },
    DiskBytes { used: u64 },
    DiskFiles { count: u64 },
}
