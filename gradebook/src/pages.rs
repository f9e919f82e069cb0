//! The HTML pages. Each is one file that loads nothing, and shows everyone's text as text.
//!
//! `feedback` and `report` tell a student's results from the same parts: the `obstacles` that stopped several cases,
//! the `rows` about each other failure, and the student's `code`. They differ in the evidence that they pass to these.

mod code;
mod common_mistakes;
pub mod diff;
mod excerpt;
pub mod feedback;
mod figures;
mod obstacles;
pub mod report;
mod rows;
pub mod template;
