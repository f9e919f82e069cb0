//! The leads, as text, as JSON and as a page.

use std::io::{self, Write};

use sealmark_formats::terminal::printable;
use serde::Serialize;
use unicode_width::UnicodeWidthChar;

use super::passages::Excerpt;
use crate::error::Result;
use crate::pages::template::Template;
use crate::terminal::{Align, pad, printable_json};
use crate::wording::count;

pub const CAUTION: &str = "These are leads, not verdicts. Short exercises have few natural solutions, and a lecture or \
    a tutor can give two students the same one. Read the code, and talk to the students.";
const HTML: &str = include_str!("../../pages/similarity.html");
const STYLE: &str = include_str!("../../pages/similarity.css");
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
    /// How much of each student's unusual code the other has too, in percent.
    pub shares: [u8; 2],
    pub score: f64,
    pub matches: Vec<[Excerpt<'a>; 2]>,
}

impl Listing<'_> {
    pub fn render_page(&self) -> Result<String> {
        Template::new(HTML, STYLE)?.render(self)
    }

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
    let [first, second] = pair.students.map(printable);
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
    let mut left = side(pair.students[0], &excerpts[0]);
    let mut right = side(pair.students[1], &excerpts[1]);
    let height = left.len().max(right.len());
    left.resize(height, String::new());
    right.resize(height, String::new());
    left.into_iter().zip(right).map(|(left, right)| [left, right]).collect()
}

/// A title, and then the excerpt's lines that are not blank, with their numbers.
fn side(student: &str, excerpt: &Excerpt) -> Vec<String> {
    let mut lines = vec![format!("{student}: {}", excerpt.file)];
    for (number, line) in (excerpt.first_line..).zip(&excerpt.lines) {
        if !line.trim().is_empty() {
            lines.push(format!("{number:>4}  {}", line.replace('\t', "    ")));
        }
    }
    lines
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
