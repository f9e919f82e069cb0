//! One sandboxed interpreter that runs `boot.py`: a fork server, or a side that starts cold.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::time::Duration;

use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use sealmark_confine::{Policy, Processes};
use sealmark_formats::frame::Isolation;
use tracing::debug;

use crate::context::RunContext;
use crate::context::sandbox::ChildLayer;
use crate::context::shutdown::ProcessGroup;

/// Only a stopped process, or a library that hangs on import, takes this long to reply.
const REPLY_TIMEOUT: Duration = Duration::from_secs(180);

/// What `boot.py` is to become.
pub struct Boot<'a> {
    /// `student` or `teacher`.
    pub side: &'static str,
    pub policy: &'a Policy,
    /// Its entry module, then the libraries to import before it reports that it is ready.
    pub preload: &'a [String],
    /// Become a fork server, instead of the side itself.
    pub warm: bool,
}

/// Dropping this kills and reaps the interpreter.
pub struct PythonProcess {
    /// A cold interpreter hands this over when it becomes a side.
    group: Option<ProcessGroup>,
    process: Child,
    /// Two sockets, since a thread that waits on one is also woken when the other end merely reads from it.
    requests: UnixStream,
    replies: UnixStream,
    /// Present for a fork server.
    child_layer: Option<ChildLayer>,
}

impl PythonProcess {
    /// Starts the interpreter, and waits until it is ready.
    pub fn start(context: &RunContext, boot: &Boot<'_>) -> io::Result<Self> {
        let forking = context.sandbox.forking().filter(|_| boot.warm);
        let child_layer = forking.map(|forking| forking.child_layer(boot.policy)).transpose()?;
        let processes = if child_layer.is_some() { Processes::ForkServer } else { boot.policy.processes };
        let policy = Policy { processes, ..boot.policy.clone() };

        let (requests, stdin) = UnixStream::pair()?;
        let (replies, stdout) = UnixStream::pair()?;
        replies.set_read_timeout(Some(REPLY_TIMEOUT))?;
        let log = tempfile::tempfile_in(context.scratch.root())?;
        let process = context
            .sandbox
            .command(&policy, &context.interpreter.executable)?
            // No `site`: it would run `.pth` files, and what it imports makes every fork slower.
            .args(["-S", "-s", "-B"])
            .args(arguments(context, boot, child_layer.as_ref()))
            .stdin(OwnedFd::from(stdin))
            .stdout(OwnedFd::from(stdout))
            .stderr(log.try_clone()?)
            .spawn()?;
        debug!(pid = process.id(), side = boot.side, warm = boot.warm, preload = ?boot.preload, "started Python");

        let group = Some(ProcessGroup::led_by(process.id() as i32));
        let mut python = Self { group, process, requests, replies, child_layer };
        if python.replies.read_exact(&mut [0]).is_err() {
            return Err(io::Error::other(last_line(&log).unwrap_or_else(|| "Python did not start".to_owned())));
        }
        Ok(python)
    }

    pub fn is_fork_server(&self) -> bool {
        self.child_layer.is_some()
    }

    /// Has it fork a side, or become one, with these as its descriptors 1 to 4.
    pub fn make_side(&mut self, descriptors: [BorrowedFd<'_>; 4]) -> io::Result<ProcessGroup> {
        let Some(layer) = &self.child_layer else {
            send_with_descriptors(&self.requests, b"F", &descriptors)?;
            return self.group.take().ok_or_else(|| io::Error::other("the interpreter is a side already"));
        };
        let mut descriptors = descriptors.to_vec();
        descriptors.extend(layer.ruleset.as_ref().map(AsFd::as_fd));
        send_with_descriptors(&self.requests, b"F", &descriptors)?;
        match self.read_number()? {
            pid if pid > 1 => Ok(ProcessGroup::led_by(pid)),
            _ => Err(io::Error::other("the fork server named no process")),
        }
    }

    /// Waits for the side that it made, which has been killed.
    pub fn reap_side(&mut self) -> io::Result<ExitStatus> {
        if !self.is_fork_server() {
            return self.process.wait();
        }
        self.requests.write_all(b"W")?;
        Ok(ExitStatus::from_raw(self.read_number()?))
    }

    fn read_number(&mut self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        self.replies.read_exact(&mut bytes)?;
        Ok(i32::from_be_bytes(bytes))
    }
}

impl Drop for PythonProcess {
    fn drop(&mut self) {
        drop(self.group.take());
        let _ = self.process.wait();
    }
}

/// The program and the words that `boot.main` reads.
fn arguments(context: &RunContext, boot: &Boot<'_>, child_layer: Option<&ChildLayer>) -> [OsString; 7] {
    let recipe = child_layer.map_or("cold", |layer| &layer.recipe);
    let canary = match context.sandbox.isolation() {
        Isolation::Sandboxed => context.scratch.canary(),
        Isolation::Unisolated => PathBuf::new(),
    };
    let module_path: Vec<_> = context.interpreter.path.iter().map(|folder| folder.as_os_str()).collect();
    [
        context.scratch.runtime().join("start.pyc").into(),
        boot.side.into(),
        recipe.into(),
        canary.into(),
        context.interpreter.prefix.clone().into(),
        module_path.join("\n".as_ref()),
        boot.preload.join(" ").into(),
    ]
}

/// Writes all of `data`, with the descriptors attached to its start.
pub fn send_with_descriptors(mut socket: &UnixStream, data: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let raw: Vec<_> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
    let rights = [ControlMessage::ScmRights(&raw)];
    let attached = if raw.is_empty() { &[][..] } else { &rights };
    let sent = sendmsg::<()>(socket.as_raw_fd(), &[IoSlice::new(data)], attached, MsgFlags::empty(), None)?;
    socket.write_all(&data[sent..])
}

/// The last thing that a process wrote to this file, which is where Python names an exception.
pub fn last_line(log: &File) -> Option<String> {
    let mut tail = [0; 1000];
    let start = log.metadata().ok()?.len().saturating_sub(tail.len() as u64);
    let length = log.read_at(&mut tail, start).ok()?;
    String::from_utf8_lossy(&tail[..length]).trim().lines().last().map(str::to_owned)
}
