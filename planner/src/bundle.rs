//! Turns a tests folder into finished items.
//!
//! [`Bundle::load`] reads the specs or test files and `assignment.toml`. [`Bundle::settle`] works out whose each file
//! is, and hashes the teacher's. [`prepare`] then has the harness do what needs Python, and sets each unit's memory
//! limit.

mod changes;
mod digests;
pub mod earlier_limits;
mod load;
mod memory;
mod owners;
pub mod prepare;
mod spec_names;

pub use changes::{changed_tests, spec_files};
pub use load::{Bundle, Error};
