//! The seccomp calls that have no safe wrapper. Most are for a listener, to which a filter can send calls to decide.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::{mem, ptr};

use libc::{c_long, seccomp_notif, seccomp_notif_resp, sock_fprog};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use seccompiler::sock_filter;

const SET_FILTER: c_long = libc::SECCOMP_SET_MODE_FILTER as c_long;

/// Whether the kernel was built with seccomp filters.
pub fn has_filters() -> bool {
    let no_flags: c_long = 0;
    // SAFETY: the null program is never installed. A kernel that has filters fails on reading it.
    let result = unsafe { libc::syscall(libc::SYS_seccomp, SET_FILTER, no_flags, ptr::null::<sock_fprog>()) };
    Errno::result(result) == Err(Errno::EFAULT)
}

/// The descriptor on which a filter's calls arrive. Each caller waits until it is answered.
pub struct Listener(OwnedFd);

/// What becomes of a call that was sent to a listener.
pub enum Answer {
    /// The kernel carries it out.
    Proceed,
    /// It returns success, and the kernel does nothing.
    Done,
    Fail(Errno),
}

impl Listener {
    /// Installs `filter` on this thread, and so on all that it starts.
    pub fn install(filter: &[sock_filter]) -> nix::Result<Self> {
        let len = filter.len().try_into().map_err(|_| Errno::E2BIG)?;
        let program = sock_fprog { len, filter: filter.as_ptr().cast_mut().cast() };
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as c_long;
        // SAFETY: `program` points to `len` instructions in the kernel's layout, which it copies before it returns.
        let result = unsafe { libc::syscall(libc::SYS_seccomp, SET_FILTER, flags, &raw const program) };
        let descriptor = Errno::result(result)? as i32;
        // SAFETY: with this flag the result is a new descriptor, which nothing else owns.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }))
    }

    /// Fails with `EPIPE` once nothing is left that has the filter.
    pub fn next_call(&self) -> nix::Result<seccomp_notif> {
        let mut polled = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        poll(&mut polled, PollTimeout::NONE)?;
        if polled[0].revents().is_some_and(|events| events.contains(PollFlags::POLLHUP)) {
            return Err(Errno::EPIPE);
        }
        // SAFETY: the structure holds only integers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { mem::zeroed() };
        // SAFETY: the request's number includes the size of the structure, which is all that the kernel writes.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) })?;
        Ok(call)
    }

    pub fn answer(&self, call: &seccomp_notif, answer: Answer) -> nix::Result<()> {
        let mut reply = seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match answer {
            Answer::Proceed => reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Done => {}
            Answer::Fail(errno) => reply.error = -(errno as i32),
        }
        // SAFETY: the request's number includes the size of the structure, which the kernel only reads.
        Errno::result(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const reply) })?;
        Ok(())
    }
}
