//! A workbook with the grades, the cases, and what they were made from.

use std::iter::once;

use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::{tables, xml};
use crate::cells::Cell;
use crate::class_results::ClassResults;
use crate::error::Result;
use crate::provenance;

/// Excel's limits are 1,048,576 rows and 32,767 UTF-16 units in a cell.
const MAX_ROWS: usize = 1_000_000;
const MAX_CHARACTERS: usize = 16_000;
const MAX_COLUMN_PIXELS: u32 = 480;

pub fn render(class: &ClassResults) -> Result<Vec<u8>> {
    let mut workbook = Workbook::new();
    add_sheet(&mut workbook, "grades", tables::grades(class))?;

    let mut cases = Vec::new();
    for student in class.detailed_students() {
        cases.extend(tables::case_rows(&student?));
    }
    let mut cases = cases.into_iter().peekable();
    for number in 1.. {
        let name = if number == 1 { "cases".to_owned() } else { format!("cases {number}") };
        let titles = tables::CASE_TITLES.map(Cell::text).to_vec();
        add_sheet(&mut workbook, &name, once(titles).chain(cases.by_ref().take(MAX_ROWS)))?;
        if cases.peek().is_none() {
            break;
        }
    }

    let mut about = vec![vec![Cell::text("fact"), Cell::text("value")]];
    for (label, value) in provenance::facts(class) {
        about.push(vec![Cell::Text(label), Cell::Text(value)]);
    }
    add_sheet(&mut workbook, "about", about)?;
    Ok(workbook.save_to_buffer()?)
}

/// The first row has the titles.
fn add_sheet(workbook: &mut Workbook, name: &str, rows: impl IntoIterator<Item = Vec<Cell>>) -> Result<(), XlsxError> {
    let sheet = workbook.add_worksheet().set_name(name)?;
    sheet.set_row_format(0, &Format::new().set_bold())?;
    sheet.set_freeze_panes(1, 1)?;
    for (row, cells) in (0..).zip(rows) {
        for (column, cell) in (0..=u16::MAX).zip(cells) {
            match cell {
                Cell::Empty => {}
                Cell::Number(number) => {
                    sheet.write_number(row, column, number)?;
                }
                // A string cell is never computed, whatever it starts with.
                Cell::Text(text) | Cell::Verbatim(text) => {
                    let text: String = xml::legal_characters(&text).chars().take(MAX_CHARACTERS).collect();
                    sheet.write_string(row, column, text)?;
                }
            }
        }
    }
    sheet.set_autofit_max_width(MAX_COLUMN_PIXELS).autofit();
    Ok(())
}
