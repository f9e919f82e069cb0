//! What a process uses, in terms that every system can give.

use serde::{Deserialize, Serialize};

/// What a process uses at one moment. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Anonymous, shared and swapped memory.
    pub held: u64,
    /// Resident pages of files, which differ with how the process was started.
    pub file: u64,
    /// The kernel's record of the most that was ever resident, file pages included.
    pub high_water: u64,
    pub threads: u64,
}

impl Usage {
    /// The most memory that the process is known to have held beyond `idle`, now or in a spike since then.
    pub fn peak_beyond(&self, idle: &Usage) -> u64 {
        let rose = self.high_water > idle.high_water;
        let spike = if rose { self.high_water.saturating_sub(self.file.max(idle.file)) } else { 0 };
        self.held.max(spike).saturating_sub(idle.held)
    }

    /// As [`Self::peak_beyond`], for one of a series: `idle` remembers the most file pages seen, so that a file which
    /// was mapped and let go is not later taken for a spike.
    pub(crate) fn sample_beyond(&self, idle: &mut Usage) -> u64 {
        idle.file = idle.file.max(self.file);
        self.peak_beyond(idle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: Usage = Usage { held: 10, file: 5, high_water: 40, threads: 1 };

    #[test]
    fn a_peak_from_before_the_idle_reading_does_not_count() {
        assert_eq!(Usage { held: 12, ..IDLE }.peak_beyond(&IDLE), 2);
    }

    #[test]
    fn a_later_peak_counts_without_its_file_pages() {
        assert_eq!(Usage { high_water: 100, file: 20, ..IDLE }.peak_beyond(&IDLE), 70);
    }
}
