//! Turns a frame stream into a record.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use sealmark_formats::frame::{self, Frame, UnitEnd, UnitStart, Verdict};
use sealmark_formats::plan::{self, Submission};
use sealmark_formats::stage_exe;

use crate::blame;
use crate::order::Order;
use crate::record::{self, HandedIn, Header, Source, Unit};
use crate::reuse::{Earlier, Journal};
use crate::writer::Writer;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there are no frames: pipe the output of sealmark-harness in")]
    Empty,
    #[error("the input does not start with a frame stream's header: pipe the output of sealmark-harness in")]
    NoHeader,
    #[error("the frames have format version {0}, and this release reads up to {newest}: upgrade sealmark", newest = frame::VERSION)]
    Newer(u32),
    #[error("the frames break off at frame {frame}: {reason}. The record has the units before it, and no closing line")]
    Broken { frame: u64, reason: String },
    #[error("cannot write the record: {0}")]
    Write(#[from] io::Error),
}

/// Writes the record of the frames in `input`. If they break off, it has every unit that had started.
pub(crate) fn record(
    input: impl Read,
    output: impl Write,
    journal: Option<&Path>,
    earlier: &Earlier,
) -> Result<(), Error> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let header = read_header(&mut input)?;
    let mut recording = Recording {
        input,
        frames: 1,
        header: &header,
        earlier,
        journal: journal.map(|path| Journal::append(path, &header)).transpose()?,
        writer: Writer::open(output, &header)?,
        order: Order::new(),
    };
    match recording.take_units() {
        Ok(()) => Ok(recording.writer.close()?),
        Err(error) => {
            // The first failure is the one to report.
            let _ = recording.salvage();
            Err(error)
        }
    }
}

fn read_header(input: &mut impl Read) -> Result<Header, Error> {
    let header = match frame::read(input, frame::MAX_PLAN_BYTES) {
        Ok(Some(Frame::Header(header))) if header.format == frame::FORMAT => *header,
        Ok(None) => return Err(Error::Empty),
        _ => return Err(Error::NoHeader),
    };
    if header.version > frame::VERSION {
        return Err(Error::Newer(header.version));
    }
    Ok(Header {
        format: record::FORMAT.to_owned(),
        version: record::VERSION,
        sealmark: stage_exe::VERSION.to_owned(),
        isolation: header.isolation,
        interpreter: header.interpreter,
        plan: header.plan,
    })
}

struct Recording<'a, R, W> {
    input: BufReader<R>,
    /// How many frames have been asked for.
    frames: u64,
    header: &'a Header,
    earlier: &'a Earlier,
    journal: Option<Journal>,
    writer: Writer<W>,
    order: Order,
}

/// What a unit's frames said.
#[derive(Default)]
struct Results {
    verdicts: Vec<Verdict>,
    notes: Vec<String>,
    end: UnitEnd,
}

impl<R: Read, W: Write> Recording<'_, R, W> {
    fn take_units(&mut self) -> Result<(), Error> {
        loop {
            match self.next_frame(frame::MAX_PLAN_BYTES)? {
                Frame::Unit(start) => self.take_unit(*start)?,
                Frame::Done => break,
                _ => return Err(self.broken("it belongs to no unit")),
            }
        }
        if let Some(sequence) = self.order.gap() {
            return Err(self.broken(format!("unit {sequence} of the plan never came")));
        }
        Ok(self.flush()?)
    }

    fn take_unit(&mut self, start: UnitStart) -> Result<(), Error> {
        let header = self.header;
        let (_, planned) = header.plan.locate(&start.plan).ok_or_else(|| self.broken("its unit is not in the plan"))?;
        if self.order.has_seen(start.sequence) {
            return Err(self.broken(format!("unit {} of the plan came twice", start.sequence)));
        }
        let mut results = Results::default();
        let taken = self.take_results(planned, &mut results);
        if taken.is_err() {
            results.end.broken = Some(blame::broken_stream("the frames broke off during this unit"));
        }
        self.settle(start, planned, results).and(taken)
    }

    fn take_results(&mut self, planned: &plan::Unit, results: &mut Results) -> Result<(), Error> {
        loop {
            match self.next_frame(frame::MAX_RESULT_BYTES)? {
                // One verdict too many is kept, which is enough to discredit the unit.
                Frame::Verdict(verdict) if results.verdicts.len() <= planned.cases.len() => {
                    results.verdicts.push(*verdict)
                }
                Frame::Note(note) if results.notes.len() < frame::MAX_NOTES => results.notes.push(note),
                Frame::Verdict(_) | Frame::Note(_) => {}
                Frame::End(end) => {
                    results.end = end;
                    return Ok(());
                }
                _ => return Err(self.broken("the unit before it has not ended")),
            }
        }
    }

    fn settle(&mut self, start: UnitStart, planned: &plan::Unit, results: Results) -> Result<(), Error> {
        let Results { verdicts, notes, end } = results;
        let reused = end.reused.then(|| self.earlier.unit(&start.key)).flatten();
        let fresh = reused.is_none();
        let (cases, notes, cpu_ms, peak_bytes) = match reused {
            Some(old) => (old.cases, old.notes, old.cpu_ms, old.peak_bytes),
            None => {
                let lost =
                    end.reused.then(|| blame::broken_stream("the unit was skipped, but no earlier record has it"));
                let cases = blame::cases(planned, self.header.isolation, verdicts, end.broken.or(lost));
                (cases, notes, end.cpu_ms, end.peak_bytes)
            }
        };
        let UnitStart { sequence, key, plan } = start;
        let mut unit = Unit {
            student: plan.student,
            item: plan.item,
            unit: plan.unit,
            submission: plan.submission.digest.clone(),
            key,
            cases,
            notes,
            cpu_ms,
            peak_bytes,
            handed_in: None,
        };
        if let Some(journal) = self.journal.as_mut().filter(|_| fresh) {
            journal.write(&unit)?;
        }
        unit.handed_in = Some(handed_in(plan.submission));
        let mut due = self.order.offer(sequence, unit)?;
        while let Some(unit) = due {
            self.write(unit)?;
            due = self.order.due()?;
        }
        Ok(())
    }

    fn write(&mut self, unit: Unit) -> Result<(), Error> {
        self.writer.write(unit).map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => self.broken(error),
            _ => error.into(),
        })
    }

    /// Writes the units that were waiting for one that will never come.
    fn salvage(&mut self) -> io::Result<()> {
        while let Some(unit) = self.order.earliest()? {
            self.writer.write(unit)?;
        }
        self.flush()
    }

    fn next_frame(&mut self, bound: usize) -> Result<Frame, Error> {
        // Nothing may sit in a buffer while the recorder waits.
        if self.input.buffer().is_empty() {
            self.flush()?;
        }
        self.frames += 1;
        let frame = frame::read(&mut self.input, bound).map_err(|error| self.broken(error))?;
        frame.ok_or_else(|| self.broken("sealmark-harness did not finish"))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.journal.as_mut().map_or(Ok(()), Journal::flush)?;
        self.writer.flush()
    }

    fn broken(&self, reason: impl ToString) -> Error {
        Error::Broken { frame: self.frames, reason: reason.to_string() }
    }
}

fn handed_in(submission: Submission) -> HandedIn {
    let source = |file: plan::SubmittedFile| match file.content {
        plan::Content::Text(text) if file.path.ends_with(".py") => Some(Source { path: file.path, text }),
        _ => None,
    };
    HandedIn { sources: submission.files.into_iter().filter_map(source).collect(), guesses: submission.notes }
}

#[cfg(test)]
mod tests;
