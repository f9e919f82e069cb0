//! The sandbox for Linux with Landlock. Landlock judges paths, and a seccomp filter covers what it does not see.

pub mod child_layer;
mod ruleset;
pub mod sandbox;
pub mod support;
mod sys;
