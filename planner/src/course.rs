//! A course is one folder, in which each path has one owner. This works out who that is. docs/owners.md has the rules.
//!
//! 1. `discovery` finds the test files.
//! 2. `mentions` finds the modules that they and their helpers use, in the course or in what the class handed in.
//! 3. `survey` gives each such module an owner by the table in `code_rules`, and then each module that the student's
//!    code imports.
//! 4. `data_rules` gives every other file its owner.
//! 5. `layout` fills in each item, and `report` tells the teacher.

mod code_rules;
mod contents;
mod data_rules;
mod discovery;
mod layout;
mod libraries;
mod mentions;
mod names;
mod owner;
mod pytest_config;
mod report;
mod sample_folder;
mod survey;
#[cfg(test)]
mod tests;
mod words;

pub use contents::Contents;
pub use discovery::{skipped_tests, test_files};
pub use layout::{ItemLayout, Settled, likely_files, settle};
pub use libraries::Installed;
