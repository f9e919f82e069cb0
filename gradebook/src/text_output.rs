//! What the commands print about a scored class.

pub mod changes;
pub mod class_table;
pub mod json;
pub mod show;
