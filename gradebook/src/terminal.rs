//! Writing to a terminal: no control codes from anyone's text, and no panic on a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sealmark_formats::terminal::{printable, say_one_line};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::error::{Error, Result};

/// Writes data to stdout. A reader that has gone is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut output = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::writing(Path::new("stdout"))(error)),
        _ => Ok(()),
    }
}

pub fn warn(message: impl Display) {
    say_one_line(format_args!("warning: {message}"));
}

/// The same JSON, with the control characters escaped that JSON allows and a terminal obeys.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    let is_control = |letter: char| ('\u{7f}'..='\u{9f}').contains(&letter);
    if !json.contains(is_control) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for letter in json.chars() {
        if is_control(letter) {
            escaped.push_str(&format!("\\u{:04x}", letter as u32));
        } else {
            escaped.push(letter);
        }
    }
    escaped.into()
}

/// Writes a value as one line of [`printable_json`], piece by piece.
pub fn write_json(value: &impl Serialize, output: &mut dyn Write) -> io::Result<()> {
    struct Printable;

    impl serde_json::ser::Formatter for Printable {
        fn write_string_fragment<W: Write + ?Sized>(&mut self, output: &mut W, fragment: &str) -> io::Result<()> {
            output.write_all(printable_json(fragment).as_bytes())
        }
    }

    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, Printable))?;
    writeln!(output)
}

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// The text, filled with spaces until it takes `width` columns of a terminal.
pub fn pad(text: &str, width: usize, align: Align) -> String {
    let spaces = " ".repeat(width.saturating_sub(text.width()));
    match align {
        Align::Left => format!("{text}{spaces}"),
        Align::Right => format!("{spaces}{text}"),
    }
}

/// Writes rows under their titles, leaving out the columns that are empty.
///
/// `rows` is called twice, to measure them and to write them, so that a large table is never in memory whole.
pub fn write_table<Rows: Iterator<Item = Vec<String>>>(
    columns: &[(&str, Align)],
    rows: impl Fn() -> Rows,
    output: &mut dyn Write,
) -> io::Result<()> {
    // `None` for a column that is empty.
    let mut widths: Vec<Option<usize>> = vec![None; columns.len()];
    for row in rows() {
        for (column, cell) in row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let width = widths[column].get_or_insert_with(|| printable(columns[column].0).width());
            *width = printable(cell).width().max(*width);
        }
    }
    let titles = columns.iter().map(|(title, _)| title.to_string()).collect();
    for row in std::iter::once(titles).chain(rows()) {
        let mut line = Vec::new();
        for ((cell, width), (_, align)) in row.iter().zip(&widths).zip(columns) {
            line.extend(width.map(|width| pad(&printable(cell), width, *align)));
        }
        writeln!(output, "{}", line.join("  ").trim_end())?;
    }
    Ok(())
}
