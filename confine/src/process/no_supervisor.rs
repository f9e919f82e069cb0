//! Refuses to supervise. Only Linux lets a process adopt whatever a command leaves behind, and so end all of it.

use std::io;
use std::process::Command;
use std::time::Duration;

use nix::sys::signal::Signal;

/// There is none on this system, so [`Supervisor::new`] always fails.
pub enum Supervisor {}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "this needs Linux. Use a Linux virtual machine"))
    }

    pub fn spawn(&mut self, _command: &mut Command, _at_our_death: Signal) -> io::Result<()> {
        match *self {}
    }

    pub fn processes(&self) -> Vec<i32> {
        match *self {}
    }

    pub fn kill_all(&self) {
        match *self {}
    }

    pub fn wait(&mut self) -> io::Result<u8> {
        match *self {}
    }

    pub fn wait_briefly(&mut self, _longest: Duration) -> io::Result<Option<u8>> {
        match *self {}
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {}
}
