//! Canvas's REST API: the only part of sealmark that uses the network or sees the token.
//!
//! The commands are `roster`, `submissions` and `push`. Every request goes through `client`, and `api` has the replies.
//! For a push, `comparison` works out who gets which `grade_update`, and `upload` attaches a feedback page to it.

mod api;
mod certificates;
mod client;
mod comparison;
mod grade_update;
mod groups;
pub mod push;
pub mod roster;
pub mod submissions;
mod upload;
mod urls;
