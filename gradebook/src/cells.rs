//! The cells of a spreadsheet that sealmark writes, and CSV in which text stays text.

use sealmark_formats::terminal::printable_lines;

use crate::rational::Rounded;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Number(f64),
    /// Anyone's text. It is never a formula.
    Text(String),
    /// What an LMS must get back exactly as it is.
    Verbatim(String),
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn text_or_empty(text: Option<impl Into<String>>) -> Self {
        text.map_or(Self::Empty, Self::text)
    }

    pub fn number_or_empty(number: Option<Rounded>) -> Self {
        number.map_or(Self::Empty, |number| Self::Number(number.0))
    }

    fn csv_field(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) if is_formula(text) => format!("'{}", printable_lines(text)),
            Self::Text(text) => printable_lines(text).into_owned(),
            Self::Verbatim(text) => text.clone(),
        }
    }
}

/// Whether a spreadsheet could compute this text. A lone dash, which Moodle writes for "never", is safe.
fn is_formula(text: &str) -> bool {
    text != "-" && (text.starts_with('\t') || text.trim_start().starts_with(['=', '+', '-', '@']))
}

pub fn to_csv(rows: impl IntoIterator<Item = impl AsRef<[Cell]>>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        // Writing to memory cannot fail.
        let _ = writer.write_record(row.as_ref().iter().map(Cell::csv_field));
    }
    writer.into_inner().unwrap_or_default()
}
