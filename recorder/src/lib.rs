//! `sealmark-recorder`: checks the harness's frames against the plan, and writes the record.
//!
//! `recording` follows the frames. It has `case_results` give each case one result, and `reorder` put the units back
//! in the plan's order. Every unit that is written or read passes the `ledger`, which also keeps the record's digest.
//! `journal` and `reuse` are for `--resume`, `merge` is for `--shard`, and `update` for `--update`.

#![forbid(unsafe_code)]

mod case_results;
mod cli;
mod digest;
mod journal;
mod ledger;
mod merge;
mod reader;
pub mod record;
mod recording;
mod reorder;
mod reuse;
#[cfg(test)]
mod testing;
mod update;
mod writer;

pub use cli::main;
pub use ledger::Mismatch;
pub use reader::{Error, Reader};
pub use writer::Writer;

/// For the fuzzer: records `frames`, and says whether they were a whole stream.
#[doc(hidden)]
pub fn record_frames(frames: &[u8], record: &mut Vec<u8>) -> bool {
    recording::record(frames, record, None, &reuse::ReusableUnits::default()).is_ok()
}
