//! The three filters: for a program, for a fork server's child, and for a broker.

use std::fs::File;
use std::io::{self, Read};

use libc::{SECCOMP_RET_TRACE, SECCOMP_RET_USER_NOTIF};
use nix::unistd::Pid;
use seccompiler::BpfProgram;

use crate::error::Error;
use crate::policy::{Broker, Processes};
use crate::seccomp::join;
use crate::seccomp::rules::files::CHMOD_CALLS;
use crate::seccomp::rules::processes::SIGNAL_CALLS;
use crate::seccomp::rules::{Coverage, files, harmless, processes, sockets};
use crate::seccomp::table::{Table, Unlisted};

/// Stands in a filter wherever its process's pid will go. It is no pid, and no other constant of a filter.
pub const PID_PLACEHOLDER: u32 = 0x7fed_cba9;

/// The secret that lets the launcher's own `execve` through a filter that refuses every other.
#[derive(Clone, Copy)]
pub struct ExecCookie(pub [u64; 2]);

impl ExecCookie {
    pub fn random() -> io::Result<Self> {
        let mut words = [[0; 8]; 2];
        File::open("/dev/urandom")?.read_exact(words.as_flattened_mut())?;
        Ok(Self(words.map(u64::from_ne_bytes)))
    }
}

/// The filter for the program that the process `pid` is about to execute.
///
/// It lists what the program may do and answers `ENOSYS` to the rest, which covers mounts, namespaces, tracing,
/// io_uring, memfd, System V IPC, keyrings, inotify, x32 numbers and whatever a later kernel adds.
pub fn for_program(
    kind: Processes,
    coverage: Coverage,
    pid: Pid,
    cookie: ExecCookie,
    broker: Broker,
) -> Result<BpfProgram, Error> {
    let mut table = Table::default();
    harmless::add(&mut table);
    files::add(&mut table, kind, coverage);
    sockets::add(&mut table);
    processes::add(&mut table, kind, cookie.0);
    match broker {
        Broker::Listening => defer_to_broker(&mut table, coverage),
        Broker::ForLinkers => table.defer(CHMOD_CALLS),
        Broker::Absent => files::ignore_chmod(&mut table),
    }
    // A fork server's children have pids of their own, so each of them narrows this for itself.
    if broker != Broker::Listening && kind != Processes::ForkServer {
        processes::signal_only_itself(&mut table, coverage, pid.as_raw());
    }
    table.compile(Unlisted::DoNotExist)
}

/// Puts `pid` in place of [`PID_PLACEHOLDER`].
pub fn fill_in_pid(filter: &mut BpfProgram, pid: Pid) {
    for instruction in filter.iter_mut().filter(|instruction| instruction.k == PID_PLACEHOLDER) {
        instruction.k = pid.as_raw().cast_unsigned();
    }
}

/// The filter that a fork server's child adds to its server's. The kernel compiles it for every unit, so it is short.
pub fn for_child(coverage: Coverage) -> Result<BpfProgram, Error> {
    let mut table = Table::default();
    processes::take_from_child(&mut table);
    processes::signal_only_itself(&mut table, coverage, PID_PLACEHOLDER.cast_signed());
    table.compile(Unlisted::PassThrough)
}

/// The filter that sends a broker the calls that a program's filter defers.
pub fn for_broker(coverage: Coverage) -> Result<BpfProgram, Error> {
    let mut table = Table::default();
    defer_to_broker(&mut table, coverage);
    let mut filter = table.compile(Unlisted::PassThrough)?;
    // `seccompiler` has no action that notifies a listener.
    for instruction in &mut filter {
        if join::returns(instruction, SECCOMP_RET_TRACE) {
            instruction.k = SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(filter)
}

fn defer_to_broker(table: &mut Table, coverage: Coverage) {
    table.defer(CHMOD_CALLS);
    if !coverage.signals {
        table.defer(SIGNAL_CALLS);
    }
}
