//! Calls on files and descriptors. Landlock judges paths, and these rules cover what it does not see.

use libc::*;

use crate::policy::Processes;
use crate::seccomp::condition::{int, wide};
use crate::seccomp::rules::Coverage;
use crate::seccomp::table::Table;

/// The same on every architecture, and not yet in `libc` for all of them.
const FCHMODAT2: c_long = 452;
/// The calls that change a file's mode.
pub const CHMOD_CALLS: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    FCHMODAT2,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
];

/// All but [`CHMOD_CALLS`], which depend on whether there is a broker.
pub fn add(table: &mut Table, kind: Processes, coverage: Coverage) {
    descriptors(table);
    paths(table, coverage);
    metadata(table);
    links(table, kind);
    folders_stay_open(table);
}

/// Landlock does not judge these and a filter cannot see paths. Refusing them would break `shutil.copy`.
pub fn ignore_chmod(table: &mut Table) {
    table.pretend(CHMOD_CALLS);
}

#[rustfmt::skip]
fn descriptors(table: &mut Table) {
    // Landlock judged each descriptor when it was opened.
    table.allow(&[
        SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev,
        SYS_pwritev2, SYS_lseek, SYS_sendfile, SYS_copy_file_range, SYS_splice, SYS_ftruncate, SYS_fsync,
        SYS_fdatasync, SYS_fadvise64, SYS_flock, SYS_getdents64, SYS_close, SYS_dup, SYS_dup3, SYS_pipe2,
    ]);
    #[cfg(target_arch = "x86_64")]
    table.allow(&[SYS_getdents, SYS_dup2, SYS_pipe]);
    // A thread with a descriptor table of its own could hide unlinked files from the watchdog.
    table.refuse_if(&[SYS_close_range], EINVAL, int(2).has_any(CLOSE_RANGE_UNSHARE as c_int));
    // It takes disk faster than the watchdog can look. The C library falls back to writing.
    table.refuse(&[SYS_fallocate], EOPNOTSUPP);
    // Left out: owners and notices, which send signals; leases, which stall others; pipe sizes, which hold memory.
    // SQLite needs the locks.
    let commands = [
        F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK,
        F_OFD_SETLK, F_OFD_SETLKW, F_GETPIPE_SZ,
    ];
    table.refuse_if(&[SYS_fcntl], EPERM, int(1).is_none_of(&commands));
    // On a terminal, O_ASYNC alone aims SIGIO at the foreground job.
    table.refuse_if(&[SYS_fcntl], EPERM, int(1).is(F_SETFL).and(int(2).has_any(O_ASYNC)));
    // Nothing that types into or changes a terminal, sets a file's flags, or drives a device.
    let requests = [TCGETS, TCGETS2, TIOCGWINSZ, FIOCLEX, FIONCLEX, FIONBIO, FIONREAD];
    table.refuse_if(&[SYS_ioctl], ENOTTY, int(1).is_none_of(&requests.map(|request| request as c_int)));
}

#[rustfmt::skip]
fn paths(table: &mut Table, coverage: Coverage) {
    // Landlock judges these.
    table.allow(&[SYS_unlinkat, SYS_renameat, SYS_renameat2]);
    // No program starts without these. They show that a file exists, and its size and times, but not its content.
    table.allow(&[
        SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
        SYS_getcwd, SYS_chdir, SYS_fchdir,
    ]);
    opening(table, SYS_openat, 2, coverage);
    // An older Landlock would let this empty any file of the user's.
    table.allow_or_refuse(coverage.truncation, &[SYS_truncate], EACCES);
    // Older forms of the above.
    #[cfg(target_arch = "x86_64")]
    {
        table.allow(&[SYS_creat, SYS_unlink, SYS_rmdir, SYS_rename, SYS_stat, SYS_lstat, SYS_access, SYS_readlink]);
        opening(table, SYS_open, 1, coverage);
    }
}

fn opening(table: &mut Table, call: c_long, flags_argument: u8, coverage: Coverage) {
    const ACCESS_MODE: c_int = O_WRONLY | O_RDWR;
    let flags = int(flags_argument);
    // Both bits together mean neither reading nor writing, for which Landlock asks for no right at all.
    table.refuse_if(&[call], EACCES, flags.has_all(ACCESS_MODE));
    if !coverage.truncation {
        // Opening for reading with O_TRUNC empties a file that was granted only for reading.
        table.refuse_if(&[call], EACCES, flags.masked_is_one_of(ACCESS_MODE | O_TRUNC, &[O_RDONLY | O_TRUNC]));
    }
}

#[rustfmt::skip]
fn metadata(table: &mut Table) {
    // As with `chmod`: nothing can judge their paths, and copying a file calls them.
    table.pretend(&[
        SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr,
        SYS_lremovexattr, SYS_fremovexattr,
    ]);
    #[cfg(target_arch = "x86_64")]
    table.pretend(&[SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat]);
    // Python's `Path.touch` sets a path's times to now, and creates the file only if that fails.
    let names_a_path = wide(1).is_not(0);
    let means_now = wide(2).is(0);
    table.refuse_if(&[SYS_utimensat], EPERM, names_a_path.and(means_now));
    // Attributes are content that Landlock does not guard. Programs expect this answer from some file systems.
    table.refuse(&[
        SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    ], EOPNOTSUPP);
}

/// A link or a FIFO could mislead or stall whoever reads the folder afterwards. Only build tools may make them.
fn links(table: &mut Table, kind: Processes) {
    let may_link = kind == Processes::SupervisedTree;
    table.allow_or_refuse(may_link, &[SYS_linkat, SYS_symlinkat, SYS_mknodat], EPERM);
    #[cfg(target_arch = "x86_64")]
    table.allow_or_refuse(may_link, &[SYS_link, SYS_symlink, SYS_mknod], EPERM);
}

/// A folder that its owner cannot list could be neither measured nor removed.
fn folders_stay_open(table: &mut Table) {
    const OWNER_BITS: c_int = 0o700;
    table.refuse_if(&[SYS_mkdirat], EPERM, int(2).lacks_any(OWNER_BITS));
    #[cfg(target_arch = "x86_64")]
    table.refuse_if(&[SYS_mkdir], EPERM, int(1).lacks_any(OWNER_BITS));
    table.pretend_if(&[SYS_umask], int(0).has_any(OWNER_BITS));
}
