//! Hands large values of the teacher's to the student side, at no cost to the student's memory or time.
//!
//! The watchdog measures what the values take, and that joins the idle share. Nothing that the student side says
//! counts. Student code that is loaded already could grow meanwhile, so the request's size bounds what is forgiven.

use std::io;
use std::time::Duration;

use sealmark_watchdog::ProcessState;

use super::{Budget, Observation, Stop, StudentProcess};
use crate::context::limits;

pub struct Delivery {
    pub observation: Observation,
    /// What it cost the student side.
    pub cpu: Duration,
}

impl StudentProcess<'_> {
    /// Sends a request that runs no student code.
    ///
    /// `is_sent_back` says that the values will be encoded again within the student's limits. The student side
    /// rehearses that now, and keeps the room that it needed.
    pub fn deliver(&mut self, request: &[u8], is_sent_back: bool) -> io::Result<Delivery> {
        let cpu_before = self.read_cpu();
        let observation = self.deliver_unmetered(request, is_sent_back)?;
        let cpu = self.read_cpu().saturating_sub(cpu_before);
        self.cpu_at_lap += cpu;
        Ok(Delivery { observation, cpu })
    }

    fn deliver_unmetered(&mut self, request: &[u8], is_sent_back: bool) -> io::Result<Observation> {
        if let Some(stop) = self.check_limits()? {
            return Ok(Observation::Stopped(stop));
        }
        let limit = self.limits.memory.bytes;
        let idle = self.watched.as_ref().map_or(0, |watched| watched.idle().held);
        let Ok(before) = self.watch_within(limit.saturating_add(limits::delivery_bytes(request.len()))) else {
            return self.explain_hang_up().map(Observation::Stopped);
        };
        self.held_before_watch += before.saturating_sub(idle);

        let observation = self.ask(request, Budget::seconds(limits::delivery_seconds(request.len())))?;
        let Some(watched) = &mut self.watched else { return Ok(observation) };
        if let ProcessState::Over(overrun) = watched.check()? {
            return self.stop(Stop::overrun(overrun, &self.memory_limit())).map(Observation::Stopped);
        }
        let peak = before + watched.peak_bytes();

        let left = limit.saturating_sub(self.held_before_watch);
        let mut watching = self.watch_within(left);
        if is_sent_back && let Ok(after) = watching {
            watching = self.watch_within(left + peak.saturating_sub(after));
        }
        match watching {
            Ok(_) => Ok(observation),
            Err(_) => self.explain_hang_up().map(Observation::Stopped),
        }
    }
}
