//! The lines that two submissions share.

use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use super::document::Document;
use super::fingerprints::GRAM_TOKENS;
use super::rank::FingerprintIndex;

/// How many positions of one repeated gram are tried.
const MAX_POSITIONS: usize = 16;
/// Two matches with fewer grams than this between them are one, with a small edit in it.
const MAX_GAP: usize = 2 * GRAM_TOKENS;

#[derive(Debug, Serialize)]
pub struct Excerpt<'a> {
    pub file: &'a str,
    /// From 1.
    pub first_line: usize,
    pub last_line: usize,
    pub lines: Vec<&'a str>,
    /// What each of the lines is aligned by.
    #[serde(skip)]
    pub shapes: &'a [Option<u64>],
}

/// Where a gram stands in a document.
#[derive(Clone, Copy)]
struct Position {
    file: usize,
    gram: usize,
}

/// Grams in a row, in one file of a document.
struct Passage {
    file: usize,
    grams: Range<usize>,
}

struct Match {
    first: Passage,
    second: Passage,
}

/// The matching excerpts, in the first student's order.
pub fn shared<'a>(first: &'a Document, second: &'a Document, index: &FingerprintIndex) -> Vec<[Excerpt<'a>; 2]> {
    let positions = positions_of_grams(second);
    let mut matches = Vec::new();
    for (file, hashed) in first.files.iter().enumerate() {
        let mut start = 0;
        while start < hashed.grams.len() {
            let Some(theirs) = longest_match(&hashed.grams[start..], second, &positions) else {
                start += 1;
                continue;
            };
            let end = start + theirs.grams.len();
            if hashed.grams[start..end].iter().flatten().any(|&gram| index.is_unusual(gram)) {
                add_or_join(&mut matches, Match { first: Passage { file, grams: start..end }, second: theirs });
            }
            start = end;
        }
    }
    matches.iter().map(|found| [found.first.excerpt(first), found.second.excerpt(second)]).collect()
}

fn positions_of_grams(document: &Document) -> HashMap<u64, Vec<Position>> {
    let mut positions: HashMap<u64, Vec<Position>> = HashMap::new();
    for (file, hashed) in document.files.iter().enumerate() {
        for (gram, hash) in hashed.grams.iter().enumerate() {
            if let Some(hash) = hash {
                positions.entry(*hash).or_default().push(Position { file, gram });
            }
        }
    }
    positions
}

/// The longest passage of `other` that `grams` starts with. Of equally long ones, it is the earliest.
fn longest_match(grams: &[Option<u64>], other: &Document, positions: &HashMap<u64, Vec<Position>>) -> Option<Passage> {
    let first_gram = grams[0]?;
    let mut longest: Option<Passage> = None;
    for &Position { file, gram } in positions.get(&first_gram)?.iter().take(MAX_POSITIONS) {
        let theirs = &other.files[file].grams[gram..];
        let length = grams.iter().zip(theirs).take_while(|(a, b)| a.is_some() && a == b).count();
        if longest.as_ref().is_none_or(|longest| length > longest.grams.len()) {
            longest = Some(Passage { file, grams: gram..gram + length });
        }
    }
    longest
}

/// Joins a match to the one before it, if only a small edit lies between them on both sides.
fn add_or_join(matches: &mut Vec<Match>, next: Match) {
    match matches.last_mut() {
        Some(last) if last.first.is_continued_by(&next.first) && last.second.is_continued_by(&next.second) => {
            last.first.extend_over(&next.first);
            last.second.extend_over(&next.second);
        }
        _ => matches.push(next),
    }
}

impl Passage {
    fn is_continued_by(&self, next: &Self) -> bool {
        self.file == next.file && (self.grams.start..self.grams.end + MAX_GAP).contains(&next.grams.start)
    }

    fn extend_over(&mut self, next: &Self) {
        self.grams.end = self.grams.end.max(next.grams.end);
    }

    fn excerpt<'a>(&self, document: &'a Document) -> Excerpt<'a> {
        let file = &document.files[self.file];
        let last_gram = self.grams.end - 1;
        let first_line = file.lines[self.grams.start] as usize;
        let last_line = file.lines[last_gram + GRAM_TOKENS - 1] as usize;
        let lines = file.text.split('\n').take(last_line).skip(first_line - 1).collect();
        Excerpt { file: &file.path, first_line, last_line, lines, shapes: &file.shapes[first_line - 1..last_line] }
    }
}
