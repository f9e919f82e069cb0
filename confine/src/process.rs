//! Starts, supervises and ends processes. Nothing here depends on the sandbox that they are in.

pub mod cpu_affinity;
pub mod process_tree;
pub mod supervisor;
pub mod sys;
