//! The calls on processes, descriptors and signals that have no safe wrapper.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{fs, io, mem, ptr};

use libc::c_char;
use nix::errno::Errno;
use nix::sys::signal::{self, SigHandler, SigSet, Signal};
use nix::unistd::{Pid, getpid, getppid};
use rustix::io::{FdFlags, fcntl_setfd};
use sealmark_formats::portable;

/// The first descriptor after stdin, stdout and stderr.
const FIRST_OTHER: RawFd = 3;

/// Has `signal` sent to the command when the *thread* that spawns it ends, even by `kill -9`.
///
/// The command starts with no signal blocked, whatever that thread blocks. In the portable way no signal is sent, and
/// a stage of sealmark's watches its parent instead.
pub fn die_with_parent(command: &mut Command, signal: Signal) {
    // This also settles the answer, so that asking again after the fork takes no lock.
    if portable::is_on() {
        portable::lead(command);
    }
    let parent = getpid();
    let in_child = move || {
        signal_at_parent_death(parent, signal)?;
        SigSet::empty().thread_set_mask()?;
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(in_child) };
}

/// Lets the command, and no other child of this process, inherit `descriptor` under its present number.
///
/// The descriptor stays close-on-exec here, where another thread may be spawning. Only the forked child clears the flag.
pub fn pass_descriptor(command: &mut Command, descriptor: OwnedFd) {
    // SAFETY: between fork and exec the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&descriptor, FdFlags::empty())?)) };
}

/// Has the command's forked child run `become_program` in place of the usual exec. That returns only if it fails.
///
/// Unless it fails, it must neither allocate nor lock, since the other threads of this process are gone in the child.
#[cfg(target_os = "linux")]
pub fn in_place_of_exec(command: &mut Command, mut become_program: impl FnMut() -> io::Error + Send + Sync + 'static) {
    // SAFETY: the closure keeps to the above. In a failure it may free memory, which the C library allows after a fork.
    unsafe { command.pre_exec(move || Err(become_program())) };
}

/// A close-on-exec copy of a descriptor that this process inherited and knows only by its number.
pub fn copy_inherited(number: RawFd) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer and leaves the original as it is. A number that is not open is an error.
    let copy = Errno::result(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, FIRST_OTHER) })?;
    // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// Asks for `signal` at the parent's death, where a system can send one. Fails if the parent has already died.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn signal_at_parent_death(parent: Pid, signal: Signal) -> nix::Result<()> {
    #[cfg(target_os = "linux")]
    if !portable::is_on() {
        nix::sys::prctl::set_pdeathsig(signal)?;
    }
    if getppid() == parent { Ok(()) } else { Err(Errno::ESRCH) }
}

/// Marks every descriptor but the standard three to be closed at exec.
pub fn close_other_descriptors_at_exec() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if !portable::is_on() {
        let first = libc::c_long::from(FIRST_OTHER);
        let last = libc::c_long::from(u32::MAX);
        let flags = libc::c_long::from(libc::CLOSE_RANGE_CLOEXEC);
        // SAFETY: this closes nothing now, so no owner of a descriptor is left with a stale one.
        if unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) } == 0 {
            return Ok(());
        }
    }
    // Linux before 5.11 lacks that call too.
    let listing = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    for entry in fs::read_dir(listing)? {
        if let Ok(descriptor @ FIRST_OTHER..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: only a flag changes, so no owner of a descriptor is left with a stale one.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Undoes ignored and blocked signals, which would otherwise outlive exec.
pub fn reset_signals() -> nix::Result<()> {
    for signal in Signal::iterator().filter(|signal| !matches!(signal, Signal::SIGKILL | Signal::SIGSTOP)) {
        restore_default_action(signal)?;
    }
    SigSet::empty().thread_set_mask()
}

pub fn restore_default_action(signal: Signal) -> nix::Result<()> {
    // SAFETY: the default action runs no code of this process.
    unsafe { signal::signal(signal, SigHandler::SigDfl) }.map(drop)
}

/// Whether this process ignores `signal`, as it does SIGHUP under `nohup`.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: the structure holds only integers and an optional function, for which zero is none.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    // SAFETY: with no new action, the call only fills in the structure.
    let result = unsafe { libc::sigaction(signal as i32, ptr::null(), &raw mut action) };
    result == 0 && action.sa_sigaction == libc::SIG_IGN
}

/// How a child ended, and what it used together with the children that it waited for.
#[derive(Clone, Copy, Debug)]
pub struct Reaped {
    pub status: ExitStatus,
    pub cpu: Duration,
    /// The most that any one of them had resident. The child starts with what its parent had at the fork.
    pub peak_bytes: u64,
}

impl Reaped {
    /// The bytes in one unit of `ru_maxrss`.
    pub const PEAK_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
}

/// Waits for a child to end, and reaps it.
pub fn reap(pid: i32) -> io::Result<Reaped> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is a valid value.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live locals of the types that the call writes.
    while let Err(errno) = Errno::result(unsafe { libc::wait4(pid, &raw mut status, 0, &raw mut usage) }) {
        if errno != Errno::EINTR {
            return Err(errno.into());
        }
    }
    let duration =
        |time: libc::timeval| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64);
    Ok(Reaped {
        status: ExitStatus::from_raw(status),
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as u64 * Reaped::PEAK_UNIT,
    })
}

/// The arguments of `execve`, laid out beforehand so that nothing is allocated once the limits are on.
pub struct ExecArgs {
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    /// What those two point to.
    _strings: [Vec<CString>; 2],
}

// SAFETY: the pointers are to strings that it owns, and nothing is ever written through them.
unsafe impl Send for ExecArgs {}
// SAFETY: as above.
unsafe impl Sync for ExecArgs {}

impl ExecArgs {
    /// The first of `arguments` is the program's path.
    pub fn new(arguments: Vec<CString>, environment: Vec<CString>) -> Self {
        let pointers = |words: &[CString]| words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        Self {
            arguments: pointers(&arguments),
            environment: pointers(&environment),
            _strings: [arguments, environment],
        }
    }

    /// Executes the program, showing the seccomp filter `cookie` in two registers that `execve` does not use.
    #[cfg(target_os = "linux")]
    pub fn execute(&self, cookie: [u64; 2]) -> Errno {
        let arguments = self.arguments.as_ptr();
        let environment = self.environment.as_ptr();
        // SAFETY: both arrays end in null, and point to C strings that `self` owns.
        unsafe { libc::syscall(libc::SYS_execve, self.arguments[0], arguments, environment, cookie[0], cookie[1]) };
        Errno::last()
    }

    #[cfg(target_os = "macos")]
    pub fn execute(&self) -> Errno {
        // SAFETY: both arrays end in null, and point to C strings that `self` owns.
        unsafe { libc::execve(self.arguments[0], self.arguments.as_ptr(), self.environment.as_ptr()) };
        Errno::last()
    }
}
