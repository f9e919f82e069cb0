//! Reads CSV and TSV, and works out which delimiter a file uses.

use std::collections::HashMap;

use super::contents::{MAX_CELLS, MAX_ROW_BYTES, Problem, Row, Spreadsheet};
use crate::text;

/// How a PDF, an old or encrypted workbook, and a gzip file start.
const OTHER_FORMATS: [&[u8]; 3] = [b"%PDF", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"];
/// Of those that cut a file equally well, the last wins.
const DELIMITERS: [u8; 3] = *b",\t;";
const ROWS_SAMPLED: usize = 200;
/// A row that is added to every file. If it does not come back, a quote that is never closed has swallowed it.
const END_MARK: &str = "end";

pub fn read(bytes: &[u8]) -> Result<Spreadsheet, Problem> {
    if OTHER_FORMATS.iter().any(|magic| bytes.starts_with(magic)) {
        return Err(Problem::Format);
    }
    // Decoding and cutting a line take many times its size, so a huge one is refused as it is.
    if let Some(line) = first_long_line(bytes) {
        return Err(Problem::LongRow(line));
    }
    let text::Decoded { mut text, encoding } = text::decode(bytes);
    // Fixed-width exports pad their cells with zero bytes, but never put one inside a word.
    let splits_word = |bytes: &[u8]| bytes[1] == 0 && bytes[0].is_ascii_alphabetic() && bytes[2].is_ascii_alphabetic();
    if text.as_bytes().windows(3).any(splits_word) {
        return Err(Problem::NotText);
    }
    text.retain(|c| c != '\0');
    let declared = take_declared_delimiter(&mut text);
    let sampled = text.char_indices().nth(MAX_ROW_BYTES).map_or(text.len(), |(end, _)| end);
    let delimiter = best_delimiter(&text[..sampled], declared);
    text.push('\n');
    text.push_str(END_MARK);
    let mut rows = Vec::new();
    let mut cell_count = 0;
    for row in parse_rows(&text, delimiter) {
        cell_count += row.cells.len();
        if cell_count > MAX_CELLS {
            return Err(Problem::TooLarge);
        }
        rows.push(row);
    }
    if let Some(last) = rows.pop()
        && last.cells != [END_MARK]
    {
        return Err(Problem::OpenQuote(last.line));
    }
    let bom = encoding_rs::Encoding::for_bom(bytes).is_some();
    Ok(Spreadsheet { rows, delimiter, bom, encoding })
}

fn first_long_line(bytes: &[u8]) -> Option<usize> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    // A block is twice the limit, for UTF-16. A line that covers none is short enough to be measured as a row.
    let block = bytes.chunks_exact(2 * MAX_ROW_BYTES).position(|block| !block.iter().any(is_line_end))?;
    let before = &bytes[..block * 2 * MAX_ROW_BYTES];
    Some(1 + before.iter().filter(|byte| **byte == b'\n').count())
}

/// Removes Excel's first line `sep=;`. Its line end stays, so that lines keep their numbers.
fn take_declared_delimiter(text: &mut String) -> Option<u8> {
    let &[delimiter, b'\n', ..] = text.strip_prefix("sep=")?.as_bytes() else {
        return None;
    };
    text.drain(.."sep=;".len());
    Some(delimiter)
}

/// The declared delimiter, or else the one that cuts most evenly. A file of one column has `,`.
fn best_delimiter(text: &str, declared: Option<u8>) -> u8 {
    let most_even = || DELIMITERS.into_iter().max_by_key(|delimiter| evenness(text, *delimiter));
    let best = declared.or_else(most_even);
    best.filter(|delimiter| evenness(text, *delimiter).is_some()).unwrap_or(b',')
}

/// How well a delimiter cuts the first rows. More is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Evenness {
    /// How many rows it cuts cleanly into `width` cells.
    rows: usize,
    width: usize,
}

/// `None` if the delimiter cuts no row at all.
fn evenness(text: &str, delimiter: u8) -> Option<Evenness> {
    // The wrong delimiter leaves quotes inside the cells.
    let is_clean = |cell: &String| !cell.contains('"') || cell.starts_with("=\"");
    let mut clean_rows_by_width = HashMap::new();
    for row in parse_rows(text, delimiter).take(ROWS_SAMPLED).filter(|row| row.cells.len() > 1) {
        let clean_rows = clean_rows_by_width.entry(row.cells.len()).or_insert(0);
        if row.cells.iter().all(is_clean) {
            *clean_rows += 1;
        }
    }
    clean_rows_by_width.into_iter().map(|(width, rows)| Evenness { rows, width }).max()
}

fn parse_rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    reader.into_records().map_while(Result::ok).map(|record| {
        // A record's position is before the blank lines that precede it.
        let position = record.position().cloned().unwrap_or_else(csv::Position::new);
        let blank_lines = text.bytes().skip(position.byte() as usize).take_while(|byte| *byte == b'\n').count();
        Row { line: position.line() as usize + blank_lines, cells: record.iter().map(str::to_owned).collect() }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str) -> Vec<Vec<String>> {
        read(text.as_bytes()).unwrap().rows.into_iter().map(|row| row.cells).collect()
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
        let table = read(b"\xef\xbb\xbfa;b\r\n\r\n\"1\r\n2\";3\r\n4;5\r\n").unwrap();
        assert_eq!((table.delimiter, table.bom), (b';', true));
        assert_eq!(table.rows.iter().map(|row| row.line).collect::<Vec<_>>(), [1, 3, 5]);
    }

    #[test]
    fn a_huge_row_is_refused_with_its_line_before_it_is_decoded() {
        for filler in [b'x', b',', b'"', 0xe9] {
            let mut bytes = b"id,name\n1,Ada\n".to_vec();
            bytes.resize(5 * MAX_ROW_BYTES, filler);
            assert!(matches!(read(&bytes), Err(Problem::LongRow(3))), "{filler}");
        }
        assert_eq!(cells(&"x".repeat(MAX_ROW_BYTES - 1)).len(), 1);
    }

    #[test]
    fn an_open_quote_is_refused_with_its_line() {
        assert!(matches!(read(b"id,name\n1,\"Ada\n2,Ben\n"), Err(Problem::OpenQuote(2))));
    }
}
