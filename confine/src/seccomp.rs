//! The seccomp filters: which system calls a sandboxed program may make, and why.
//!
//! Start with `rules`, which holds the tables of calls with their reasons. `filters` puts them together for each kind
//! of process, and `table` compiles them, with the help of `join` and `shorten`. `broker` decides the few calls that a
//! filter cannot.

pub mod broker;
mod condition;
pub mod filters;
mod join;
pub mod rules;
mod shorten;
pub mod sys;
mod table;

#[cfg(test)]
mod tests;
