//! Finds the students in a download, and each student's files. Nothing is unpacked to disk, and no input is changed.
//!
//! [`Class`] takes a download through these steps:
//!
//! 1. `layout` works out whose each part of it is, seeing folders and archives alike through `file_tree`.
//! 2. `file_list` lists all that one student handed in.
//! 3. `roster_match` matches the students to the `roster`, if there is one. `groups` finds who shares a submission.
//! 4. `file_choice` chooses the file to grade for each name that a spec wants, mostly by `name_match`.
//! 5. `staging` lays those files out as each item's units will find them, over the course's own as `overlay`
//!    describes those.

mod archive;
mod class;
mod duplicate_ids;
mod error;
mod file_choice;
mod file_list;
mod file_names;
mod file_tree;
mod groups;
mod layout;
mod limits;
mod member;
pub mod moodle_worksheet;
mod name_match;
mod notebook;
mod origin;
mod overlay;
mod python_file;
mod roster;
mod roster_match;
mod sample;
mod scan;
mod staging;

pub use class::Class;
pub use error::Error;
pub use layout::canvas_pull::{RECEIPTS, Receipt};
pub use name_match::{may_be_same_person, unaccented};
pub use notebook::handed_in_name;
pub(crate) use notebook::own_code as notebook_code;
pub(crate) use overlay::{Guess, Overlay};
pub(crate) use sample::{Copies, MAX_COMPARED_BYTES, Sample, fingerprint};
pub use scan::scan;
pub use staging::read;
