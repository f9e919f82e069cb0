//! The sides as processes: how they are started, talked to, timed and ended. Nothing here knows what a case is.
//!
//! A [`fork_server`] starts each side. [`student`] is the side that runs the student's code, and is where a unit is
//! killed. [`judge`] is the teacher side. A built student side, and its build, is a
//! [`program`]. A linter or a checker script is a [`tool`].

pub mod fork_server;
pub mod inbox;
pub mod judge;
pub mod pool;
pub mod program;
mod python;
pub mod student;
pub mod tool;

use std::io;

/// A failure of the machinery, as opposed to one of the student's or the teacher's code. It is nobody's verdict.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ProcessError {
    /// A side could not be started, given its folder or watched, or its fork server died.
    #[error("{0}")]
    NotStarted(String),
    /// The student side ended before it had run any student code.
    #[error("the student side did not start: {0}")]
    DiedIdle(String),
    /// The teacher side died, hung, or sent something that is no legal message.
    #[error("{0}")]
    JudgeLost(String),
}

impl From<io::Error> for ProcessError {
    fn from(error: io::Error) -> Self {
        Self::NotStarted(error.to_string())
    }
}
