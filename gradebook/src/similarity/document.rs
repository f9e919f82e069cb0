//! One student's code, made ready for comparing.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use sealmark_formats::plan::Student;

use super::fingerprints;
use super::tokens::{Token, Tokenizer};
use crate::terminal::warn;

/// How much of one student's source is compared.
const MAX_SOURCE_BYTES: usize = 1 << 20;

pub struct Document {
    pub student: Student,
    pub files: Vec<HashedFile>,
}

pub struct HashedFile {
    pub path: String,
    pub text: String,
    /// The line of each token.
    pub lines: Vec<u32>,
    /// For each line, a hash of its tokens without the chosen names. `None` for a line with no code.
    pub shapes: Vec<Option<u64>>,
    /// The hash of the gram that starts at each token, unless that is starter code.
    pub grams: Vec<Option<u64>>,
}

impl Document {
    /// `sources` has each file's path and text.
    pub fn new(
        student: Student,
        mut sources: Vec<(String, String)>,
        tokenizer: &Tokenizer,
        starter_grams: &HashSet<u64>,
    ) -> Self {
        // The smallest first, so that a huge file cannot crowd the real work out.
        sources.sort_by_key(|(_, text)| text.len());
        let mut bytes_left = MAX_SOURCE_BYTES;
        let mut files = Vec::new();
        for (path, text) in sources {
            if text.len() > bytes_left {
                let reason = "the submission has more than 1 MiB of source";
                warn(format_args!("{}: {path} is not compared, because {reason}", student.label()));
                continue;
            }
            bytes_left -= text.len();
            let tokens = tokenizer.tokens_of_file(&path, &text);
            let lines = tokens.iter().map(|token| token.line).collect();
            let grams = fingerprints::without_starter(&fingerprints::grams(&tokens), starter_grams);
            let shapes = line_shapes(&text, &tokens);
            files.push(HashedFile { path, text, lines, shapes, grams });
        }
        Self { student, files }
    }

    /// Those of all its files, each once.
    pub fn fingerprints(&self) -> Vec<u64> {
        let mut all: Vec<u64> = self.files.iter().flat_map(|file| fingerprints::winnow(&file.grams)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

fn line_shapes(text: &str, tokens: &[Token]) -> Vec<Option<u64>> {
    let mut shapes = vec![None; text.split('\n').count()];
    for line in tokens.chunk_by(|a, b| a.line == b.line) {
        let mut hasher = DefaultHasher::new();
        for token in line {
            (!token.chosen).then_some(token.code).hash(&mut hasher);
        }
        shapes[line[0].line as usize - 1] = Some(hasher.finish());
    }
    shapes
}
