//! Calls that start, signal or change a process.

use libc::*;

use super::Table;
use super::bpf::Action::{Allow, Fail, Pretend};
use super::bpf::{Action, Rule, is, is_wide, masked};
use crate::{Processes, Support};

/// New namespaces, a sibling in place of a child, and tracing.
const ESCAPES: u32 = (CLONE_NEWNS
    | CLONE_NEWCGROUP
    | CLONE_NEWUTS
    | CLONE_NEWIPC
    | CLONE_NEWUSER
    | CLONE_NEWPID
    | CLONE_NEWNET
    | CLONE_PARENT
    | CLONE_PTRACE
    | CLONE_UNTRACED) as u32;
/// A thread shares the memory and descriptors that the watchdog looks at.
const THREAD: u32 = (CLONE_THREAD | CLONE_VM | CLONE_FILES) as u32;

pub fn add(table: &mut Table, kind: Processes, support: Support, pid: u32, cookie: [u64; 2]) {
    starting(table, kind);
    executing(table, kind, cookie);
    own_settings(table, kind);
    // A fork server's children have pids of their own, so each of them narrows this for itself.
    table.set(super::SIGNALS, Allow);
    if kind != Processes::ForkServer {
        signal_only_itself(table, support, pid);
    }
    if kind.is_tree() {
        // Without capabilities these cannot change the user, but `posix_spawn` and shells call them.
        table.set(&[SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid], Allow);
        table.set(&[SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete], Allow);
    }
}

/// Takes away what a fork server has only so that it can make and confine its children.
pub fn take_from_child(table: &mut Table, support: Support, pid: u32) {
    table.set(&[SYS_clone], threads_only());
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_fork], Fail(EPERM));
    // It has just made its own group, and must not leave it.
    table.set(&[SYS_setpgid], Fail(EPERM));
    table.set(&[SYS_prctl], Allow.unless(&[is(0, PR_SET_PDEATHSIG as u32)], Fail(EINVAL)));
    table.set(&[SYS_seccomp], Fail(ENOSYS));
    signal_only_itself(table, support, pid);
}

/// `clone3` hides its flags from the filter. It is left to `ENOSYS`, at which the C library uses `clone`.
fn starting(table: &mut Table, kind: Processes) {
    let forks = kind != Processes::Single;
    let anything_plain = Fail(EPERM).unless(&[masked(0, ESCAPES, 0)], Allow);
    table.set(&[SYS_clone], if forks { anything_plain } else { threads_only() });
    #[cfg(target_arch = "x86_64")]
    {
        table.set(&[SYS_fork], allowed_if(forks));
        table.set(&[SYS_vfork], allowed_if(kind.is_tree()));
    }
    // A process that left its group would outlive the signal that ends the group.
    table.set(&[SYS_setpgid], allowed_if(matches!(kind, Processes::ForkServer | Processes::SupervisedTree)));
    table.set(&[SYS_setsid], allowed_if(kind == Processes::SupervisedTree));
    if kind == Processes::ForkServer {
        table.set(&[SYS_landlock_restrict_self, SYS_seccomp], Allow);
    }
}

fn threads_only() -> Rule {
    Fail(EPERM).unless(&[masked(0, THREAD | ESCAPES, THREAD)], Allow)
}

/// The loader must be executable, and will run any readable file that is named to it. So only the launcher's own
/// `execve` passes: it alone knows the cookie, which that call wipes from memory.
fn executing(table: &mut Table, kind: Processes, cookie: [u64; 2]) {
    let launcher_only = Fail(EACCES).unless(&[is_wide(3, cookie[0]), is_wide(4, cookie[1])].concat(), Allow);
    table.set(&[SYS_execve], if kind.is_tree() { Allow.into() } else { launcher_only });
    table.set(&[SYS_execveat], if kind.is_tree() { Allow } else { Fail(EACCES) });
}

/// Where Landlock cannot keep signals inside the sandbox, they may go only to `pid` and to the sender's own group.
fn signal_only_itself(table: &mut Table, support: Support, pid: u32) {
    if !support.scopes_signals() {
        table.set(&[SYS_kill], Fail(EPERM).unless_among(0, [pid, 0]));
        table.set(&[SYS_tkill, SYS_tgkill], Fail(EPERM).unless_among(0, [pid]));
    }
}

/// The kernel lets a process change the limits and scheduling of any other of its user. Pid 0 is the caller.
fn own_settings(table: &mut Table, kind: Processes) {
    // The limit on core files stays at the one value that also keeps memory from a core handler.
    let core = RLIMIT_CORE as c_int as u32;
    let [no_new_low, no_new_high] = is_wide(2, 0);
    let own_limits = Fail(EPERM)
        .unless(&[is(0, 0), no_new_low, no_new_high], Allow)
        .unless(&[is(0, 0), is(1, core)], Pretend)
        .unless(&[is(0, 0)], Allow);
    table.set(&[SYS_prlimit64], own_limits);
    #[cfg(target_arch = "x86_64")]
    table.set(&[SYS_setrlimit], Allow.unless(&[is(0, core)], Pretend));
    table.set(&[SYS_sched_setaffinity], Fail(EPERM).unless_among(0, [0]));
    // Not even its own priority: time spent waiting for a core is not held against a program.
    table.set(&[SYS_setpriority, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr], Fail(EPERM));
    table.set(&[SYS_ioprio_set], Fail(EPERM));

    // Left out: forgetting the parent's death, and turning undumpable, which would blind the watchdog.
    let mut options = vec![PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE, PR_GET_NO_NEW_PRIVS, PR_CAPBSET_READ];
    if matches!(kind, Processes::ForkServer | Processes::SupervisedTree) {
        options.push(PR_SET_PDEATHSIG);
    }
    table.set(&[SYS_prctl], Fail(EINVAL).unless_among(0, options.into_iter().map(|option| option as u32)));
}

fn allowed_if(condition: bool) -> Action {
    if condition { Allow } else { Fail(EPERM) }
}
