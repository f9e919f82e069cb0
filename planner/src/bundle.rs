//! Turns a tests folder into finished items.
//!
//! [`Bundle::load`] reads the specs or test files and `assignment.toml`, and hashes the teacher's files. [`prepare`]
//! then has the harness do what needs Python, and sets each unit's memory limit.

mod changes;
mod digests;
mod load;
mod memory;
pub mod prepare;

pub use changes::{changed_tests, spec_files};
pub use load::{Bundle, Error};
