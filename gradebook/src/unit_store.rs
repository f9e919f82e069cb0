//! Keeps a record's units by student, in a bounded amount of memory.
//!
//! The first units stay in memory, which is all of an ordinary class. The rest wait in a temporary file that has no
//! name, and are read back one student at a time. The record itself would not do: it may come through a pipe.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use sealmark_formats::record::{CaseResult, UnitResult};

use crate::error::StoreError;
use crate::student_results::StudentResults;

/// Roughly how much memory the units may take.
pub const MEMORY_BYTES: usize = 12 << 20;

pub struct UnitStore {
    students: Vec<StoredUnits>,
    memory_left: usize,
    /// It has each unit as the JSON of its item's index and itself.
    file: Option<BufWriter<File>>,
    file_length: u64,
}

/// One student's units.
#[derive(Default)]
struct StoredUnits {
    in_memory: StudentResults,
    /// A record has a student's units in a row, so this is nearly always one stretch.
    in_file: Vec<Range<u64>>,
}

impl UnitStore {
    pub fn new(students: usize, memory_bytes: usize) -> Self {
        let students = (0..students).map(|_| StoredUnits::default()).collect();
        Self { students, memory_left: memory_bytes, file: None, file_length: 0 }
    }

    /// `student` and `item` are indexes into the plan's.
    pub fn add(&mut self, student: usize, item: usize, mut unit: UnitResult) -> Result<(), StoreError> {
        let json = serde_json::to_vec(&(item, &unit)).map_err(io::Error::from)?;
        let stored = &mut self.students[student];
        let size = json.len() + size_of::<UnitResult>() + unit.cases.len() * size_of::<CaseResult>();
        if self.file.is_none() && size <= self.memory_left {
            self.memory_left -= size;
            unit.cases.shrink_to_fit();
            stored.in_memory.insert(item, unit);
            return Ok(());
        }

        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufWriter::with_capacity(1 << 16, tempfile::tempfile()?)),
        };
        file.write_all(&json)?;
        let start = self.file_length;
        self.file_length += json.len() as u64;
        match stored.in_file.last_mut() {
            Some(last) if last.end == start => last.end = self.file_length,
            _ => {
                stored.in_file.reserve_exact(1);
                stored.in_file.push(start..self.file_length);
            }
        }
        Ok(())
    }

    /// Call this after the last unit is added, and before any is asked for.
    pub fn finish(&mut self) -> Result<(), StoreError> {
        Ok(self.file.as_mut().map_or(Ok(()), Write::flush)?)
    }

    pub fn is_empty(&self) -> bool {
        self.file.is_none() && self.students.iter().all(|stored| stored.in_memory.units().len() == 0)
    }

    pub fn results(&self, student: usize) -> Result<Cow<'_, StudentResults>, StoreError> {
        let stored = &self.students[student];
        let mut results = Cow::Borrowed(&stored.in_memory);
        let Some(file) = &self.file else { return Ok(results) };
        for stretch in &stored.in_file {
            let mut json = vec![0; (stretch.end - stretch.start) as usize];
            file.get_ref().read_exact_at(&mut json, stretch.start)?;
            for entry in serde_json::Deserializer::from_slice(&json).into_iter() {
                let (item, unit) = entry.map_err(io::Error::from)?;
                results.to_mut().insert(item, unit);
            }
        }
        Ok(results)
    }

    /// Drops every student but this one, who becomes the first.
    pub fn keep_only(&mut self, student: usize) {
        self.students = vec![self.students.swap_remove(student)];
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unit(student: usize, number: usize) -> UnitResult {
        let case = json!({"name": "a", "status": "failed", "fault": "student", "cause": "wrong", "share": 0.1});
        let unit = json!({
            "student": student.to_string(), "item": "lab", "unit": number, "submission": "", "key": "",
            "cases": [case], "cpu_ms": 0.1, "peak_bytes": 0,
        });
        serde_json::from_value(unit).unwrap()
    }

    #[test]
    fn units_come_back_in_order_however_many_were_in_the_file() {
        for memory_bytes in [0, 2000, 4000, MEMORY_BYTES] {
            let mut store = UnitStore::new(2, memory_bytes);
            for (student, number) in [(0, 2), (1, 0), (1, 2), (0, 0), (0, 1), (1, 1)] {
                store.add(student, 0, unit(student, number)).unwrap();
            }
            store.finish().unwrap();
            assert!(memory_bytes > 2000 || store.file.is_some());
            for student in 0..2 {
                let found: Vec<UnitResult> = store.results(student).unwrap().units().cloned().collect();
                assert_eq!(found, [0, 1, 2].map(|number| unit(student, number)));
            }
        }
    }
}
