//! All that differs by system in measuring a process.
//!
//! Every system gives its memory, threads and CPU time, and the members of its group. The rest is `detail`.

pub mod detail;
#[cfg(target_os = "linux")]
mod gvisor;
#[cfg_attr(target_os = "linux", path = "measure/linux.rs")]
#[cfg_attr(target_os = "macos", path = "measure/macos.rs")]
mod system;

use std::io;

use nix::errno::Errno;

#[cfg(target_os = "linux")]
pub use self::system::cpu_clock;
pub use self::system::{ProcStatus, cpu_time, in_group};

/// Whether the peak that the kernel gives for a process that has ended is near enough to what it held.
pub fn has_true_peaks() -> bool {
    #[cfg(target_os = "linux")]
    if gvisor::counts_mapped_files() {
        return false;
    }
    true
}

/// Whether an error means only that the process has ended.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error().map(Errno::from_raw), Some(Errno::ESRCH | Errno::ENOENT))
}
