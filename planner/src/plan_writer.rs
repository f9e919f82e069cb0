//! Writes the plan: its header, then one JSON line for each unit of each student.

use std::io::{self, Write};

use sealmark_formats::plan::{self, Header, Item, Submission, UnitPlan};
use tracing::debug;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the cases and the class list take over {} MiB: grade fewer specs at a time", plan::MAX_LINE_BYTES >> 20)]
    HeaderTooLarge,
    #[error("cannot write the output: {0}")]
    Io(#[from] io::Error),
}

/// `submissions` takes a student's index in the header, and gives that student's submission for each item.
pub fn write(
    header: &Header,
    submissions: impl Fn(usize) -> Vec<Submission>,
    out: &mut impl Write,
) -> Result<(), Error> {
    let mut line = serde_json::to_vec(header).map_err(io::Error::from)?;
    if line.len() >= plan::MAX_LINE_BYTES {
        return Err(Error::HeaderTooLarge);
    }
    line.push(b'\n');
    out.write_all(&line)?;
    // The harness starts its servers as soon as it has the header.
    out.flush()?;
    debug!(students = header.students.len(), items = header.items.len(), "wrote the plan's header");
    for (index, student) in header.members() {
        for (item, submission) in header.items.iter().zip(submissions(index)) {
            write_units(&student.id, item, &submission, out)?;
            debug!(student = student.id, item = item.name, units = item.units.len(), "planned an item");
        }
    }
    Ok(out.flush()?)
}

/// The submission is most of each line, so it is serialised once for all of them.
fn write_units(student: &str, item: &Item, submission: &Submission, out: &mut impl Write) -> io::Result<()> {
    let submission = serde_json::value::to_raw_value(submission)?;
    for (index, unit) in item.units.iter().enumerate() {
        let line = UnitPlan {
            student: student.to_owned(),
            item: item.name.clone(),
            unit: index,
            name: unit.name.clone(),
            submission: &submission,
        };
        serde_json::to_writer(&mut *out, &line)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
