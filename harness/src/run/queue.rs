//! Deals the plan's lines to the workers.
//!
//! A worker takes a job's units together, as they share an analysis and a folder's contents. Once the plan has run
//! out, idle workers join in on what the others still have, so one slow student cannot leave them idle. A suite's
//! tests are not shared out, since each file's run as one.

use std::io::BufRead;
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam_channel::Receiver;
use sealmark_formats::plan::{Header, ReadError, Reader, UnitPlan};

use crate::context::shutdown::lock;
use crate::job::submission::LoadedSubmission;

/// A job's submission, loaded by whichever worker needs it first. The error is a message for the record.
type SharedSubmission = Arc<OnceLock<Result<LoadedSubmission, String>>>;

/// The lines of a plan that belong to one job.
#[derive(Clone)]
pub struct Batch {
    /// Each line repeats the submission, so only the first is kept whole.
    first: Arc<UnitPlan>,
    units: Receiver<Line>,
    pub submission: SharedSubmission,
}

/// What differs between a job's lines.
struct Line {
    /// Its position in the plan.
    sequence: u64,
    unit: usize,
    name: String,
}

impl Batch {
    /// A unit that no other worker will get, with its position in the plan.
    pub fn take(&self) -> Option<(u64, UnitPlan)> {
        let Line { sequence, unit, name } = self.units.try_recv().ok()?;
        Some((sequence, UnitPlan { unit, name, ..UnitPlan::clone(&self.first) }))
    }
}

pub struct Queue<'a, R> {
    header: &'a Header,
    state: Mutex<State<R>>,
}

struct State<R> {
    reader: Reader<R>,
    /// The first line of the next batch, if it has been read.
    ahead: Option<UnitPlan>,
    /// How many lines have been put in batches.
    dealt: u64,
    /// The batches that may have units left.
    open: Vec<Batch>,
}

impl<'a, R: BufRead> Queue<'a, R> {
    pub fn new(header: &'a Header, reader: Reader<R>) -> Self {
        let state = State { reader, ahead: None, dealt: 0, open: Vec::new() };
        Self { header, state: Mutex::new(state) }
    }

    /// A batch with units left in it, or `None` when all have been taken.
    pub fn next(&self) -> Result<Option<Batch>, ReadError> {
        let mut state = lock(&self.state);
        state.open.retain(|batch| !batch.units.is_empty());
        let Some(batch) = state.read_batch(self.header)? else {
            return Ok(state.open.iter().max_by_key(|batch| batch.units.len()).cloned());
        };
        if self.header.item(&batch.first.item).is_some_and(|item| item.suite.is_empty()) {
            state.open.push(batch.clone());
        }
        Ok(Some(batch))
    }
}

impl<R: BufRead> State<R> {
    fn read_batch(&mut self, header: &Header) -> Result<Option<Batch>, ReadError> {
        if self.ahead.is_none() {
            self.ahead = self.reader.next_unit(header)?;
        }
        let Some(first) = self.ahead.clone() else {
            return Ok(None);
        };
        let (sender, units) = crossbeam_channel::unbounded();
        while let Some(plan) = self.ahead.take_if(|plan| is_same_job(plan, &first)) {
            // Its receiver is alive.
            let _ = sender.send(Line { sequence: self.dealt, unit: plan.unit, name: plan.name });
            self.dealt += 1;
            self.ahead = self.reader.next_unit(header)?;
        }
        Ok(Some(Batch { first: Arc::new(first), units, submission: SharedSubmission::default() }))
    }
}

fn is_same_job(first: &UnitPlan, second: &UnitPlan) -> bool {
    first.student == second.student && first.item == second.item && first.submission == second.submission
}
