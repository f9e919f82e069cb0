//! The system calls that have no safe wrapper. All of this crate's `unsafe` is here.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{fs, io, mem, ptr};

use libc::{c_char, c_long, sock_filter};
use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{self, SigHandler, SigSet, Signal};
use nix::unistd::{Pid, getpid, getppid};
use rustix::io::{FdFlags, fcntl_setfd};

const NONE: c_long = 0;

/// Has `signal` sent to the command when the *thread* that spawns it ends, even by `kill -9`.
///
/// The command starts with no signal blocked, whatever that thread blocks.
pub fn die_with_parent(command: &mut Command, signal: Signal) {
    let parent = getpid();
    // SAFETY: between fork and exec the closure makes three system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(follow(parent, signal).and_then(|()| SigSet::empty().thread_set_mask())?)) };
}

/// Lets the command, and no other child of this process, inherit `descriptor` under its present number.
///
/// The descriptor stays close-on-exec here, where another thread may be spawning. Only the forked child clears the flag.
pub fn pass_descriptor(command: &mut Command, descriptor: OwnedFd) {
    // SAFETY: between fork and exec the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&descriptor, FdFlags::empty())?)) };
}

/// A close-on-exec copy of a descriptor that this process inherited and knows only by its number.
pub fn copy_inherited(number: RawFd) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointer and leaves the original as it is. A number that is not open is an error.
    let copy = Errno::result(unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: the kernel has just made this descriptor, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(copy) })
}

/// Asks for `signal` at the parent's death, and fails if that has already happened.
pub fn follow(parent: Pid, signal: Signal) -> nix::Result<()> {
    prctl::set_pdeathsig(signal)?;
    if getppid() == parent { Ok(()) } else { Err(Errno::ESRCH) }
}

pub fn landlock_abi() -> nix::Result<u32> {
    const ASK_VERSION: c_long = 1;
    // SAFETY: with this flag the kernel reads no memory and makes no descriptor.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, NONE, NONE, ASK_VERSION) })
        .map(|abi| abi as u32)
}

pub fn has_seccomp_filters() -> bool {
    // SAFETY: the null program is never installed. A kernel that has filters fails on reading it.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER as c_long, NONE, NONE) };
    Errno::result(result) == Err(Errno::EFAULT)
}

pub fn restrict_self(ruleset: &OwnedFd) -> nix::Result<()> {
    // SAFETY: the call takes no pointer, and the descriptor is open.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd() as c_long, NONE) })
        .map(drop)
}

pub fn install_filter(filter: &[sock_filter]) -> nix::Result<()> {
    install(filter, NONE).map(drop)
}

/// Installs a filter on this thread, and returns the descriptor on which its calls arrive.
pub fn install_listener(filter: &[sock_filter]) -> nix::Result<OwnedFd> {
    let descriptor = install(filter, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as c_long)?;
    // SAFETY: with this flag the result is a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })
}

fn install(filter: &[sock_filter], flags: c_long) -> nix::Result<c_long> {
    let len = filter.len().try_into().map_err(|_| Errno::E2BIG)?;
    let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut() };
    let mode = libc::SECCOMP_SET_MODE_FILTER as c_long;
    // SAFETY: `program` points to `len` instructions, which the kernel only reads, and copies before it returns.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) })
}

/// What becomes of a call that was sent to a listener.
pub enum Answer {
    Proceed,
    Done,
    Fail(Errno),
}

pub fn next_call(listener: &OwnedFd) -> nix::Result<libc::seccomp_notif> {
    // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
    let mut call: libc::seccomp_notif = unsafe { mem::zeroed() };
    // SAFETY: the request's number includes the size of the structure, which is all that the kernel writes.
    Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) })?;
    Ok(call)
}

pub fn answer_call(listener: &OwnedFd, id: u64, answer: Answer) -> nix::Result<()> {
    let (error, flags) = match answer {
        Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Answer::Done => (0, 0),
        Answer::Fail(errno) => (-(errno as i32), 0),
    };
    let reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: the request's number includes the size of the structure, which the kernel only reads.
    Errno::result(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) })
        .map(drop)
}

/// Empties the capability sets. With `no_new_privs` set, not even root gets them back at exec.
pub fn drop_capabilities() -> nix::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    let sets = [0u32; 6];
    // SAFETY: version 3 takes a header of two words, and two groups of three words.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) }).map(drop)
}

/// Marks every descriptor but the standard three to be closed at exec.
pub fn close_others_at_exec() -> io::Result<()> {
    let (first, last, flags) = (3 as c_long, u32::MAX as c_long, libc::CLOSE_RANGE_CLOEXEC as c_long);
    // SAFETY: this closes nothing now, so no owner of a descriptor is left with a stale one.
    if unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) } == 0 {
        return Ok(());
    }
    // A kernel too old to sandbox still runs unisolated programs.
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Ok(descriptor @ 3..) = entry?.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: as above, only a flag changes.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Undoes ignored and blocked signals, which would otherwise outlive exec.
pub fn reset_signals() -> nix::Result<()> {
    for signal in Signal::iterator().filter(|signal| !matches!(signal, Signal::SIGKILL | Signal::SIGSTOP)) {
        default_action(signal)?;
    }
    SigSet::empty().thread_set_mask()
}

pub fn default_action(signal: Signal) -> nix::Result<()> {
    // SAFETY: the default action runs no code of this process.
    unsafe { signal::signal(signal, SigHandler::SigDfl) }.map(drop)
}

/// The arguments of `execve`, laid out beforehand so that nothing is allocated once the limits are on.
pub struct Image<'a> {
    program: &'a CStr,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
}

impl<'a> Image<'a> {
    pub fn new(program: &'a CStr, arguments: &'a [CString], environment: &'a [CString]) -> Self {
        let pointers = |words: &[CString]| words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        Self { program, arguments: pointers(arguments), environment: pointers(environment) }
    }

    /// Executes the program, showing the filter `cookie` in two registers that `execve` does not use.
    pub fn execute(&self, cookie: [u64; 2]) -> Errno {
        let (arguments, environment) = (self.arguments.as_ptr(), self.environment.as_ptr());
        // SAFETY: both arrays end in null, and point to C strings that are borrowed for as long as `self` lives.
        unsafe { libc::syscall(libc::SYS_execve, self.program.as_ptr(), arguments, environment, cookie[0], cookie[1]) };
        Errno::last()
    }
}
