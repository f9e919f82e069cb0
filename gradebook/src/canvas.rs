//! Canvas's REST API: the only part of sealmark that uses the network or sees the token.
//!
//! The commands are `roster`, `submissions` and `push`. Every request goes through `client`, and `api` has the replies.

mod api;
mod client;
mod grade_update;
pub mod push;
pub mod roster;
pub mod submissions;
mod urls;
