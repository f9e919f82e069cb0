//! Turns a test bundle and a class's submissions into a plan.
//!
//! Four parts do the work, and `cli` calls them in this order:
//!
//! - `bundle` reads the tests folder into items, with `spec` reading each TOML spec in it, and [`graders`]
//!   recognising an assignment of otter's, nbgrader's or ok's.
//! - [`intake`] finds the students and their files, and stages those for each item.
//! - `course` works out who owns each file of a course that has test files, from the course and the class.
//! - `plan_writer` writes the header, and one line for each unit of each student.
//!
//! [`text`], [`spreadsheet`], [`python`] and [`c_family`] read what people saved. [`rhai`] evaluates a spec's Rhai.
//! Other stages use them too.

#![forbid(unsafe_code)]

mod args;
mod bundle;
pub mod c_family;
mod class_finder;
mod cli;
mod course;
pub mod graders;
pub mod intake;
mod paths;
mod plan_value;
mod plan_writer;
pub mod python;
pub mod rhai;
pub mod solution;
mod spec;
mod spelling;
pub mod spreadsheet;
mod tests_folder;
pub mod text;

pub use args::{Args, BundleArgs};
pub use bundle::changed_tests;
pub use cli::main;
pub use tests_folder::sha256_of_file;
// These moved to `sealmark-formats`, and keep their released paths.
pub use sealmark_formats::{plan, prepare, stage_exe as sibling};

/// The released names of [`spreadsheet`].
pub mod table {
    pub use crate::spreadsheet::{Error, Row, Spreadsheet as Table, read};
}
