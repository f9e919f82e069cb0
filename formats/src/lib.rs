//! What sealmark's stages have in common: the formats that pass between them, and the rules of blame.
//!
//! The planner writes a [`plan`], the harness turns it into [`frame`]s, and the recorder turns those into a [`record`].
//! This crate holds no sandbox code, and uses no other crate of sealmark's.

#![forbid(unsafe_code)]

pub mod blame;
pub mod cache;
pub mod figure;
pub mod frame;
pub mod language;
pub mod log;
pub mod plan;
pub mod portable;
pub mod prepare;
pub mod record;
pub mod stage_exe;
pub mod terminal;

/// For `skip_serializing_if`: an unset key is left out of every format.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
