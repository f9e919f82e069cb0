//! Puts units that finish in any order back into the plan's order.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use sealmark_formats::record::UnitResult;
use tempfile::SpooledTempFile;

/// Past this, early units wait in an unnamed file. One looping student can hold up thousands of them.
const MEMORY_BYTES: usize = 4 << 20;

/// Holds each unit until those before it in the plan have come. A unit's sequence is its position in the plan.
pub(crate) struct ReorderBuffer {
    next_sequence: u64,
    /// The units that came early, by sequence.
    waiting: BTreeMap<u64, StoredUnit>,
    store: SpooledTempFile,
}

/// Where a unit's JSON lies in [`ReorderBuffer::store`].
struct StoredUnit {
    offset: u64,
    length: usize,
}

impl ReorderBuffer {
    pub fn new() -> Self {
        Self { next_sequence: 0, waiting: BTreeMap::new(), store: SpooledTempFile::new(MEMORY_BYTES) }
    }

    pub fn has_seen(&self, sequence: u64) -> bool {
        sequence < self.next_sequence || self.waiting.contains_key(&sequence)
    }

    /// The sequence of the first unit that later ones are waiting for.
    pub fn first_missing(&self) -> Option<u64> {
        if self.waiting.is_empty() { None } else { Some(self.next_sequence) }
    }

    /// Returns the unit if its turn has come, and otherwise keeps it.
    pub fn offer(&mut self, sequence: u64, unit: UnitResult) -> io::Result<Option<UnitResult>> {
        if sequence == self.next_sequence {
            self.next_sequence += 1;
            return Ok(Some(unit));
        }
        let json = serde_json::to_vec(&unit)?;
        let offset = self.store.seek(SeekFrom::End(0))?;
        self.store.write_all(&json)?;
        self.waiting.insert(sequence, StoredUnit { offset, length: json.len() });
        Ok(None)
    }

    /// Takes out the waiting unit whose turn has come.
    pub fn pop_due(&mut self) -> io::Result<Option<UnitResult>> {
        if self.waiting.contains_key(&self.next_sequence) { self.pop_earliest() } else { Ok(None) }
    }

    /// Takes out the first waiting unit, and gives up on those before it.
    pub fn pop_earliest(&mut self) -> io::Result<Option<UnitResult>> {
        let Some((sequence, stored)) = self.waiting.pop_first() else { return Ok(None) };
        let mut json = vec![0; stored.length];
        self.store.seek(SeekFrom::Start(stored.offset))?;
        self.store.read_exact(&mut json)?;
        self.next_sequence = sequence.saturating_add(1);
        if self.waiting.is_empty() {
            // The store only grows, so this is what gives its room back.
            self.store = SpooledTempFile::new(MEMORY_BYTES);
        }
        Ok(Some(serde_json::from_slice(&json)?))
    }
}
