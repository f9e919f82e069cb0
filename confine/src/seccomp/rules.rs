//! The tables of system calls, each row with its reason. A call that none of them names does not exist for a program.

pub mod files;
pub mod harmless;
pub mod processes;
pub mod sockets;

/// What the rest of the sandbox guards on this machine. The rules are stricter about whatever it does not.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    /// Only a file that may be written can be truncated.
    pub truncation: bool,
    /// Signals cannot leave the sandbox.
    pub signals: bool,
}
