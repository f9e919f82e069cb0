//! The sandbox for Linux with Landlock. Landlock judges paths, and a seccomp filter covers what it does not see.

pub mod child_layer;
pub mod open_grants;
pub mod ruleset;
pub mod support;
mod sys;
