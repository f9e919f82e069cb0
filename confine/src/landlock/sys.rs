//! The one Landlock call that has no safe wrapper.

#![allow(unsafe_code)]

use std::ptr;

use libc::{c_long, c_void};
use nix::errno::Errno;

/// The ABI that the kernel reports. The `landlock` crate hides this number, and why there is none.
pub fn kernel_abi() -> nix::Result<u32> {
    const ASK_VERSION: c_long = 1;
    let no_attributes = ptr::null::<c_void>();
    // SAFETY: with this flag the kernel reads no memory and makes no descriptor.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_attributes, 0usize, ASK_VERSION) };
    Ok(Errno::result(abi)? as u32)
}
