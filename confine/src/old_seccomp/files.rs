//! Calls on files and descriptors. Landlock judges paths, and these rules cover what it does not see.

use libc::*;

use super::Table;
use super::bpf::Action::{Allow, Fail, Pretend};
use super::bpf::{Rule, Test, is, is_wide, masked};
use crate::{Processes, Support};

/// The same on every architecture, and not yet in `libc` for all of them.
const FCHMODAT2: c_long = 452;
/// The calls that change a file's mode.
pub const MODES: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
];

pub fn add(table: &mut Table, kind: Processes, support: Support) {
    descriptors(table);
    paths(table, support);
    metadata(table);
    links(table, kind);
    folders_stay_open(table);
}

#[rustfmt::skip]
fn descriptors(table: &mut Table) {
    // Landlock judged each descriptor when it was opened.
    table.set(&[
        SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev,
        SYS_pwritev2, SYS_lseek, SYS_sendfile, SYS_copy_file_range, SYS_splice, SYS_ftruncate, SYS_fsync,
        SYS_fdatasync, SYS_fadvise64, SYS_flock, SYS_getdents64, SYS_close, SYS_dup, SYS_dup3, SYS_pipe2,
    ], Allow);
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_getdents, SYS_dup2, SYS_pipe], Allow);
    // A thread with a descriptor table of its own could hide unlinked files from the watchdog.
    table.set(&[SYS_close_range], Fail(EINVAL).unless(&[masked(2, CLOSE_RANGE_UNSHARE, 0)], Allow));
    // It takes disk faster than the watchdog can look. The C library falls back to writing.
    table.set(&[SYS_fallocate], Fail(EOPNOTSUPP));
    // Left out: owners and notices, which send signals; leases, which stall others; pipe sizes, which hold memory.
    // SQLite needs the locks.
    let commands = [
        F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK,
        F_OFD_SETLK, F_OFD_SETLKW, F_GETPIPE_SZ,
    ];
    // On a terminal, O_ASYNC alone aims SIGIO at the foreground job.
    let no_signals = Fail(EPERM).unless(&[is(1, F_SETFL as u32), has(2, O_ASYNC)], Fail(EPERM));
    let fcntl = commands.iter().fold(no_signals, |rule, &it| rule.unless(&[is(1, it as u32)], Allow));
    table.set(&[SYS_fcntl], fcntl);
    // Nothing that types into or changes a terminal, sets a file's flags, or drives a device.
    let requests = [TCGETS, TCGETS2, TIOCGWINSZ, FIOCLEX, FIONCLEX, FIONBIO, FIONREAD];
    table.set(&[SYS_ioctl], Fail(ENOTTY).unless_among(1, requests.map(|request| request as u32)));
}

#[rustfmt::skip]
fn paths(table: &mut Table, support: Support) {
    // Landlock judges these.
    table.set(&[SYS_unlinkat, SYS_renameat, SYS_renameat2], Allow);
    // No program starts without these. They show that a file exists, and its size and times, but not its content.
    table.set(&[
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
        SYS_getcwd, SYS_chdir, SYS_fchdir,
    ], Allow);
    table.set(&[SYS_openat], opening(2, support));
    table.set(&[SYS_truncate], if support.guards_truncation() { Allow } else { Fail(EACCES) });
    #[cfg(target_arch = "x86_64")]
    {
        table.set(&[SYS_creat, SYS_unlink, SYS_rmdir, SYS_rename, SYS_stat, SYS_lstat, SYS_access, SYS_readlink], Allow);
        table.set(&[SYS_open], opening(1, support));
    }
}

fn opening(flags: u32, support: Support) -> Rule {
    const NEITHER_READ_NOR_WRITE: c_int = 3;
    // Landlock asks for no right at all in this mode.
    let rule = Allow.unless(&[has(flags, NEITHER_READ_NOR_WRITE)], Fail(EACCES));
    if support.guards_truncation() {
        return rule;
    }
    // Opening for reading with O_TRUNC empties a file that was granted only for reading.
    rule.unless(&[masked(flags, (O_TRUNC | NEITHER_READ_NOR_WRITE) as u32, O_TRUNC as u32)], Fail(EACCES))
}

#[rustfmt::skip]
fn metadata(table: &mut Table) {
    // Landlock does not judge these and a filter cannot see paths. Refusing them would break `shutil.copy`.
    table.set(MODES, Pretend);
    table.set(&[
        SYS_fchown, SYS_fchownat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr,
        SYS_lremovexattr, SYS_fremovexattr,
    ], Pretend);
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat], Pretend);
    // Python's `Path.touch` sets a path's times to now, and creates the file only if that fails.
    table.set(&[SYS_utimensat], Pretend.unless(&is_wide(1, 0), Pretend).unless(&is_wide(2, 0), Fail(EPERM)));
    // Attributes are content that Landlock does not guard. Programs expect this answer from some file systems.
    table.set(&[
        SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    ], Fail(EOPNOTSUPP));
}

/// A link or a FIFO could mislead or stall whoever reads the folder afterwards.
fn links(table: &mut Table, kind: Processes) {
    let action = if kind == Processes::SupervisedTree { Allow } else { Fail(EPERM) };
    table.set(&[SYS_linkat, SYS_symlinkat, SYS_mknodat], action);
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_link, SYS_symlink, SYS_mknod], action);
}

/// A folder that its owner cannot list could be neither measured nor removed.
fn folders_stay_open(table: &mut Table) {
    const OWNER: c_int = 0o700;
    table.set(&[SYS_mkdirat], Fail(EPERM).unless(&[has(2, OWNER)], Allow));
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_mkdir], Fail(EPERM).unless(&[has(1, OWNER)], Allow));
    table.set(&[SYS_umask], Pretend.unless(&[masked(0, OWNER as u32, 0)], Allow));
}

fn has(argument: u32, bits: c_int) -> Test {
    masked(argument, bits as u32, bits as u32)
}
