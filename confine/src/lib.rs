//! Runs a command under Landlock, seccomp and resource limits.
//!
//! A [`Policy`] says what a program may reach, and [`command`] starts a program under one. What it really starts is
//! `sealmark-confine` as a *launcher*, which sandboxes its own process and then executes the program in its place.
//! A fork server that was started that way narrows each of its children further, with a [`layer`] and a [`recipe`].
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | the command line, as a launcher or as the supervisor of one |
//! | `launcher` | starts a program under a policy: the steps, in order |
//! | `landlock` | the sandbox for Linux with Landlock |
//! | `seccomp` | the system call filters, for any sandbox on Linux |
//! | `process`, `wrapper` | starting, supervising and ending processes, whatever the sandbox |
//! | `policy` | what a program may reach, whatever the sandbox |
//! | `error` | why a sandbox could not be made |
//!
//! All `unsafe` is in the three modules named `sys`.

mod cli;
mod error;
mod landlock;
mod launcher;
mod policy;
mod process;
mod seccomp;
mod wrapper;

pub use crate::cli::main;
pub use crate::error::Error;
pub use crate::landlock::child_layer::{CHILD_LAYER_PY, STACK_PY, layer, recipe};
pub use crate::landlock::support::{Support, support};
pub use crate::launcher::command;
pub use crate::policy::profile::Profile;
pub use crate::policy::{Limits, Policy, Processes};
pub use crate::process::cpu_affinity::keep_to_own_core;
pub use crate::process::supervisor::Supervisor;
pub use crate::process::sys::die_with_parent;
pub use crate::wrapper::{OWN_FAILURE, wrapper_main};
