//! The calls by which macOS tells what a process uses. They have no safe wrapper.

#![allow(unsafe_code)]

use std::time::Duration;
use std::{io, mem};

use libc::{c_int, proc_taskinfo, rusage_info_v4};
use nix::errno::Errno;

/// What a process uses, or used if it has ended and has not been reaped.
#[derive(Clone, Copy, Debug)]
pub struct ResourceUse {
    pub cpu: Duration,
    /// The memory that is charged to it, compressed or not, without clean pages of files.
    pub footprint: u64,
    pub peak_footprint: u64,
    /// `None` once it has ended.
    pub threads: Option<u64>,
}

/// The length of a tick of the kernel's clock, in nanoseconds, as a fraction.
#[repr(C)]
struct Timebase {
    numerator: u32,
    denominator: u32,
}

// `libc` has deprecated its own declaration.
unsafe extern "C" {
    fn mach_timebase_info(timebase: *mut Timebase) -> c_int;
}

pub fn resource_use(pid: i32) -> io::Result<ResourceUse> {
    // SAFETY: the structure holds only integers.
    let mut usage: rusage_info_v4 = unsafe { mem::zeroed() };
    // SAFETY: this flavour fills in exactly one `rusage_info_v4`.
    Errno::result(unsafe { libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V4, (&raw mut usage).cast()) })?;
    Ok(ResourceUse {
        cpu: from_ticks(usage.ri_user_time + usage.ri_system_time)?,
        footprint: usage.ri_phys_footprint,
        peak_footprint: usage.ri_lifetime_max_phys_footprint,
        threads: thread_count(pid)?,
    })
}

/// The processes of the group that `leader` leads. There is room for more than any limit allows.
pub fn group_members(leader: i32) -> Vec<i32> {
    let mut pids = vec![0; 8192];
    let bytes = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the call writes at most `bytes` bytes.
    let count = unsafe { libc::proc_listpgrppids(leader, pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(count.max(0) as usize);
    pids
}

fn thread_count(pid: i32) -> io::Result<Option<u64>> {
    const SIZE: c_int = size_of::<proc_taskinfo>() as c_int;
    // SAFETY: the structure holds only integers.
    let mut task: proc_taskinfo = unsafe { mem::zeroed() };
    // SAFETY: the call writes at most `SIZE` bytes.
    let written = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTASKINFO, 0, (&raw mut task).cast(), SIZE) };
    match (written, Errno::last()) {
        (SIZE, _) => Ok(Some(task.pti_threadnum as u64)),
        (_, Errno::ESRCH) => Ok(None),
        (_, errno) => Err(errno.into()),
    }
}

/// A tick is a nanosecond on Intel, and about 42 on Apple's own processors.
fn from_ticks(ticks: u64) -> io::Result<Duration> {
    let mut timebase = Timebase { numerator: 0, denominator: 0 };
    // SAFETY: the call fills in two 32-bit integers, which is the layout of `Timebase`.
    if unsafe { mach_timebase_info(&raw mut timebase) } != 0 || timebase.denominator == 0 {
        return Err(io::Error::other("cannot learn the length of the clock's tick"));
    }
    Ok(Duration::from_nanos(ticks.saturating_mul(timebase.numerator.into()) / u64::from(timebase.denominator)))
}
