//! Reads an xlsx workbook as the text that the teacher sees in its cells.

use std::io::{self, Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use super::contents::{MAX_BYTES, MAX_CELLS, Problem, Row, Spreadsheet};

/// Reads the first visible sheet that has content.
pub fn read(bytes: &[u8]) -> Result<Spreadsheet, Problem> {
    check_unpacked_size(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes))?;
    let mut rows = Vec::new();
    for sheet in book.sheets_metadata().to_vec() {
        if rows.is_empty() && sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet {
            rows = sheet_rows(&mut book, &sheet.name)?;
        }
    }
    Ok(Spreadsheet { rows, delimiter: b',', bom: false, encoding: "UTF-8" })
}

/// A workbook is a zip, and `calamine` unpacks it without a limit.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Problem> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| Problem::Format)?;
    let mut room = MAX_BYTES + 1;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|_| Problem::Format)?;
        room -= io::copy(&mut entry.take(room), &mut io::sink())?;
        if room == 0 {
            return Err(Problem::TooLarge);
        }
    }
    Ok(())
}

/// Reads cell by cell, since one cell far down a sheet would make the whole range huge.
fn sheet_rows(book: &mut Xlsx<Cursor<&[u8]>>, name: &str) -> Result<Vec<Row>, Problem> {
    let mut reader = book.worksheet_cells_reader(name)?;
    let mut rows: Vec<Row> = Vec::new();
    let mut cell_count = 0;
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let text = shown(cell.get_value().clone().into(), format.map_or("", |format| &format.format_code));
        if text.is_empty() {
            continue;
        }
        let line = cell.get_position().0 as usize + 1;
        let column = cell.get_position().1 as usize;
        let mut row = rows.pop_if(|row| row.line == line).unwrap_or(Row { line, cells: Vec::new() });
        if column >= row.cells.len() {
            cell_count += column + 1 - row.cells.len();
            if cell_count > MAX_CELLS {
                return Err(Problem::TooLarge);
            }
            row.cells.resize(column + 1, String::new());
        }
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
