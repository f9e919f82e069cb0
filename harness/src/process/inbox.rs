//! Messages between the host and a side: a 4-byte big-endian length, then that many bytes.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollTimeout, poll};
use rustix::buffer::spare_capacity;

const PREFIX_BYTES: usize = 4;
/// All that a pipe holds.
const CHUNK_BYTES: usize = 1 << 16;

/// Waits until one of the descriptors is ready, or `longest` has passed.
pub fn wait_for(descriptors: &mut [PollFd<'_>], longest: Duration) -> io::Result<()> {
    match poll(descriptors, PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX)) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Appends what one read gives, and returns how much that was: 0 if the other end has closed.
pub fn read_into(source: BorrowedFd<'_>, buffer: &mut Vec<u8>) -> io::Result<usize> {
    buffer.reserve(CHUNK_BYTES);
    Ok(rustix::io::retry_on_intr(|| rustix::io::read(source, spare_capacity(buffer)))?)
}

/// A message claims to be longer than is legal.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLong;

/// Gathers a side's messages. It grows with the bytes that really arrive, not with the length that they claim.
#[derive(Default)]
pub struct Inbox {
    received: Vec<u8>,
}

impl Inbox {
    /// Reads once from a descriptor that is ready, and says whether it is still open.
    pub fn fill(&mut self, source: impl AsFd) -> io::Result<bool> {
        Ok(read_into(source.as_fd(), &mut self.received)? > 0)
    }

    /// The next message, if all of it has come.
    pub fn take(&mut self, longest: u64) -> Result<Option<Vec<u8>>, TooLong> {
        let Some(prefix) = self.received.first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*prefix);
        if u64::from(length) > longest {
            return Err(TooLong);
        }
        let end = PREFIX_BYTES + length as usize;
        let Some(message) = self.received.get(PREFIX_BYTES..end).map(<[u8]>::to_vec) else {
            return Ok(None);
        };
        self.received.drain(..end);
        if end > CHUNK_BYTES {
            self.received.shrink_to(CHUNK_BYTES);
        }
        Ok(Some(message))
    }

    pub fn is_empty(&self) -> bool {
        self.received.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use sealmark_formats::frame::with_length;

    use super::*;

    #[test]
    fn a_message_is_taken_only_when_whole_and_within_its_bound() {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut inbox = Inbox::default();
        let bytes = [with_length(b"first").unwrap(), with_length(b"the second").unwrap()].concat();

        writer.write_all(&bytes[..6]).unwrap();
        assert!(inbox.fill(&reader).unwrap());
        assert_eq!(inbox.take(5), Ok(None));

        writer.write_all(&bytes[6..]).unwrap();
        assert!(inbox.fill(&reader).unwrap());
        assert_eq!(inbox.take(5), Ok(Some(b"first".to_vec())));
        assert_eq!(inbox.take(5), Err(TooLong));

        drop(writer);
        assert!(!inbox.fill(&reader).unwrap());
    }
}
