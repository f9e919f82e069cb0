//! What reading a spreadsheet gives, in either format: rows of text, or a problem.

use std::io;

use calamine::XlsxError;

use crate::text;

/// The largest file, and the most that a workbook may unpack to.
pub const MAX_BYTES: u64 = 64 << 20;
pub const MAX_CELLS: usize = 4_000_000;
pub const MAX_ROW_BYTES: usize = 1 << 20;

/// The rows of a file, and the form that it was saved in.
#[derive(Clone, Debug, PartialEq)]
pub struct Spreadsheet {
    /// Without the rows that are blank. Rows may differ in length.
    pub rows: Vec<Row>,
    /// `,` `;` or a tab. A workbook has `,`.
    pub delimiter: u8,
    /// The file starts with a byte order mark.
    pub bom: bool,
    /// As in [`crate::text::Decoded`].
    pub encoding: &'static str,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The line of the file, or the row of the sheet, from 1.
    pub line: usize,
    /// As written, with any spaces around them.
    pub cells: Vec<String>,
}

impl Row {
    pub(super) fn check_length(&self) -> Result<(), Problem> {
        let bytes: usize = self.cells.iter().map(|cell| cell.len() + 1).sum();
        if bytes > MAX_ROW_BYTES { Err(Problem::LongRow(self.line)) } else { Ok(()) }
    }

    /// The cell without the spaces around it, or nothing past the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// The cell without what keeps it text: Excel's `="007"` or `'007`, or the `#` that Brightspace puts before its ids.
    pub fn bare_text(&self, column: usize) -> &str {
        let cell = self.cell(column);
        let unwrapped = cell.strip_prefix("=\"").and_then(|cell| cell.strip_suffix('"'));
        unwrapped.unwrap_or(cell).trim_start_matches(['#', '\''])
    }

    /// The cell as an id. pandas writes `4101.0` in a column that has an empty cell, as Canvas's row of points has.
    pub fn id(&self, column: usize) -> &str {
        let text = self.bare_text(column);
        text.strip_suffix(".0").filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(text)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    #[error("the table is larger than {} MiB or {MAX_CELLS} cells: keep only the columns needed", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {0} starts a row of more than {mib} MiB: is this the right file?", mib = MAX_ROW_BYTES >> 20)]
    LongRow(usize),
    #[error("this is not CSV, TSV or xlsx, or it has a password: save it as CSV")]
    Format,
    #[error("this {}", text::NOT_TEXT)]
    NotText,
    #[error("cannot read the workbook ({0}): save it as xlsx or CSV")]
    Workbook(#[from] XlsxError),
    #[error("line {0} opens a quote that is never closed: close or remove it")]
    OpenQuote(usize),
}
