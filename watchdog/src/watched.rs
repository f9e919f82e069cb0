//! One process under the watchdog's eye, as its owner sees it.

use std::io;

use crate::client::{Client, Ticket};
use crate::disk::{Disk, Strays};
use crate::measure::ProcStatus;
use crate::meter::{DiskScan, Meter, Sample, Watch};
use crate::overrun::Overrun;
use crate::usage::Usage;

/// What a process may add to what it uses when the watch starts.
#[derive(Clone, Debug, Default)]
pub struct Allowance {
    pub memory_bytes: u64,
    pub threads: u64,
    pub disk: Option<Disk>,
    /// Further files that count against `disk`.
    pub strays: Option<Strays>,
    /// How many others its process group may hold. Above 0, every limit is for the whole group.
    pub processes: u64,
    /// For a program that is at work already, and has no stack to print as it ends: what to take as its idle share.
    pub assumed_idle_bytes: Option<u64>,
    /// The size of the data files that it may map. The kernel's record of its peak has their pages in it.
    pub mappable_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessState {
    /// It is alive, and within its limits.
    Running,
    /// It has passed a limit, and the watchdog may have ended it already.
    Over(Overrun),
    /// It has ended, and not by the watchdog's doing.
    Ended,
}

/// Dropping this ends the watch. Do that before the process is reaped, while its pid is still its own.
pub struct WatchedProcess<'a> {
    client: &'a Client,
    /// `None` only while this is dropped.
    ticket: Option<Ticket>,
    meter: Meter,
}

impl<'a> WatchedProcess<'a> {
    /// Takes what the process uses now as its idle share, and has the watchdog hold it to `allowance` beyond that.
    pub fn start(client: &'a Client, pid: i32, allowance: Allowance) -> io::Result<Self> {
        let status = ProcStatus::open(pid)?;
        let Allowance { memory_bytes, threads, disk, strays, processes, assumed_idle_bytes, mappable_bytes } =
            allowance;
        let mut idle = match assumed_idle_bytes {
            Some(held) => Usage { held, ..Usage::default() },
            None => status.read()?.ok_or_else(|| io::Error::other("the process ended before it could be watched"))?,
        };
        idle.file += mappable_bytes;
        let watch = Watch {
            pid,
            idle,
            memory_bytes,
            threads,
            disk,
            strays,
            processes,
            kill_at_once: assumed_idle_bytes.is_some(),
        };
        let ticket = client.watch(watch.clone()).map_err(io::Error::other)?;
        Ok(Self { client, ticket: Some(ticket), meter: Meter::new(watch, Some(status)) })
    }

    /// Takes a sample now. Most processes finish their work between two of the watchdog's own.
    pub fn check(&mut self) -> io::Result<ProcessState> {
        match self.meter.sample(DiskScan::Folder)? {
            Sample::Within => Ok(ProcessState::Running),
            Sample::Over(overrun) => Ok(ProcessState::Over(overrun)),
            Sample::Ended => self.ask_how_it_ended(),
        }
    }

    fn ask_how_it_ended(&mut self) -> io::Result<ProcessState> {
        let Some(ticket) = &self.ticket else {
            return Ok(ProcessState::Ended);
        };
        let overrun = self.client.overrun(ticket).map_err(io::Error::other)?;
        if let Some(Overrun::Memory { used }) = overrun {
            self.meter.peak_bytes = self.meter.peak_bytes.max(Some(used));
        }
        Ok(overrun.map_or(ProcessState::Ended, ProcessState::Over))
    }

    pub fn limits(&self) -> &Watch {
        &self.meter.watch
    }

    pub fn idle(&self) -> Usage {
        self.meter.watch.idle
    }

    /// The most memory beyond the idle share that [`Self::check`] has seen.
    pub fn peak_bytes(&self) -> u64 {
        self.meter.peak_bytes.unwrap_or(0)
    }
}

impl Drop for WatchedProcess<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.client.release(ticket);
        }
    }
}
