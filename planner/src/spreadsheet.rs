//! Reads a teacher's spreadsheet as rows of text: CSV, TSV or xlsx, however it was saved.

mod contents;
mod delimited;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use contents::{MAX_BYTES, Problem};
pub use contents::{Row, Spreadsheet};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    path: PathBuf,
    problem: Problem,
}

/// Reads a file by its content, whatever its name. Of a workbook, it reads the first visible sheet with content.
pub fn read(path: &Path) -> Result<Spreadsheet, Error> {
    load(path).map_err(|problem| Error { path: path.to_owned(), problem })
}

fn load(path: &Path) -> Result<Spreadsheet, Problem> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Problem::TooLarge);
    }
    let mut sheet = if bytes.starts_with(ZIP_MAGIC) { workbook::read(&bytes)? } else { delimited::read(&bytes)? };
    sheet.rows.iter().try_for_each(Row::check_length)?;
    sheet.rows.retain(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()));
    tracing::debug!(?path, rows = sheet.rows.len(), sheet.encoding, "read a spreadsheet");
    Ok(sheet)
}
