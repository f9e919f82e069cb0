//! The HTML pages. Each is one file that loads nothing, and shows everyone's text as text.

mod common_mistakes;
mod diff;
pub mod feedback;
pub mod report;
pub mod template;
