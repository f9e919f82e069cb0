//! Deals the plan's lines to the workers.
//!
//! A worker takes a job's units together, as they share an analysis and a folder's contents. Once the plan has run
//! out, idle workers join in on what the others still have, so one slow student cannot leave them idle.

use std::io::BufRead;
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam_channel::Receiver;
use sealmark_formats::plan::{Header, ReadError, Reader, UnitPlan};

use crate::context::shutdown::lock;
use crate::job::submission::LoadedSubmission;

/// Each line repeats the submission, so a batch's size is bounded to keep memory flat.
const MAX_BATCH: usize = 64;

/// A job's submission, loaded by whichever worker needs it first. The error is a message for the record.
type SharedSubmission = Arc<OnceLock<Result<LoadedSubmission, String>>>;

/// Consecutive lines of a plan that belong to one job.
#[derive(Clone)]
pub struct Batch {
    units: Receiver<(u64, UnitPlan)>,
    pub submission: SharedSubmission,
}

impl Batch {
    /// A unit that no other worker will get, with its position in the plan.
    pub fn take(&self) -> Option<(u64, UnitPlan)> {
        self.units.try_recv().ok()
    }
}

pub struct Queue<'a, R> {
    header: &'a Header,
    state: Mutex<State<R>>,
}

struct State<R> {
    reader: Reader<R>,
    /// The first line of the next batch, if it has been read, with that batch's submission.
    ahead: Option<(UnitPlan, SharedSubmission)>,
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
        state.open.push(batch.clone());
        Ok(Some(batch))
    }
}

impl<R: BufRead> State<R> {
    fn read_batch(&mut self, header: &Header) -> Result<Option<Batch>, ReadError> {
        if self.ahead.is_none() {
            self.ahead = self.reader.next_unit(header)?.map(|plan| (plan, SharedSubmission::default()));
        }
        let Some((first, submission)) = self.ahead.take() else {
            return Ok(None);
        };
        let mut plans = vec![first];
        while let Some(plan) = self.reader.next_unit(header)? {
            if !is_same_job(&plan, &plans[0]) {
                self.ahead = Some((plan, SharedSubmission::default()));
                break;
            }
            if plans.len() == MAX_BATCH {
                self.ahead = Some((plan, Arc::clone(&submission)));
                break;
            }
            plans.push(plan);
        }

        let (sender, units) = crossbeam_channel::bounded(plans.len());
        for plan in plans {
            // It has room for all of them, and its receiver is alive.
            let _ = sender.send((self.dealt, plan));
            self.dealt += 1;
        }
        Ok(Some(Batch { units, submission }))
    }
}

fn is_same_job(first: &UnitPlan, second: &UnitPlan) -> bool {
    first.student == second.student && first.item == second.item && first.submission == second.submission
}
