//! A terminal for a dialogue. On a pipe, the C library would hold a prompt back until the program ends.
//!
//! It is nobody's controlling terminal, and the sandbox lets a program do no more with it than read, write and ask.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{InputModes, LocalModes, OptionalActions, OutputModes, SpecialCodeIndex, tcgetattr, tcsetattr};

/// Ctrl-D.
pub const END_OF_INPUT: u8 = 4;

pub struct Terminal {
    pub hosts_end: OwnedFd,
    pub programs_end: OwnedFd,
}

impl Terminal {
    /// It hands over a line at a time, and neither echoes nor changes anything.
    pub fn open() -> io::Result<Self> {
        let hosts_end = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        fcntl_setfd(&hosts_end, FdFlags::CLOEXEC)?;
        grantpt(&hosts_end)?;
        unlockpt(&hosts_end)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let programs_end = open(ptsname(&hosts_end, Vec::new())?, flags, Mode::empty())?;

        let mut settings = tcgetattr(&programs_end)?;
        settings.input_modes = InputModes::empty();
        settings.output_modes = OutputModes::empty();
        settings.local_modes = LocalModes::ICANON;
        settings.special_codes[SpecialCodeIndex::VEOF] = END_OF_INPUT;
        tcsetattr(&programs_end, OptionalActions::Now, &settings)?;
        Ok(Self { hosts_end, programs_end })
    }
}
