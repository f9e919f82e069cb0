//! All that passed between the host and a program, and the transcript of it.

use std::io;

use sealmark_formats::frame::{Detail, TranscriptPart};
use sealmark_formats::plan::Turn;

use crate::job::outcome::{cut, cut_bytes};
use crate::process::student::{Halt, Output, ProgramRun};

/// A transcript has no more typed lines than this.
const MAX_TYPED_SHOWN: usize = 60;
/// What a transcript shows in place of Ctrl-D.
const END_OF_INPUT: &str = "(end of input)";

#[derive(Default)]
pub struct Exchange {
    /// All of stdout.
    pub printed: Vec<u8>,
    pub stderr: Vec<u8>,
    typed: Vec<TypedLine>,
}

struct TypedLine {
    /// How much had been printed by then.
    after_bytes: usize,
    shown: String,
}

impl Exchange {
    pub fn add_output(&mut self, output: Output) {
        self.printed.extend(output.stdout);
        self.stderr.extend(output.stderr);
    }

    /// Gives the program each turn's input once it asks for some. What it is expected to print is the judge's affair.
    pub fn hold(&mut self, run: &mut ProgramRun<'_, '_>, turns: &[Turn]) -> io::Result<Halt> {
        for turn in turns {
            let line = match turn {
                Turn::Send { line } => Some(line.as_str()),
                Turn::EndInput => None,
                Turn::Expect { .. } | Turn::Regex { .. } | Turn::AsksAgain | Turn::Ends => continue,
            };
            match run.until_it_asks()? {
                Halt::WaitsForInput => self.add_output(run.take_output()),
                halt => return Ok(halt),
            }
            self.typed
                .push(TypedLine { after_bytes: self.printed.len(), shown: line.unwrap_or(END_OF_INPUT).to_owned() });
            match line {
                Some(line) => run.type_line(line)?,
                None => return run.finish(),
            }
        }
        run.until_it_asks()
    }

    /// What was printed before each typed line, and after the last.
    fn stretches(&self) -> impl Iterator<Item = &[u8]> {
        let typed_at = || self.typed.iter().map(|line| line.after_bytes);
        let starts = [0].into_iter().chain(typed_at());
        let ends = typed_at().chain([self.printed.len()]);
        starts.zip(ends).map(|(start, end)| &self.printed[start..end])
    }

    pub fn outputs(&self) -> Vec<Vec<u8>> {
        self.stretches().map(<[u8]>::to_vec).collect()
    }

    /// Shows about `limit` characters of each stream. With `as_transcript`, the input stands among the output.
    pub fn show(&self, detail: &mut Detail, as_transcript: bool, limit: usize) {
        let shown = |bytes: &[u8]| (!bytes.is_empty()).then(|| cut_bytes(bytes, limit));
        detail.stderr = shown(&self.stderr);
        if as_transcript {
            detail.transcript = self.transcript(limit);
        } else {
            detail.stdout = shown(&self.printed);
        }
    }

    /// Each part gets an equal share of the room, so that a long menu cannot crowd out the rest.
    fn transcript(&self, limit: usize) -> Vec<TranscriptPart> {
        let share = limit / self.typed.len().clamp(1, MAX_TYPED_SHOWN);
        let mut parts = Vec::new();
        for (index, printed) in self.stretches().enumerate().take(MAX_TYPED_SHOWN + 1) {
            if !printed.is_empty() {
                parts.push(TranscriptPart::Printed(cut_bytes(printed, share)));
            }
            match self.typed.get(index) {
                Some(_) if index == MAX_TYPED_SHOWN => parts.push(TranscriptPart::Typed("...\n".to_owned())),
                Some(line) => parts.push(TranscriptPart::Typed(cut(&line.shown, share / 2) + "\n")),
                None => {}
            }
        }
        parts
    }
}
