//! Writes a record.

use std::io::{self, Write};

use sealmark_formats::record::{Header, UnitResult};
use serde::Serialize;

use crate::ledger::Ledger;

/// Writes the header, units that fit it, and the closing line with their digest.
pub struct Writer<W> {
    output: W,
    ledger: Ledger,
    last_line: Option<StudentItem>,
}

/// Whose work a unit's line is about, and on which item.
struct StudentItem {
    student: String,
    item: String,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn open(mut output: W, header: &Header) -> io::Result<Self> {
        write_line(&mut output, header)?;
        Ok(Self { output, ledger: Ledger::new(header), last_line: None })
    }

    /// Writes a unit, without its sources if the line before was for the same student and item.
    /// One that contradicts the header is refused as [`io::ErrorKind::InvalidData`].
    pub fn write(&mut self, mut unit: UnitResult) -> io::Result<()> {
        self.ledger.enter(&unit).map_err(|mismatch| io::Error::new(io::ErrorKind::InvalidData, mismatch))?;
        if self.last_line.as_ref().is_some_and(|last| last.student == unit.student && last.item == unit.item) {
            unit.handed_in = None;
        }
        write_line(&mut self.output, &unit)?;
        self.last_line = Some(StudentItem { student: unit.student, item: unit.item });
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Writes the closing line, which marks the record as whole.
    pub fn close(mut self) -> io::Result<()> {
        write_line(&mut self.output, &self.ledger.closing())?;
        self.flush()
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }
}

/// Writes a value as one line of JSON, in one write.
pub(crate) fn write_line(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    output.write_all(&line)
}
