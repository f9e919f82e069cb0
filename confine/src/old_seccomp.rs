//! The seccomp filters: which system calls a sandboxed program may make, and why.
//!
//! A program's filter lists what it may do and answers `ENOSYS` to the rest, which covers mounts, namespaces, tracing,
//! io_uring, memfd, System V IPC, keyrings, inotify, x32 numbers and whatever a later kernel adds.

mod bpf;
mod files;
mod harmless;
mod processes;
mod sockets;

use std::collections::BTreeMap;

use libc::{c_long, sock_filter};
use nix::unistd::Pid;

use self::bpf::{Action, Rule};
use crate::{Processes, Support};

/// Stands in a child's filter wherever its pid will go. It is no pid, and no other constant of that filter.
pub const PID_TO_COME: u32 = 0x7fed_cba9;

/// The calls that send a signal. The first argument of each is its target.
pub const SIGNALS: &[c_long] = &[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill];

/// The rule for each system call that has one.
#[derive(Default)]
struct Table(BTreeMap<u32, Rule>);

impl Table {
    fn set(&mut self, calls: &[c_long], rule: impl Into<Rule>) {
        let rule = rule.into();
        self.0.extend(calls.iter().map(|&call| (call as u32, rule.clone())));
    }
}

/// The filter for the program that the process `pid` is about to execute, showing `cookie`.
pub fn for_program(kind: Processes, support: Support, pid: Pid, cookie: [u64; 2], brokered: bool) -> Vec<sock_filter> {
    let mut table = Table::default();
    harmless::add(&mut table);
    files::add(&mut table, kind, support);
    sockets::add(&mut table);
    processes::add(&mut table, kind, support, pid.as_raw() as u32, cookie);
    if brokered {
        table.set(&brokered_calls(support), Action::Defer);
    }
    bpf::search(&table.0, Action::Fail(libc::ENOSYS))
}

/// The filter that sends calls to the [broker](crate::broker).
pub fn for_broker(support: Support) -> Vec<sock_filter> {
    let mut table = Table::default();
    table.set(&brokered_calls(support), Action::Notify);
    bpf::chain(&table.0, Action::Allow)
}

fn brokered_calls(support: Support) -> Vec<c_long> {
    [files::MODES, if support.scopes_signals() { &[] } else { SIGNALS }].concat()
}

/// The filter that a fork server's child adds to its server's. The kernel compiles it for every unit, so it is short.
pub fn for_child(support: Support) -> Vec<sock_filter> {
    let mut table = Table::default();
    processes::take_from_child(&mut table, support, PID_TO_COME);
    bpf::chain(&table.0, Action::Allow)
}
