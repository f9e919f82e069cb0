//! Reads a record line by line.

use std::io::{self, BufRead, Read};

use sealmark_formats::frame;
use sealmark_formats::record::{Closing, FORMAT, Header, UnitResult, VERSION};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::ledger::{Ledger, Mismatch};

/// The longest line of a record.
const MAX_LINE_BYTES: usize = frame::MAX_PLAN_BYTES;

/// Why a record cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the record: {0}")]
    Io(#[from] io::Error),
    #[error("the record is empty: give the record.jsonl of a results folder, or the output of sealmark run")]
    Empty,
    #[error("record line {0} is longer than {MAX_LINE_BYTES} bytes: give the record.jsonl of a results folder")]
    TooLong(usize),
    #[error("record line 1 is not a record's header: give the record.jsonl of a results folder, with its first line")]
    NoHeader,
    #[error("the record has format version {0}, and this release reads up to {VERSION}: upgrade sealmark")]
    Newer(u32),
    #[error("record line {line} is not valid ({source}): restore the file, or grade again")]
    Invalid { line: usize, source: serde_json::Error },
    #[error("record line {line} does not belong: {source}. Restore the file, or grade again")]
    Foreign { line: usize, source: Mismatch },
    #[error("the record does not match its digest, so it was changed after grading: restore the file, or grade again")]
    Altered,
    #[error("record line {0} comes after the closing line: to join the records of shards, use sealmark merge")]
    Trailing(usize),
}

/// Yields a record's units, each checked against the header.
///
/// A record that was cut short, or that lacks some lines, can be read. It has no [`Reader::closing`].
pub struct Reader<R> {
    lines: Lines<R>,
    ledger: Ledger,
    closing: Option<Closing>,
}

/// What the header of every version has, whatever else it holds.
#[derive(Deserialize)]
struct FormatAndVersion {
    format: String,
    version: u32,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header, and leaves the reader at the first unit.
    pub fn open(input: R) -> Result<(Header, Self), Error> {
        let mut lines = Lines::new(input);
        if !lines.advance()? {
            return Err(Error::Empty);
        }
        let version = match lines.parse() {
            Ok(FormatAndVersion { format, version }) if format == FORMAT => version,
            _ => return Err(Error::NoHeader),
        };
        if version > VERSION {
            return Err(Error::Newer(version));
        }
        let header: Header = lines.parse()?;
        // The header can be far longer than any other line, so its buffer is given back.
        lines.text = Vec::new();
        let ledger = Ledger::new(&header);
        Ok((header, Self { lines, ledger, closing: None }))
    }

    /// The next unit, or `None` at the end.
    pub fn next_unit(&mut self) -> Result<Option<UnitResult>, Error> {
        if !self.lines.advance()? {
            return Ok(None);
        }
        let not_a_unit = match self.lines.parse::<UnitResult>() {
            Ok(unit) => {
                self.ledger.enter(&unit).map_err(|source| Error::Foreign { line: self.lines.number, source })?;
                return Ok(Some(unit));
            }
            Err(error) => error,
        };
        if let Ok(closing) = self.lines.parse::<Closing>() {
            self.check_closing(closing)?;
            return Ok(None);
        }
        if self.lines.is_torn() { Ok(None) } else { Err(not_a_unit) }
    }

    /// The closing line, once every unit that it counts has been read and has matched its digest.
    pub fn closing(&self) -> Option<&Closing> {
        self.closing.as_ref()
    }

    /// Where the line that was read last starts.
    pub(crate) fn offset(&self) -> u64 {
        self.lines.offset()
    }

    fn check_closing(&mut self, stated: Closing) -> Result<(), Error> {
        if self.lines.advance()? {
            return Err(Error::Trailing(self.lines.number));
        }
        let found = self.ledger.closing();
        if found.units < stated.units {
            // Lines were taken out, as by `grep`. The rest can be scored, but the digest cannot be checked.
            return Ok(());
        }
        if found != stated {
            return Err(Error::Altered);
        }
        self.closing = Some(stated);
        Ok(())
    }
}

/// The lines of a file that are not blank, each of bounded length.
pub(crate) struct Lines<R> {
    input: R,
    /// The current line, with its line end.
    text: Vec<u8>,
    /// Of the current line, from 1.
    number: usize,
    bytes_read: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, text: Vec::new(), number: 0, bytes_read: 0 }
    }

    /// Moves to the next line that is not blank. False at the end of the input.
    pub fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.number += 1;
            self.text.clear();
            let length = (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.text)?;
            self.bytes_read += length as u64;
            if length == 0 {
                return Ok(false);
            }
            if length > MAX_LINE_BYTES {
                return Err(Error::TooLong(self.number));
            }
            if !self.text.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    /// Where the current line starts.
    pub fn offset(&self) -> u64 {
        self.bytes_read - self.text.len() as u64
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.text).map_err(|source| Error::Invalid { line: self.number, source })
    }

    /// Whether the input ended inside the current line.
    fn is_torn(&self) -> bool {
        !self.text.ends_with(b"\n")
    }
}

#[cfg(test)]
mod tests;
