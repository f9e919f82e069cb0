//! The launcher's last steps on macOS: it executes `sandbox-exec`, which enters the sandbox and executes the program.

use std::ffi::OsString;
use std::path::Path;

use nix::errno::Errno;
use nix::unistd::Pid;
use sealmark_formats::frame::SandboxKind;

use crate::error::Error;
use crate::policy::{Broker, Policy};
use crate::process::sys::ExecArgs;
use crate::seatbelt;

/// What a launcher reads of its caller's environment.
pub const VARIABLES: [&str; 0] = [];
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The sandbox that this machine has. The error says what to do if it has none.
pub fn available() -> Result<SandboxKind, Error> {
    if Path::new(SANDBOX_EXEC).is_file() { Ok(SandboxKind::Seatbelt) } else { Err(Error::NoSeatbelt) }
}

/// Seatbelt sees paths and knows its own processes, so it needs none.
pub fn start_broker(_policy: &Policy) -> Result<Broker, Error> {
    Ok(Broker::Absent)
}

/// A program, behind the command that sandboxes it.
pub struct Launch {
    pub argv: Vec<OsString>,
}

impl Launch {
    pub fn prepare(policy: &Policy, _broker: Broker, argv: &[OsString]) -> Result<Self, Error> {
        let mut words = Vec::new();
        if !policy.unisolated {
            words.extend([SANDBOX_EXEC.into(), "-p".into(), seatbelt::profile::text(policy)?.into()]);
        }
        words.extend_from_slice(argv);
        Ok(Self { argv: words })
    }

    /// Returns only with the reason why it cannot be executed.
    pub fn execute(self, exec_args: &ExecArgs, _parent: Pid) -> Result<Errno, Error> {
        Ok(exec_args.execute())
    }
}
