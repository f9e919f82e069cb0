//! Finds the units of earlier runs by their keys, in a record and in a journal, so that they need not run again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Seek, SeekFrom};
use std::path::Path;

use sealmark_formats::record::{Fault, UnitResult};

use crate::case_results;
use crate::reader::{Error, Lines, Reader};

/// An index of the units that can be reused. The units themselves stay on disk until they are asked for.
#[derive(Default)]
pub(crate) struct ReusableUnits {
    files: Vec<File>,
    by_key: HashMap<String, LineLocation>,
}

struct LineLocation {
    /// An index into [`ReusableUnits::files`].
    file: usize,
    offset: u64,
}

/// One unit's line in a file that is being indexed.
struct UnitLine {
    key: String,
    offset: u64,
    is_reusable: bool,
}

impl ReusableUnits {
    /// Adds a record's units: all of them, or none if the record is damaged. A record that does not exist has none.
    pub fn add_record(&mut self, path: &Path) -> Result<(), Error> {
        let Some(file) = open_if_present(path)? else { return Ok(()) };
        let (_, mut reader) = Reader::open(BufReader::new(&file))?;
        let mut found = Vec::new();
        while let Some(unit) = reader.next_unit()? {
            found.push(UnitLine::new(unit, reader.offset()));
        }
        self.add(file, found);
        Ok(())
    }

    /// Adds a journal's units, passing over its headers and torn lines. A journal that does not exist has none.
    pub fn add_journal(&mut self, path: &Path) -> Result<(), Error> {
        let Some(file) = open_if_present(path)? else { return Ok(()) };
        let mut lines = Lines::new(BufReader::new(&file));
        let mut found = Vec::new();
        while lines.advance()? {
            if let Ok(unit) = lines.parse() {
                found.push(UnitLine::new(unit, lines.offset()));
            }
        }
        self.add(file, found);
        Ok(())
    }

    /// The latest line with a key is the one that counts, even if an earlier one could have been reused.
    fn add(&mut self, file: File, lines: Vec<UnitLine>) {
        let file_index = self.files.len();
        self.files.push(file);
        for line in lines {
            if line.is_reusable {
                self.by_key.insert(line.key, LineLocation { file: file_index, offset: line.offset });
            } else {
                self.by_key.remove(&line.key);
            }
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.by_key.keys()
    }

    /// Reads the unit with this key. `None` if there is none, or if its file has changed since it was indexed.
    pub fn get(&self, key: &str) -> Option<UnitResult> {
        let location = self.by_key.get(key)?;
        let mut file = &self.files[location.file];
        file.seek(SeekFrom::Start(location.offset)).ok()?;
        let mut lines = Lines::new(BufReader::new(file));
        lines.advance().ok()?;
        let unit: UnitResult = lines.parse().ok()?;
        (unit.key == key).then_some(unit)
    }
}

impl UnitLine {
    fn new(unit: UnitResult, offset: u64) -> Self {
        Self { is_reusable: is_reusable(&unit), key: unit.key, offset }
    }
}

/// A fault of the machine or the teacher, such as a linter that was not installed, can go away with no change of key.
fn is_reusable(unit: &UnitResult) -> bool {
    let is_settled = unit.cases.iter().all(|case| matches!(case.fault, None | Some(Fault::Student)));
    is_settled && unit.cases.iter().all(case_results::is_coherent)
}

fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
