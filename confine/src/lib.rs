//! Runs a command under Landlock, seccomp and resource limits.
//!
//! A [`Policy`] says what a program may reach. [`command`] starts a program under one. A fork server that was
//! started that way narrows each of its children further with a [`layer`] and a [`recipe`].

mod broker;
mod cli;
mod cores;
mod elf;
mod error;
mod family;
mod grants;
mod kernel;
mod launch;
mod layout;
mod policy;
mod policy_file;
mod profile;
mod program;
mod ruleset;
mod seccomp;
mod stack;
mod supervisor;

pub use cli::{main, wrapper_main};
pub use cores::keep_to_own_core;
pub use error::Error;
pub use kernel::die_with_parent;
pub use launch::command;
pub use policy::{Limits, Policy, Processes};
pub use profile::Profile;
pub use ruleset::{Support, layer, support};
pub use stack::{STACK_PY, recipe};
pub use supervisor::Supervisor;

/// The exit status for a failure of the wrapper itself, as opposed to one of its command.
pub const OWN_FAILURE: u8 = 125;
