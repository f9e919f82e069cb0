//! The sandbox for root on a Linux without Landlock: an [`Account`] that nothing else has, and the seccomp filter.
//!
//! File modes decide what such a program can reach. Its caller leases the ids, sets the modes, and checks them
//! [`as_account`].

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::{fs, process, thread};

use nix::unistd::{Group, User};
use rustix::fs::{FileType, Mode, fchmod, fchown, fstat};
use rustix::process::{Gid, Uid, umask};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use crate::error::Error;
use crate::policy::Account;
use crate::seccomp;
use crate::seccomp::rules::Coverage;

/// A file's mode guards it against truncation. Both sides of a unit are one user, so seccomp has to guard signals.
pub(crate) const COVERAGE: Coverage = Coverage { truncation: true, signals: false };
/// These lie in a gap that systemd leaves unassigned, and below 65536, past which a rootless container has no ids.
const FIRST_ID: u32 = 60_600;
const ID_COUNT: u32 = 400;

/// A number that no account, no group and no other run of sealmark has, for use as a user's id and as a group's.
pub struct Lease {
    id: u32,
    /// An abstract socket, whose name the kernel keeps unique and frees however this process ends.
    _claim: UnixListener,
}

impl Lease {
    pub fn take() -> Result<Self, Error> {
        // Runs start at different places, so that an id is seldom used again soon.
        let start = process::id().wrapping_mul(17) % ID_COUNT;
        for id in (start..start + ID_COUNT).map(|offset| FIRST_ID + offset % ID_COUNT) {
            if matches!(User::from_uid(id.into()), Ok(Some(_))) || matches!(Group::from_gid(id.into()), Ok(Some(_))) {
                continue;
            }
            let name = SocketAddr::from_abstract_name(format!("sealmark-user-{id}"));
            match name.and_then(|name| UnixListener::bind_addr(&name)) {
                Ok(claim) => return Ok(Self { id, _claim: claim }),
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
                Err(source) => return Err(Error::Step { step: "reserve a user id", source }),
            }
        }
        Err(Error::NoFreeUser { first: FIRST_ID, last: FIRST_ID + ID_COUNT - 1 })
    }

    pub fn id(&self) -> u32 {
        self.id
    }
}

/// Does `work` with the rights of `account`, on a thread of its own. The caller stays root.
pub fn as_account<T: Send>(account: &Account, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, || switch_to(account).map(|()| work()))?;
        worker.join().unwrap_or_else(|_| Err(io::Error::other("a thread panicked")))
    })
}

/// Whether `/proc` shows every user each process's environment and open files, as gVisor's does.
///
/// A file that is open anywhere is then guarded only by its own mode, and not by those of the folders above it.
pub fn proc_is_public() -> bool {
    fs::metadata("/proc/self/environ").is_ok_and(|found| found.mode() & Mode::ROTH.bits() != 0)
}

/// Closes to other users all that this process and its children write from here on, and a file that is its stdin or
/// stdout. A plan and a record hold the answers.
pub fn keep_own_files_private() {
    umask(umask(Mode::RWXO) | Mode::RWXO);
    for stream in [io::stdin().as_fd(), io::stdout().as_fd()] {
        if let Ok(found) = fstat(stream)
            && FileType::from_raw_mode(found.st_mode) == FileType::RegularFile
        {
            // A file system that keeps no modes is refused when it holds the course.
            let _ = fchmod(stream, Mode::from_raw_mode(found.st_mode) - Mode::RWXO);
        }
    }
}

/// Makes a launcher, which has one thread, that account for good.
pub(crate) fn enter(account: &Account) -> io::Result<()> {
    give_streams_to(account);
    // Other workers run at the same time, and are not to read what it leaves in /tmp.
    umask(Mode::RWXG | Mode::RWXO);
    switch_to(account)
}

/// Lets a program open `/dev/stdin`, `/dev/stdout` and `/dev/stderr` anew, where its caller made them for it alone.
fn give_streams_to(account: &Account) {
    for stream in [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
        let Ok(found) = fstat(stream) else { continue };
        let is_pipe = FileType::from_raw_mode(found.st_mode) == FileType::Fifo;
        if is_pipe || found.st_nlink == 0 || stream.is_terminal() {
            // gVisor refuses this for a pipe. The descriptor itself works all the same.
            let _ = fchown(stream, Some(Uid::from_raw(account.user)), None);
        }
    }
}

/// Makes the calling thread, and no other, that account for good.
fn switch_to(account: &Account) -> io::Result<()> {
    let other_groups: Vec<_> = account.other_groups.iter().copied().map(Gid::from_raw).collect();
    let group = Gid::from_raw(account.group);
    let user = Uid::from_raw(account.user);
    set_thread_groups(&other_groups)?;
    set_thread_res_gid(group, group, group)?;
    Ok(set_thread_res_uid(user, user, user)?)
}

/// Root in a container may have been given neither other ids nor the right to take them.
pub(crate) fn check_support() -> Result<(), Error> {
    if !seccomp::sys::has_filters() {
        return Err(Error::NoSeccomp);
    }
    let account = Account { user: FIRST_ID, group: FIRST_ID, other_groups: Vec::new() };
    as_account(&account, || ()).map_err(Error::CannotChangeUser)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_leases_differ() {
        let first = Lease::take().unwrap();
        let second = Lease::take().unwrap();
        assert_ne!(first.id(), second.id());
    }
}
