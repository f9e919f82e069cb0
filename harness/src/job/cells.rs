//! Supervises a notebook while it loads, so that one cell's trouble costs only that cell.
//!
//! The student side announces each top-level statement, and each gets the whole budget for loading. If one passes a
//! limit, the process is lost. The job then remembers that statement, and the unit starts again with its cell ending
//! there. So does every later unit, which therefore does not wait for the limit again.

use std::sync::Mutex;

use sealmark_formats::blame::Event;

use crate::context::limits;
use crate::context::shutdown::lock;
use crate::process::student::Stop;

/// A top-level statement of a notebook.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub path: String,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct StoppedStatement {
    pub statement: Statement,
    pub message: String,
    /// The memory limit that it passed, if it was that. A unit with a larger one gives it another chance.
    memory_bytes: Option<u64>,
}

impl StoppedStatement {
    pub fn new(statement: Statement, stop: &Stop, memory_limit: u64) -> Self {
        let memory_bytes = (stop.event == Event::OutOfMemory).then_some(memory_limit);
        Self { statement, message: stop.message.clone(), memory_bytes }
    }
}

/// The statements that a job's units leave out.
#[derive(Default)]
pub struct StoppedStatements(Mutex<Vec<StoppedStatement>>);

impl StoppedStatements {
    pub fn for_unit(&self, memory_limit: u64) -> Vec<StoppedStatement> {
        let applies = |stopped: &&StoppedStatement| stopped.memory_bytes.is_none_or(|passed| memory_limit <= passed);
        lock(&self.0).iter().filter(applies).cloned().collect()
    }

    /// False if there are too many already, so that the load has failed for good.
    pub fn add(&self, new: StoppedStatement) -> bool {
        let mut known = lock(&self.0);
        // Another worker may have met it at the same time.
        if let Some(same) = known.iter_mut().find(|stopped| stopped.statement == new.statement) {
            if same.memory_bytes.is_some_and(|passed| new.memory_bytes.is_none_or(|limit| limit > passed)) {
                *same = new;
            }
            return true;
        }
        let has_room = known.len() < limits::STOPPED_CELLS;
        if has_room {
            known.push(new);
        }
        has_room
    }
}
