//! Turns a frame stream into a record.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use sealmark_formats::figure::{self, Figure};
use sealmark_formats::frame::{self, Frame, UnitEnd, UnitStart, Verdict};
use sealmark_formats::record::{self, GradedFile, HandedIn, UnitResult};
use sealmark_formats::{plan, stage_exe};
use tracing::debug;

use crate::case_results::{self, stream_error};
use crate::journal::Journal;
use crate::reorder::ReorderBuffer;
use crate::reuse::ReusableUnits;
use crate::writer::Writer;

const INPUT_BUFFER_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there are no frames: pipe the output of sealmark-harness in")]
    Empty,
    #[error("the input does not start with a frame stream's header: pipe the output of sealmark-harness in")]
    NoHeader,
    #[error(
        "the frames have format version {0}, and this release reads up to {newest}: upgrade sealmark",
        newest = frame::VERSION
    )]
    Newer(u32),
    #[error("the frames break off at frame {frame}: {reason}. The record has the units before it, and no closing line")]
    BrokenOff { frame: u64, reason: String },
    #[error("cannot write the record: {0}")]
    Write(#[from] io::Error),
}

/// Writes the record of the frames in `input`. If they break off, it has every unit that had started.
pub(crate) fn record(
    input: impl Read,
    output: impl Write,
    journal: Option<&Path>,
    reusable: &ReusableUnits,
) -> Result<(), Error> {
    let mut input = BufReader::with_capacity(INPUT_BUFFER_BYTES, input);
    let header = read_header(&mut input)?;
    debug!(students = header.plan.students.len(), items = header.plan.items.len(), "started the record");
    let journal = match journal {
        Some(path) => Some(Journal::append(path, &header)?),
        None => None,
    };
    let mut recording = Recording {
        input,
        frame_number: 1,
        header: &header,
        reusable,
        journal,
        writer: Writer::open(output, &header)?,
        reorder: ReorderBuffer::new(),
    };
    if let Err(error) = recording.record_units() {
        // The first failure is the one to report.
        let _ = recording.write_waiting_units();
        return Err(error);
    }
    let closing = recording.writer.ledger().closing();
    recording.writer.close()?;
    debug!(closing.units, closing.digest, "closed the record");
    Ok(())
}

/// Reads the first frame, and makes the record's header from it.
fn read_header(input: &mut impl Read) -> Result<record::Header, Error> {
    let header = match frame::read(input, frame::MAX_PLAN_BYTES) {
        Ok(Some(Frame::Header(header))) if header.format == frame::FORMAT => *header,
        Ok(None) => return Err(Error::Empty),
        _ => return Err(Error::NoHeader),
    };
    if header.version > frame::VERSION {
        return Err(Error::Newer(header.version));
    }
    Ok(record::Header {
        format: record::FORMAT.to_owned(),
        version: record::VERSION,
        sealmark: stage_exe::VERSION.to_owned(),
        isolation: header.isolation,
        sandbox: header.sandbox,
        interpreter: header.interpreter,
        tools: header.tools,
        plan: header.plan,
    })
}

/// A record in the making.
struct Recording<'a, R, W> {
    input: BufReader<R>,
    /// The frame that was asked for last, from 1.
    frame_number: u64,
    header: &'a record::Header,
    reusable: &'a ReusableUnits,
    journal: Option<Journal>,
    writer: Writer<W>,
    reorder: ReorderBuffer,
}

/// What a unit's frames said, after the one that started it.
#[derive(Default)]
struct UnitFrames {
    verdicts: Vec<Verdict>,
    notes: Vec<String>,
    figures: Vec<Figure>,
    end: UnitEnd,
}

impl<R: Read, W: Write> Recording<'_, R, W> {
    fn record_units(&mut self) -> Result<(), Error> {
        loop {
            match self.next_frame(frame::MAX_PLAN_BYTES)? {
                Frame::Unit(start) => self.record_unit(*start)?,
                Frame::Done => break,
                _ => return Err(self.broken_off("it belongs to no unit")),
            }
        }
        if let Some(sequence) = self.reorder.first_missing() {
            return Err(self.broken_off(format!("unit {sequence} of the plan never came")));
        }
        Ok(self.flush()?)
    }

    fn record_unit(&mut self, start: UnitStart) -> Result<(), Error> {
        let Some((_, planned)) = self.header.plan.locate(&start.plan) else {
            return Err(self.broken_off("its unit is not in the plan"));
        };
        if self.reorder.has_seen(start.sequence) {
            return Err(self.broken_off(format!("unit {} of the plan came twice", start.sequence)));
        }
        let mut frames = UnitFrames::default();
        let read = self.read_to_unit_end(planned, &mut frames);
        if read.is_err() {
            // The unit is recorded all the same, with the verdicts that did arrive.
            frames.end.broken = Some(stream_error("the frames broke off during this unit"));
        }
        self.finish_unit(start, planned, frames)?;
        read
    }

    fn read_to_unit_end(&mut self, planned: &plan::Unit, frames: &mut UnitFrames) -> Result<(), Error> {
        loop {
            match self.next_frame(frame::MAX_RESULT_BYTES)? {
                Frame::Verdict(verdict) => {
                    // One verdict too many is kept, which is enough to discredit the unit.
                    if frames.verdicts.len() <= planned.cases.len() {
                        frames.verdicts.push(*verdict);
                    }
                }
                Frame::Note(note) => {
                    if frames.notes.len() < frame::MAX_NOTES {
                        frames.notes.push(note);
                    }
                }
                Frame::Figure(figure) => {
                    if frames.figures.len() < figure::MAX_IN_A_UNIT {
                        frames.figures.push(figure);
                    }
                }
                Frame::End(end) => {
                    frames.end = end;
                    return Ok(());
                }
                _ => return Err(self.broken_off("the unit before it has not ended")),
            }
        }
    }

    /// Makes the unit's line, from its frames or from an earlier run, and writes it when its turn comes.
    fn finish_unit(&mut self, start: UnitStart, planned: &plan::Unit, frames: UnitFrames) -> Result<(), Error> {
        let UnitFrames { verdicts, notes, figures, mut end } = frames;
        let mut unit = UnitResult {
            student: start.plan.student,
            item: start.plan.item,
            unit: start.plan.unit,
            submission: start.plan.submission.digest.clone(),
            key: start.key,
            cases: Vec::new(),
            notes,
            figures,
            cpu_ms: end.cpu_ms,
            peak_bytes: end.peak_bytes,
            handed_in: None,
        };
        if end.reused
            && let Some(earlier) = self.reusable.get(&unit.key)
        {
            unit.cases = earlier.cases;
            unit.notes = earlier.notes;
            unit.figures = earlier.figures;
            unit.cpu_ms = earlier.cpu_ms;
            unit.peak_bytes = earlier.peak_bytes;
        } else {
            if end.reused {
                end.broken.get_or_insert_with(|| stream_error("the unit was skipped, but no earlier record has it"));
            }
            unit.cases = case_results::of_unit(planned, self.header.isolation, verdicts, end.broken);
            if let Some(journal) = &mut self.journal {
                journal.write(&unit)?;
            }
        }
        debug!(unit.student, unit.item, unit.unit, end.reused, "recorded a unit");
        // The journal has no need of the sources, since a resumed run's frames bring them again.
        let item = self.header.plan.items.iter().find(|item| item.name == unit.item);
        unit.handed_in = Some(handed_in(start.plan.submission, item.map_or(&[], |item| &item.files)));

        let mut due = self.reorder.offer(start.sequence, unit)?;
        while let Some(unit) = due {
            self.write(unit)?;
            due = self.reorder.pop_due()?;
        }
        Ok(())
    }

    fn write(&mut self, unit: UnitResult) -> Result<(), Error> {
        match self.writer.write(unit) {
            Ok(()) => Ok(()),
            Err(mismatch) if mismatch.kind() == io::ErrorKind::InvalidData => Err(self.broken_off(mismatch)),
            Err(error) => Err(Error::Write(error)),
        }
    }

    /// Writes the units that were waiting for one that will never come.
    fn write_waiting_units(&mut self) -> io::Result<()> {
        while let Some(unit) = self.reorder.pop_earliest()? {
            self.writer.write(unit)?;
        }
        self.flush()
    }

    fn next_frame(&mut self, max_bytes: usize) -> Result<Frame, Error> {
        // Nothing may sit in a buffer while the recorder waits.
        if self.input.buffer().is_empty() {
            self.flush()?;
        }
        self.frame_number += 1;
        match frame::read(&mut self.input, max_bytes) {
            Ok(Some(frame)) => Ok(frame),
            Ok(None) => Err(self.broken_off("sealmark-harness did not finish")),
            Err(error) => Err(self.broken_off(error)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(journal) = &mut self.journal {
            journal.flush()?;
        }
        self.writer.flush()
    }

    fn broken_off(&self, reason: impl ToString) -> Error {
        Error::BrokenOff { frame: self.frame_number, reason: reason.to_string() }
    }
}

/// What the record keeps of a submission: its sources, and how they were found.
fn handed_in(submission: plan::Submission, graded: &[String]) -> HandedIn {
    let mut sources = Vec::new();
    for file in submission.files {
        if let plan::Content::Text(text) = file.content
            && (file.path.ends_with(".py") || graded.contains(&file.path))
        {
            sources.push(GradedFile { path: file.path, text, text_cells: file.text_cells });
        }
    }
    HandedIn { sources, guesses: submission.notes }
}

#[cfg(test)]
mod tests;
