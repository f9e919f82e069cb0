//! Calls that start, signal or change a process.

use libc::*;

use crate::policy::Processes;
use crate::seccomp::condition::{int, wide};
use crate::seccomp::rules::Coverage;
use crate::seccomp::table::Table;

/// The calls that send a signal. The first argument of each is its target.
pub const SIGNAL_CALLS: &[c_long] = &[SYS_kill, SYS_tkill, SYS_tgkill];

/// New namespaces, a sibling in place of a child, and tracing.
const ESCAPE_FLAGS: c_int = CLONE_NEWNS
    | CLONE_NEWCGROUP
    | CLONE_NEWUTS
    | CLONE_NEWIPC
    | CLONE_NEWUSER
    | CLONE_NEWPID
    | CLONE_NEWNET
    | CLONE_PARENT
    | CLONE_PTRACE
    | CLONE_UNTRACED;
/// A thread shares the memory and descriptors that the watchdog looks at.
const THREAD_FLAGS: c_int = CLONE_THREAD | CLONE_VM | CLONE_FILES;

pub fn add(table: &mut Table, kind: Processes, cookie: [u64; 2]) {
    starting(table, kind);
    executing(table, kind, cookie);
    own_settings(table, kind);
    // Their targets are narrowed by Landlock, by a broker, or by `signal_only_itself`.
    table.allow(SIGNAL_CALLS);
    if kind.is_tree() {
        // Without capabilities these cannot change the user, but `posix_spawn` and shells call them.
        table.allow(&[SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid]);
        // A timer signals only the process that made it.
        table.allow(&[SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete]);
    }
}

/// Takes away what a fork server has only so that it can make and confine its children.
///
/// The errors are those that a [`Processes::Single`] program gets.
pub fn take_from_child(table: &mut Table) {
    threads_only(table);
    // It has just made its own group, and must not leave it.
    table.refuse(&[SYS_setpgid], EPERM);
    // It has just asked to die with its server, and must not take that back.
    table.refuse_if(&[SYS_prctl], EINVAL, int(0).is(PR_SET_PDEATHSIG));
    table.refuse(&[SYS_seccomp], ENOSYS);
}

/// Where nothing else keeps signals inside the sandbox, they may go only to `pid` and to the sender's own group.
pub fn signal_only_itself(table: &mut Table, coverage: Coverage, pid: pid_t) {
    const OWN_GROUP: pid_t = 0;
    if !coverage.signals {
        table.refuse_if(&[SYS_kill], EPERM, int(0).is_none_of(&[pid, OWN_GROUP]));
        table.refuse_if(&[SYS_tkill, SYS_tgkill], EPERM, int(0).is_not(pid));
    }
}

/// `clone3` hides its flags from the filter. It is left to `ENOSYS`, at which the C library uses `clone`.
fn starting(table: &mut Table, kind: Processes) {
    table.refuse_if(&[SYS_clone], EPERM, int(0).has_any(ESCAPE_FLAGS));
    #[cfg(target_arch = "x86_64")]
    {
        table.allow(&[SYS_fork]);
        table.allow_or_refuse(kind.is_tree(), &[SYS_vfork], EPERM);
    }
    if kind == Processes::Single {
        threads_only(table);
    }
    // A process that left its group would outlive the signal that ends the group.
    let may_leave_group = matches!(kind, Processes::ForkServer | Processes::SupervisedTree);
    table.allow_or_refuse(may_leave_group, &[SYS_setpgid], EPERM);
    table.allow_or_refuse(kind == Processes::SupervisedTree, &[SYS_setsid], EPERM);
    if kind == Processes::ForkServer {
        // Each child adds a layer of its own.
        table.allow(&[SYS_landlock_restrict_self, SYS_seccomp]);
    }
}

fn threads_only(table: &mut Table) {
    table.refuse_if(&[SYS_clone], EPERM, int(0).lacks_any(THREAD_FLAGS));
    #[cfg(target_arch = "x86_64")]
    table.refuse(&[SYS_fork], EPERM);
}

/// The loader must be executable, and will run any readable file that is named to it. So only the launcher's own
/// `execve` passes: it alone knows the cookie, which that call wipes from memory.
fn executing(table: &mut Table, kind: Processes, cookie: [u64; 2]) {
    if kind.is_tree() {
        table.allow(&[SYS_execve, SYS_execveat]);
    } else {
        table.refuse_if(&[SYS_execve], EACCES, wide(3).is_not(cookie[0]).or(wide(4).is_not(cookie[1])));
        table.refuse(&[SYS_execveat], EACCES);
    }
}

fn own_settings(table: &mut Table, kind: Processes) {
    // The kernel lets a process change the limits and scheduling of any other of its user.
    const CALLER: pid_t = 0;
    table.refuse_if(&[SYS_prlimit64, SYS_sched_setaffinity], EPERM, int(0).is_not(CALLER));
    // The limit on core files stays at the one value that also keeps memory from a core handler.
    let sets_a_limit = wide(2).is_not(0);
    table.pretend_if(&[SYS_prlimit64], int(1).is(RLIMIT_CORE as c_int).and(sets_a_limit));
    #[cfg(target_arch = "x86_64")]
    table.pretend_if(&[SYS_setrlimit], int(0).is(RLIMIT_CORE as c_int));
    // Not even its own priority: time spent waiting for a core is not held against a program.
    table.refuse(&[SYS_setpriority, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr], EPERM);
    table.refuse(&[SYS_ioprio_set], EPERM);

    // Left out: forgetting the parent's death, and turning undumpable, which would blind the watchdog.
    let mut options = vec![PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE, PR_GET_NO_NEW_PRIVS, PR_CAPBSET_READ];
    if matches!(kind, Processes::ForkServer | Processes::SupervisedTree) {
        options.push(PR_SET_PDEATHSIG);
    }
    table.refuse_if(&[SYS_prctl], EINVAL, int(0).is_none_of(&options));
}
