//! Reads a record line by line.

use std::io::{self, BufRead, Read};

use sealmark_formats::frame;
use serde::Deserialize;

use crate::ledger::{Ledger, Mismatch};
use crate::record::{Closing, FORMAT, Header, Unit, VERSION};

/// The longest line of a record.
pub(crate) const MAX_LINE_BYTES: usize = frame::MAX_PLAN_BYTES;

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

impl<R: BufRead> Reader<R> {
    /// Reads the header, and leaves the reader at the first unit.
    pub fn open(input: R) -> Result<(Header, Self), Error> {
        #[derive(Deserialize)]
        struct Stamp {
            format: String,
            version: u32,
        }

        let mut lines = Lines::new(input);
        if !lines.advance()? {
            return Err(Error::Empty);
        }
        let header: Header = match lines.parse::<Stamp>() {
            Ok(stamp) if stamp.format == FORMAT && stamp.version > VERSION => return Err(Error::Newer(stamp.version)),
            Ok(stamp) if stamp.format == FORMAT => lines.parse()?,
            _ => return Err(Error::NoHeader),
        };
        lines.text = Vec::new();
        let ledger = Ledger::new(&header);
        Ok((header, Self { lines, ledger, closing: None }))
    }

    /// The next unit, or `None` at the end.
    pub fn next_unit(&mut self) -> Result<Option<Unit>, Error> {
        if !self.lines.advance()? {
            return Ok(None);
        }
        match self.lines.parse() {
            Ok(unit) => {
                self.ledger.enter(&unit).map_err(|source| Error::Foreign { line: self.lines.number, source })?;
                Ok(Some(unit))
            }
            Err(error) => match self.lines.parse() {
                Ok(closing) => self.close(closing).map(|()| None),
                Err(_) if self.lines.is_torn() => Ok(None),
                Err(_) => Err(error),
            },
        }
    }

    /// The closing line, once every unit that it counts has been read and has matched its digest.
    pub fn closing(&self) -> Option<&Closing> {
        self.closing.as_ref()
    }

    /// Where the line that was read last starts.
    pub(crate) fn offset(&self) -> u64 {
        self.lines.offset
    }

    fn close(&mut self, stated: Closing) -> Result<(), Error> {
        if self.lines.advance()? {
            return Err(Error::Trailing(self.lines.number));
        }
        let found = self.ledger.closing();
        if found.units < stated.units {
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
    text: Vec<u8>,
    number: usize,
    pub offset: u64,
    consumed: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input, text: Vec::new(), number: 0, offset: 0, consumed: 0 }
    }

    pub fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.number += 1;
            self.text.clear();
            let length = (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.text)?;
            self.offset = self.consumed;
            self.consumed += length as u64;
            match length {
                0 => return Ok(false),
                _ if length > MAX_LINE_BYTES => return Err(Error::TooLong(self.number)),
                _ if self.text.trim_ascii().is_empty() => {}
                _ => return Ok(true),
            }
        }
    }

    pub fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.text).map_err(|source| Error::Invalid { line: self.number, source })
    }

    fn is_torn(&self) -> bool {
        !self.text.ends_with(b"\n")
    }
}

#[cfg(test)]
mod tests;
