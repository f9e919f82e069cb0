//! Starts, supervises and ends processes. Nothing here depends on the sandbox that they are in.

pub mod cpu_affinity;
#[cfg(target_os = "linux")]
pub mod process_tree;
#[cfg_attr(not(target_os = "linux"), path = "process/no_supervisor.rs")]
pub mod supervisor;
pub mod sys;
