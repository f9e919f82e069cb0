//! The leads, as text and as JSON.

use std::io::{self, Write};

use sealmark_formats::terminal::printable;
use serde::Serialize;
use unicode_width::UnicodeWidthChar;

use super::alignment::{self, Line};
use super::passages::Excerpt;
use crate::terminal::{Align, pad, printable_json};
use crate::wording::count;

pub const CAUTION: &str = "These are leads, not verdicts. Short exercises have few natural solutions, and a lecture or \
    a tutor can give two students the same one. Read the code, and talk to the students.";
/// The terminal columns that each student's code gets.
const SIDE_WIDTH: usize = 58;
/// For each pair, in a terminal. The page and the JSON have them all.
const MAX_LINES: usize = 40;

#[derive(Serialize)]
pub struct Listing<'a> {
    pub caution: &'static str,
    pub submissions: usize,
    /// There may be more than are listed.
    pub leads: usize,
    pub pairs: Vec<Pair<'a>>,
}

#[derive(Serialize)]
pub struct Pair<'a> {
    pub students: [&'a str; 2],
    pub names: [Option<&'a str>; 2],
    /// Each student's name and id.
    #[serde(skip)]
    pub labels: [String; 2],
    /// How much of each student's unusual code the other has too, in percent.
    pub shares: [u8; 2],
    pub score: f64,
    pub matches: Vec<[Excerpt<'a>; 2]>,
}

impl Pair<'_> {
    /// Whose file each side of a match is.
    pub fn titles(&self, excerpts: &[Excerpt; 2]) -> [String; 2] {
        [0, 1].map(|side| format!("{}: {}", self.names[side].unwrap_or(self.students[side]), excerpts[side].file))
    }
}

impl Listing<'_> {
    pub fn write_json(&self, output: &mut dyn Write) -> io::Result<()> {
        writeln!(output, "{}", printable_json(&serde_json::to_string(self)?))
    }

    pub fn write_text(&self, output: &mut dyn Write) -> io::Result<()> {
        let compared = count(self.submissions, "submission");
        if self.leads == 0 {
            return writeln!(output, "Compared {compared}. No pair shares much unusual code.");
        }
        writeln!(output, "Compared {compared}. Showing {} of {}.", self.pairs.len(), count(self.leads, "lead"))?;
        writeln!(output, "{CAUTION}")?;
        for (rank, pair) in (1..).zip(&self.pairs) {
            write_pair(rank, pair, output)?;
        }
        Ok(())
    }
}

fn write_pair(rank: usize, pair: &Pair, output: &mut dyn Write) -> io::Result<()> {
    let [first, second] = pair.labels.each_ref().map(|label| printable(label));
    let [first_share, second_share] = pair.shares;
    writeln!(output, "\n{rank}. {first} and {second} share {first_share}% and {second_share}% of their unusual code")?;
    let mut rows = pair.matches.iter().flat_map(|excerpts| side_by_side(pair, excerpts));
    for [left, right] in rows.by_ref().take(MAX_LINES) {
        let line = format!("  {} | {}", pad(&fit_to_side(&left), SIDE_WIDTH, Align::Left), fit_to_side(&right));
        writeln!(output, "{}", line.trim_end())?;
    }
    let left_out = rows.count();
    if left_out > 0 {
        writeln!(output, "  and {}; -o FILE writes a page with them all", count(left_out, "more line"))?;
    }
    Ok(())
}

fn side_by_side(pair: &Pair, excerpts: &[Excerpt; 2]) -> Vec<[String; 2]> {
    let numbered = |Line { number, text }| format!("{number:>4}  {}", text.replace('\t', "    "));
    let mut rows = vec![pair.titles(excerpts)];
    for row in alignment::align(excerpts) {
        rows.push(row.sides.map(|line| line.map(numbered).unwrap_or_default()));
    }
    rows
}

fn fit_to_side(line: &str) -> String {
    let line = printable(line);
    let mut width = 0;
    for (index, letter) in line.char_indices() {
        width += letter.width().unwrap_or(0);
        if width >= SIDE_WIDTH {
            return format!("{}…", &line[..index]);
        }
    }
    line.into_owned()
}
