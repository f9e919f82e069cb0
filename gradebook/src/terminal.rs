//! Writing to a terminal: no control codes from anyone's text, and no panic on a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use sealmark_formats::terminal::{printable, say_one_line};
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
pub fn write_table(columns: &[(&str, Align)], rows: &[Vec<String>], output: &mut dyn Write) -> io::Result<()> {
    // The titles' line comes first. Each line is built column by column.
    let mut lines: Vec<Vec<String>> = vec![Vec::new(); 1 + rows.len()];
    for (column, &(title, align)) in columns.iter().enumerate() {
        if rows.iter().all(|row| row[column].is_empty()) {
            continue;
        }
        let mut cells = vec![printable(title)];
        cells.extend(rows.iter().map(|row| printable(&row[column])));
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(&cells) {
            line.push(pad(cell, width, align));
        }
    }
    for line in lines {
        writeln!(output, "{}", line.join("  ").trim_end())?;
    }
    Ok(())
}
