//! Calls that reach only the caller's own state, or only read what is public.

use libc::*;

use super::Table;
use super::bpf::Action::Allow;

#[rustfmt::skip]
pub fn add(table: &mut Table) {
    // Its own memory, which the watchdog and the address limit bound.
    table.set(&[SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_membarrier], Allow);
    // Its own threads.
    table.set(&[
        SYS_futex, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_exit, SYS_exit_group,
    ], Allow);
    // Receiving signals.
    table.set(&[
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend,
        SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall,
    ], Allow);
    // Reading clocks, and waiting.
    table.set(&[
        SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_nanosleep, SYS_clock_nanosleep,
        SYS_getitimer, SYS_setitimer, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime, SYS_ppoll,
        SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2, SYS_wait4,
        SYS_waitid,
    ], Allow);
    // Asking who and where it is.
    table.set(&[
        SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid,
        SYS_getresgid, SYS_getgroups, SYS_getpgid, SYS_getsid, SYS_capget, SYS_getrusage, SYS_getpriority, SYS_getcpu,
        SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_min,
        SYS_sched_get_priority_max, SYS_uname, SYS_sysinfo, SYS_getrandom,
    ], Allow);
    // Older forms of the above.
    #[cfg(target_arch = "x86_64")]
    table.set(&[
        SYS_arch_prctl, SYS_time, SYS_alarm, SYS_pause, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait,
        SYS_eventfd, SYS_getpgrp, SYS_getrlimit,
    ], Allow);
}
