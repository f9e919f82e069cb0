//! Runs a command in a sandbox, under resource limits.
//!
//! A [`Policy`] says what a program may reach, and [`command`] starts a program under one. What it really starts is
//! `sealmark-confine` as a *launcher*, which sandboxes its own process and then executes the program in its place.
//! With Landlock, a fork server that was started that way narrows each of its children further, with a `layer` and a
//! `recipe`.
//!
//! Each module uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | the command line, as a launcher or as the supervisor of one |
//! | `launcher` | starts a program under a policy: the steps, in order, and which sandbox this machine has |
//! | `landlock` | the sandbox for Linux with Landlock |
//! | `users` | the sandbox for root on a Linux without it |
//! | `seatbelt` | the sandbox for macOS |
//! | `seccomp` | the system call filters, for both sandboxes on Linux |
//! | `process`, `wrapper` | starting, supervising and ending processes, whatever the sandbox |
//! | `policy` | what a program may reach, whatever the sandbox |
//! | `error` | why a sandbox could not be made |
//!
//! All `unsafe` is in the modules named `sys`.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("sealmark runs on Linux and macOS. On Windows, build it inside WSL2");

mod cli;
mod error;
#[cfg(target_os = "linux")]
mod landlock;
mod launcher;
mod policy;
mod process;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(target_os = "linux")]
pub mod users;
mod wrapper;

pub use crate::cli::main;
pub use crate::error::Error;
#[cfg(target_os = "linux")]
pub use crate::landlock::child_layer::{CHILD_LAYER_PY, STACK_PY, layer, recipe};
#[cfg(target_os = "linux")]
pub use crate::landlock::open_grants::OpenGrants;
#[cfg(target_os = "linux")]
pub use crate::landlock::support::{Support, support};
#[cfg(target_os = "linux")]
pub use crate::launcher::starter::Starter;
pub use crate::launcher::{available, command};
pub use crate::policy::profile::Profile;
pub use crate::policy::{Account, Limits, Policy, Processes};
pub use crate::process::cpu_affinity::keep_to_own_core;
pub use crate::process::supervisor::Supervisor;
pub use crate::process::sys::{Reaped, die_with_parent, is_ignored, reap};
#[cfg(target_os = "macos")]
pub use crate::seatbelt::sys::{ResourceUse, group_members, resource_use};
pub use crate::wrapper::{OWN_FAILURE, wrapper_main};
