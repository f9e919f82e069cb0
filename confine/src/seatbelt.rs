//! The sandbox for macOS. The `profile` is text, and is tested on every system. Only `sys` needs a Mac.

pub mod profile;
#[cfg(target_os = "macos")]
pub mod sys;
