//! The host's ends of the student side's four pipes.
//!
//! A whole program reads its input from the pipe for requests. A built one has no pipe for answers.

use std::fs::{File, Metadata};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::mem;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags};
use nix::sys::stat::{Mode, fchmod};
use sealmark_formats::frame::with_length;

use super::terminal::{END_OF_INPUT, Terminal};
use crate::process::fork_server::{ForkServer, Side};
use crate::process::inbox::{self, Inbox};

/// What the student's code printed.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub struct Pipes {
    /// `None` once a program's input has ended.
    requests: Option<PipeWriter>,
    /// The requests are over, and their pipe is a program's stdin.
    carries_input: bool,
    /// The program's end of the terminal, if it has one in place of two of the pipes.
    terminal: Option<OwnedFd>,
    /// The request that is on its way, and how much of it has been written.
    request: Vec<u8>,
    sent: usize,
    answers: Option<PipeReader>,
    pub inbox: Inbox,
    /// The student side has closed the pipe for requests or the one for answers.
    pub hung_up: bool,
    stdout: OutputPipe,
    stderr: OutputPipe,
    /// How much has been printed in all.
    pub printed_bytes: u64,
}

struct OutputPipe {
    reader: PipeReader,
    is_open: bool,
    unclaimed: Vec<u8>,
}

impl Pipes {
    /// Has `server` start a side on new pipes.
    pub fn spawn<'a>(server: &Rc<ForkServer<'a>>) -> io::Result<(Side<'a>, Self)> {
        let (its_requests, requests) = io::pipe()?;
        let (answers, its_answers) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        // A student side that stops reading must not block whoever writes to it.
        fcntl(&requests, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        // Through /proc/self/fd it could open a pipe's other end, and take what a poll has just promised its reader.
        // `/dev/stdout` and `/dev/stderr` stay writable, for a side that is another user too.
        // Where a pipe's mode cannot be set, either there is no such way in, or the side is another user.
        let _ = fchmod(&requests, Mode::empty());
        let _ = fchmod(&answers, Mode::empty());
        let _ = fchmod(&stdout, Mode::S_IWUSR | Mode::S_IWOTH);
        let _ = fchmod(&stderr, Mode::S_IWUSR | Mode::S_IWOTH);

        let side = server.spawn([its_stdout.as_fd(), its_stderr.as_fd(), its_requests.as_fd(), its_answers.as_fd()])?;
        Ok((side, Self::new(requests, Some(answers), stdout, stderr)))
    }

    /// Also returns a built program's stdin, stdout and stderr.
    pub fn for_program(on_terminal: bool) -> io::Result<(Self, [OwnedFd; 3])> {
        let (stderr, its_stderr) = io::pipe()?;
        let _ = fchmod(&stderr, Mode::S_IWUSR);
        let (mut pipes, its_input, its_stdout) = if on_terminal {
            let Terminal { hosts_end, programs_end } = Terminal::open()?;
            let mut pipes = Self::new(hosts_end.try_clone()?.into(), None, hosts_end.into(), stderr);
            pipes.terminal = Some(programs_end.try_clone()?);
            (pipes, programs_end.try_clone()?, programs_end)
        } else {
            let (its_input, input) = io::pipe()?;
            let (stdout, its_stdout) = io::pipe()?;
            let _ = fchmod(&stdout, Mode::S_IWUSR);
            (Self::new(input, None, stdout, stderr), its_input.into(), its_stdout.into())
        };
        fcntl(pipes.input()?, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        pipes.carry_input()?;
        Ok((pipes, [its_input, its_stdout, its_stderr.into()]))
    }

    fn new(requests: PipeWriter, answers: Option<PipeReader>, stdout: PipeReader, stderr: PipeReader) -> Self {
        Self {
            requests: Some(requests),
            carries_input: false,
            terminal: None,
            request: Vec::new(),
            sent: 0,
            answers,
            inbox: Inbox::default(),
            hung_up: false,
            stdout: OutputPipe::new(stdout),
            stderr: OutputPipe::new(stderr),
            printed_bytes: 0,
        }
    }

    /// Requests, answers, stdout and stderr, to lend to a suite's test.
    pub fn descriptors(&self) -> io::Result<[BorrowedFd<'_>; 4]> {
        let answers = self.answers.as_ref().ok_or_else(|| io::Error::other("a built program takes no requests"))?;
        Ok([self.input()?, answers.as_fd(), self.stdout.reader.as_fd(), self.stderr.reader.as_fd()])
    }

    fn input(&self) -> io::Result<BorrowedFd<'_>> {
        self.requests.as_ref().map(AsFd::as_fd).ok_or_else(|| io::Error::other("the program's input has ended"))
    }

    /// From here on, the pipe for requests is a program's stdin, which it may also open as `/dev/stdin`.
    pub fn carry_input(&mut self) -> io::Result<()> {
        self.carries_input = true;
        if self.terminal.is_none() {
            let _ = fchmod(self.input()?, Mode::S_IRUSR);
        }
        Ok(())
    }

    /// Starts sending a piece of a program's input.
    pub fn feed(&mut self, piece: Vec<u8>) -> io::Result<()> {
        self.request = piece;
        self.sent = 0;
        self.write_more()
    }

    /// On a terminal this ends one read, and the next waits again.
    pub fn end_input(&mut self) -> io::Result<()> {
        if self.terminal.is_some() {
            return self.feed(vec![END_OF_INPUT]);
        }
        self.requests = None;
        Ok(())
    }

    pub fn takes_input(&self) -> bool {
        self.requests.is_some()
    }

    /// Describes what the program reads as its stdin.
    pub fn input_metadata(&self) -> io::Result<Metadata> {
        let input = self.terminal.as_ref().map_or_else(|| self.input(), |terminal| Ok(terminal.as_fd()))?;
        File::from(input.try_clone_to_owned()?).metadata()
    }

    pub fn has_unread_input(&self) -> io::Result<bool> {
        let is_on_its_way = match &self.terminal {
            // The kernel passes a terminal's input on in the background. A poll waits for that, and a count does not.
            Some(terminal) => ready([Some(PollFd::new(terminal.as_fd(), PollFlags::POLLIN))], Duration::ZERO)?[0],
            None => rustix::io::ioctl_fionread(self.input()?)? > 0,
        };
        Ok(is_on_its_way || self.is_sending())
    }

    /// A process closes its stderr as it ends, a moment before its status can be had.
    pub fn has_closed_stderr(&self) -> bool {
        !self.stderr.is_open
    }

    /// Starts sending a request. [`Self::pump`] sends what does not fit in the pipe.
    pub fn send(&mut self, body: &[u8]) -> io::Result<()> {
        self.feed(with_length(body)?)
    }

    pub fn is_sending(&self) -> bool {
        self.requests.is_some() && self.sent < self.request.len()
    }

    fn write_more(&mut self) -> io::Result<()> {
        let Some(requests) = &mut self.requests else { return Ok(()) };
        match requests.write(&self.request[self.sent..]) {
            Ok(count) => self.sent += count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // A program need not read all of its input.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.carries_input => self.requests = None,
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.hung_up = true,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Waits up to `longest`, moves what is ready through the pipes, and says whether anything was printed.
    pub fn pump(&mut self, longest: Duration) -> io::Result<bool> {
        let unsent = self.requests.as_ref().filter(|_| self.is_sending());
        // Answers are polled first. So a poll that finds an answer also finds what was printed before it.
        let [can_read, can_write, has_stdout, has_stderr] = ready(
            [
                self.answers.as_ref().map(|answers| PollFd::new(answers.as_fd(), PollFlags::POLLIN)),
                unsent.map(|requests| PollFd::new(requests.as_fd(), PollFlags::POLLOUT)),
                self.stdout.to_poll(),
                self.stderr.to_poll(),
            ],
            longest,
        )?;
        if can_read
            && let Some(answers) = &self.answers
            && !self.inbox.fill(answers)?
        {
            self.hung_up = true;
        }
        if can_write {
            self.write_more()?;
        }
        self.read_output(has_stdout, has_stderr)
    }

    /// Reads what has been printed, without waiting, and says whether there was anything.
    pub fn pump_output(&mut self) -> io::Result<bool> {
        let [has_stdout, has_stderr] = ready([self.stdout.to_poll(), self.stderr.to_poll()], Duration::ZERO)?;
        self.read_output(has_stdout, has_stderr)
    }

    fn read_output(&mut self, has_stdout: bool, has_stderr: bool) -> io::Result<bool> {
        let mut count = 0;
        if has_stdout {
            count += self.stdout.read()?;
        }
        if has_stderr {
            count += self.stderr.read()?;
        }
        self.printed_bytes += count as u64;
        Ok(count > 0)
    }

    /// Takes in what the borrower of the pipes has read from them.
    pub fn add_output(&mut self, output: Output) {
        self.printed_bytes += (output.stdout.len() + output.stderr.len()) as u64;
        self.stdout.unclaimed.extend(output.stdout);
        self.stderr.unclaimed.extend(output.stderr);
    }

    /// What was printed since this was last called.
    pub fn take_output(&mut self) -> Output {
        Output { stdout: mem::take(&mut self.stdout.unclaimed), stderr: mem::take(&mut self.stderr.unclaimed) }
    }

    pub fn unclaimed_stderr(&mut self) -> &mut Vec<u8> {
        &mut self.stderr.unclaimed
    }
}

impl OutputPipe {
    fn new(reader: PipeReader) -> Self {
        Self { reader, is_open: true, unclaimed: Vec::new() }
    }

    fn to_poll(&self) -> Option<PollFd<'_>> {
        self.is_open.then(|| PollFd::new(self.reader.as_fd(), PollFlags::POLLIN))
    }

    fn read(&mut self) -> io::Result<usize> {
        let count = inbox::read_into(self.reader.as_fd(), &mut self.unclaimed)?;
        self.is_open = count > 0;
        Ok(count)
    }
}

/// Waits up to `longest` for any of the descriptors that are given, and says which are ready.
fn ready<const N: usize>(wanted: [Option<PollFd<'_>>; N], longest: Duration) -> io::Result<[bool; N]> {
    let is_given = wanted.each_ref().map(Option::is_some);
    let mut polled: Vec<_> = wanted.into_iter().flatten().collect();
    inbox::wait_for(&mut polled, longest)?;
    let mut results = polled.iter().map(|descriptor| descriptor.any().unwrap_or(false));
    Ok(is_given.map(|given| given && results.next() == Some(true)))
}
