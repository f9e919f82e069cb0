//! Writes the journal, which keeps each unit as soon as it finishes, so that a stopped run can be resumed.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sealmark_formats::record::{Header, UnitResult};

use crate::writer::write_line;

/// Headers and units, in order of completion, from every run since the last whole one.
pub(crate) struct Journal {
    file: BufWriter<File>,
    path: PathBuf,
}

impl Journal {
    /// Opens or makes the journal, and adds this run's header to it.
    pub fn append(path: &Path, header: &Header) -> io::Result<Self> {
        let file = open_with_header(path, header).map_err(|error| with_path(path, error))?;
        Ok(Self { file, path: path.to_owned() })
    }

    pub fn write(&mut self, unit: &UnitResult) -> io::Result<()> {
        write_line(&mut self.file, unit).map_err(|error| with_path(&self.path, error))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|error| with_path(&self.path, error))
    }
}

fn open_with_header(path: &Path, header: &Header) -> io::Result<BufWriter<File>> {
    let file = File::options().append(true).create(true).open(path)?;
    let has_earlier_run = file.metadata()?.len() > 0;
    let mut file = BufWriter::new(file);
    if has_earlier_run {
        // That run may have ended inside a line.
        file.write_all(b"\n")?;
    }
    write_line(&mut file, header)?;
    Ok(file)
}

fn with_path(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
