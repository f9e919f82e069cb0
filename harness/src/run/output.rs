//! Writes frames to stdout, for all workers. One unit's frames are never interleaved with another's.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::Mutex;

use sealmark_formats::frame::{self, Frame, InfraError, InfraErrorKind, UnitEnd, UnitStart};
use tracing::debug;

use crate::context::shutdown::{self, lock};
use crate::error::Error;
use crate::job::outcome::{TEXT_CHARS, UnitReport, cut};
use crate::process::ProcessError;

const BUFFER_BYTES: usize = 1 << 16;

pub struct FrameWriter(Mutex<BufWriter<Stdout>>);

impl FrameWriter {
    pub fn new() -> Self {
        Self(Mutex::new(BufWriter::with_capacity(BUFFER_BYTES, io::stdout())))
    }

    pub fn write_unit(&self, start: UnitStart, report: UnitReport) -> Result<(), Error> {
        let mut frames = vec![Frame::Unit(Box::new(start))];
        frames.extend(report.notes.into_iter().map(Frame::Note));
        frames.extend(report.figures.into_iter().map(Frame::Figure));
        for (case, outcome) in report.outcomes.into_iter().enumerate() {
            let verdict = outcome.into_verdict(case);
            debug!(case, finding = ?verdict.finding, "gave a verdict");
            frames.push(Frame::Verdict(Box::new(verdict)));
        }
        frames.push(Frame::End(UnitEnd {
            cpu_ms: report.spent.cpu.as_micros() as f64 / 1000.0,
            peak_bytes: report.spent.peak_bytes,
            broken: report.error.map(|error| infra_error(&error, report.student_ran)),
            reused: false,
        }));
        self.write(&frames)
    }

    pub fn write_reused_unit(&self, start: UnitStart) -> Result<(), Error> {
        self.write(&[Frame::Unit(Box::new(start)), Frame::End(UnitEnd { reused: true, ..UnitEnd::default() })])
    }

    pub fn write(&self, frames: &[Frame]) -> Result<(), Error> {
        let mut bytes = Vec::new();
        for frame in frames {
            frame::write(&mut bytes, frame).map_err(Error::Output)?;
        }
        // A run that is ending kills its sides, and their deaths are no verdicts.
        if shutdown::is_ending() {
            return Ok(());
        }
        lock(&self.0).write_all(&bytes).map_err(Error::Output)
    }

    pub fn flush(&self) -> Result<(), Error> {
        lock(&self.0).flush().map_err(Error::Output)
    }
}

fn infra_error(error: &ProcessError, student_ran: bool) -> InfraError {
    let part = match error {
        ProcessError::NotStarted(_) | ProcessError::DiedIdle(_) => InfraErrorKind::Spawn,
        ProcessError::JudgeLost(_) => InfraErrorKind::Stream,
    };
    InfraError { part, message: cut(&error.to_string(), TEXT_CHARS), student_ran }
}
