//! The host: runs each unit of a plan in a sandbox, has its answers judged, and writes the verdicts as frames.
//!
//! It is each unit's only supervisor. The Python that runs in the sandboxes is in `../python`.
//! The modules are layers, and each uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `run`, `prepare` | the two commands: run a plan, and check a bundle for the planner |
//! | `worker` | one thread, which runs one unit at a time and tries it again if the machine failed |
//! | `job` | one student's units of one item: what to ask of each side, and the verdicts |
//! | `process` | the sides as processes: starting, talking to, timing and ending them |
//! | `context`, `workdir` | what all workers share, and the folder that a unit runs in |

#![forbid(unsafe_code)]

mod cli;
mod context;
mod error;
pub mod frame;
mod job;
mod options;
mod prepare;
mod process;
mod run;
mod workdir;
mod worker;

pub use cli::main;
pub use context::interpreter::python_program;
pub use context::room::raise_soft_limits;
pub use context::runtime::unpack_python;
pub use context::scratch::remove_scratch_of;
