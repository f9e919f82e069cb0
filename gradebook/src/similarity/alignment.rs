//! Lines up the two sides of a match, so that a line stands beside its partner whatever was put between them.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::passages::Excerpt;

/// Aligning takes quadratic time, so longer excerpts are aligned in pieces of this many lines.
const MAX_LINES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
}

pub struct Row<'a> {
    pub sides: [Option<Line<'a>>; 2],
    /// Both sides have a line, and those are the same but for names, strings and layout.
    pub is_shared: bool,
}

/// Blank lines are left out.
pub fn align<'a>(excerpts: &[Excerpt<'a>; 2]) -> Vec<Row<'a>> {
    let [first, second] = excerpts.each_ref().map(written_lines);
    let mut rows = Vec::new();
    for start in (0..first.len().max(second.len())).step_by(MAX_LINES) {
        let pieces =
            [&first, &second].map(|lines| &lines[start.min(lines.len())..(start + MAX_LINES).min(lines.len())]);
        align_pieces(pieces, &mut rows);
    }
    rows
}

/// What a line is compared by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Shape<'a> {
    Code(u64),
    /// A comment or a docstring, which only its very words match.
    Words(&'a str),
}

fn written_lines<'a>(excerpt: &Excerpt<'a>) -> Vec<(Line<'a>, Shape<'a>)> {
    let mut lines = Vec::new();
    for ((number, &text), shape) in (excerpt.first_line..).zip(&excerpt.lines).zip(excerpt.shapes) {
        if !text.trim().is_empty() {
            lines.push((Line { number, text }, shape.map_or(Shape::Words(text.trim()), Shape::Code)));
        }
    }
    lines
}

fn align_pieces<'a>(pieces: [&[(Line<'a>, Shape)]; 2], rows: &mut Vec<Row<'a>>) {
    let [first_shapes, second_shapes] = pieces.map(|lines| lines.iter().map(|(_, shape)| *shape).collect::<Vec<_>>());
    for change in capture_diff_slices(Algorithm::Myers, &first_shapes, &second_shapes) {
        let stretches = [&pieces[0][change.old_range()], &pieces[1][change.new_range()]];
        for index in 0..stretches[0].len().max(stretches[1].len()) {
            let sides = stretches.map(|lines| lines.get(index).map(|(line, _)| *line));
            rows.push(Row { sides, is_shared: change.tag() == DiffTag::Equal });
        }
    }
}
