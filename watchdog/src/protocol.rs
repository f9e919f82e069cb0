//! The JSON lines that the watchdog reads and writes.

use serde::{Deserialize, Serialize};

use crate::meter::Watch;
use crate::overrun::Overrun;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Watch { ticket: u64, limits: Watch },
    Ask { ticket: u64 },
    Release { ticket: u64 },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// Written before the process is signalled.
    Overrun { ticket: u64, overrun: Overrun },
    /// The reply to `Ask`.
    Answer { ticket: u64, overrun: Option<Overrun> },
    /// Written at the release of a process that lived to be sampled.
    Peak { ticket: u64, memory_bytes: u64 },
}

/// One message as a line.
pub fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
