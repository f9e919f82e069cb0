//! A teacher's spreadsheet as rows of text: CSV, TSV or xlsx, however it was saved.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use calamine::{Data, Reader, Xlsx, XlsxError};

use crate::text;

/// The largest file, and the most that a workbook may unpack to.
const MAX_BYTES: u64 = 64 << 20;
const MAX_CELLS: usize = 4_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    /// Without the rows that are blank. Rows may differ in length.
    pub rows: Vec<Row>,
    /// `,` `;` or a tab. A workbook has `,`.
    pub delimiter: u8,
    /// The file starts with a byte order mark.
    pub bom: bool,
    /// As in [`text::Decoded`].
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
    /// The cell without the spaces around it, or nothing past the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    #[error("the table is larger than {} MiB or {MAX_CELLS} cells: keep only the columns needed", MAX_BYTES >> 20)]
    TooLarge,
    #[error("this is not CSV, TSV or xlsx, or it has a password: save it as CSV")]
    Format,
    #[error("this {}", text::NOT_TEXT)]
    NotText,
    #[error("cannot read the workbook ({0}): save it as xlsx or CSV")]
    Workbook(#[from] XlsxError),
    #[error("line {0} opens a quote that is never closed: close or remove it")]
    OpenQuote(usize),
}

/// Reads a table by its content, whatever its name. Of a workbook, it reads the first visible sheet with content.
pub fn read(path: &Path) -> Result<Table, Error> {
    load(path).map_err(|problem| Error { path: path.to_owned(), problem })
}

fn load(path: &Path) -> Result<Table, Problem> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Problem::TooLarge);
    }
    let mut table = if bytes.starts_with(b"PK\x03\x04") { workbook(&bytes)? } else { delimited(&bytes)? };
    table.rows.retain(|row| row.cells.iter().any(|cell| !cell.trim().is_empty()));
    Ok(table)
}

fn delimited(bytes: &[u8]) -> Result<Table, Problem> {
    let text::Decoded { mut text, encoding } = text::decode(bytes);
    // The last two are an old or an encrypted workbook, and gzip.
    if [&b"%PDF"[..], b"\xd0\xcf\x11\xe0", b"\x1f\x8b"].iter().any(|magic| bytes.starts_with(magic)) {
        return Err(Problem::Format);
    }
    // Fixed-width exports pad their cells with zero bytes, but never put one inside a word.
    let splits_word = |bytes: &[u8]| bytes[1] == 0 && bytes[0].is_ascii_alphabetic() && bytes[2].is_ascii_alphabetic();
    if text.as_bytes().windows(3).any(splits_word) {
        return Err(Problem::NotText);
    }
    text.retain(|c| c != '\0');
    let delimiter = match text.as_bytes() {
        // Excel's hint. Its line end stays, so that lines keep their numbers.
        &[b's', b'e', b'p', b'=', delimiter, b'\n', ..] if delimiter.is_ascii() => {
            text.drain(..5);
            delimiter
        }
        _ => {
            [b';', b'\t', b','].into_iter().rev().max_by_key(|delimiter| regularity(&text, *delimiter)).unwrap_or(b',')
        }
    };
    let delimiter = if regularity(&text, delimiter).0 == 0 { b',' } else { delimiter };
    // A quote that is never closed swallows this last row.
    text.push_str("\nend");
    let (mut table, mut cells) = (Vec::new(), 0);
    for row in rows(&text, delimiter) {
        cells += row.cells.len();
        if cells > MAX_CELLS {
            return Err(Problem::TooLarge);
        }
        table.push(row);
    }
    if let Some(last) = table.pop().filter(|last| last.cells != ["end"]) {
        return Err(Problem::OpenQuote(last.line));
    }
    Ok(Table { rows: table, delimiter, bom: encoding_rs::Encoding::for_bom(bytes).is_some(), encoding })
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    reader.into_records().map_while(Result::ok).map(|record| {
        // A record's position is before the blank lines that precede it.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let blank = text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count();
        Row { line: line + blank, cells: record.iter().map(str::to_owned).collect() }
    })
}

/// How many of the first rows this delimiter cuts into the same number of cells, and that number.
fn regularity(text: &str, delimiter: u8) -> (usize, usize) {
    let mut widths = HashMap::new();
    // The wrong delimiter leaves quotes inside the cells.
    let is_clean = |cell: &String| !cell.contains('"') || cell.starts_with("=\"");
    for row in rows(text, delimiter).take(200).filter(|row| row.cells.len() > 1) {
        *widths.entry(row.cells.len()).or_insert(1) += usize::from(row.cells.iter().all(is_clean));
    }
    widths.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default()
}

fn workbook(bytes: &[u8]) -> Result<Table, Problem> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| Problem::Format)?;
    let mut room = MAX_BYTES + 1;
    for index in 0..archive.len() {
        room -= io::copy(&mut archive.by_index(index).map_err(|_| Problem::Format)?.take(room), &mut io::sink())?;
        if room == 0 {
            return Err(Problem::TooLarge);
        }
    }
    let mut book = Xlsx::new(Cursor::new(bytes))?;
    let mut rows = Vec::new();
    for sheet in book.sheets_metadata().to_vec() {
        if rows.is_empty()
            && sheet.visible == calamine::SheetVisible::Visible
            && sheet.typ == calamine::SheetType::WorkSheet
        {
            rows = sheet_rows(&mut book, &sheet.name)?;
        }
    }
    Ok(Table { rows, delimiter: b',', bom: false, encoding: "UTF-8" })
}

fn sheet_rows(book: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Vec<Row>, Problem> {
    let mut reader = book.worksheet_cells_reader(name)?;
    let (mut rows, mut cells) = (Vec::<Row>::new(), 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let text = shown(cell.get_value().clone().into(), format.map_or("", |format| &format.format_code));
        if text.is_empty() {
            continue;
        }
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        let mut row = rows.pop_if(|row| row.line == line).unwrap_or(Row { line, cells: Vec::new() });
        cells += (column + 1).saturating_sub(row.cells.len());
        if cells > MAX_CELLS {
            return Err(Problem::TooLarge);
        }
        row.cells.resize(row.cells.len().max(column + 1), String::new());
        row.cells[column] = text;
        rows.push(row);
    }
    Ok(rows)
}

/// A number in the format `00000` keeps the zeros that the teacher sees. Dates are written as ISO 8601.
fn shown(value: Data, format: &str) -> String {
    match value {
        Data::Float(_) | Data::Int(_) if format.len() < 32 && format.bytes().all(|byte| byte == b'0') => {
            let text = value.to_string();
            if text.bytes().all(|byte| byte.is_ascii_digit()) { format!("{text:0>0$}", format.len()) } else { text }
        }
        Data::DateTime(time) if time.is_datetime() => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
            }
        },
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str) -> Vec<Vec<String>> {
        delimited(text.as_bytes()).unwrap().rows.into_iter().map(|row| row.cells).collect()
    }

    #[test]
    fn the_delimiter_is_the_one_that_cuts_evenly() {
        assert_eq!(cells("name;id\nOkoro, Ada;007\nRuiz, Ben;008\n")[1], ["Okoro, Ada", "007"]);
        assert_eq!(cells("Class; term 1\nid,name\n1,\"a;b\"\n")[2], ["1", "a;b"]);
        assert_eq!(cells("id\tname\n1\ta, b, c")[1], ["1", "a, b, c"]);
        assert_eq!(cells("sep=;\na,b;c\n"), [["a,b", "c"]]);
    }

    #[test]
    fn the_form_of_the_file_is_kept() {
        let table = delimited(b"\xef\xbb\xbfa;b\r\n\r\n\"1\r\n2\";3\r\n4;5\r\n").unwrap();
        assert_eq!((table.delimiter, table.bom), (b';', true));
        assert_eq!(table.rows.iter().map(|row| row.line).collect::<Vec<_>>(), [1, 3, 5]);
    }

    #[test]
    fn an_open_quote_is_refused_with_its_line() {
        assert!(matches!(delimited(b"id,name\n1,\"Ada\n2,Ben\n"), Err(Problem::OpenQuote(2))));
    }
}
