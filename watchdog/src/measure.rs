//! All that differs by system in measuring a process.
//!
//! Every system gives its memory, threads and CPU time, and the members of its group. The rest is `detail`.

pub mod detail;
#[cfg_attr(target_os = "linux", path = "measure/linux.rs")]
#[cfg_attr(target_os = "macos", path = "measure/macos.rs")]
mod system;

use std::io;

use nix::errno::Errno;

#[cfg(target_os = "linux")]
pub use self::system::cpu_clock;
pub use self::system::{ProcStatus, cpu_time, in_group};

/// Whether an error means only that the process has ended.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error().map(Errno::from_raw), Some(Errno::ESRCH | Errno::ENOENT))
}
