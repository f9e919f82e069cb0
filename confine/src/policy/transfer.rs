//! Carries a policy from a caller to its launcher, as JSON in a file that has no name.
//!
//! An argument would not do: the kernel limits one to 128 KiB, and a policy names every submission that it hides.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use crate::error::Error;
use crate::policy::Policy;

/// The most JSON that a policy may come to: about half a million paths.
const MAX_BYTES: u64 = 64 << 20;

/// Writes `policy` to a file with no name. The descriptor is closed at exec, so no child gets it by accident.
pub fn write(policy: &Policy) -> Result<OwnedFd, Error> {
    let json = serde_json::to_vec(policy)?;
    check_size(json.len() as u64)?;
    in_unnamed_file(&json).map_err(Error::during("pass on the policy"))
}

/// Reads the policy that [`write`] wrote, and closes the descriptor.
pub fn read(descriptor: OwnedFd) -> Result<Policy, Error> {
    let file = File::from(descriptor);
    let size = file.metadata().map_err(Error::during("read the policy"))?.len();
    check_size(size)?;
    let mut json = vec![0; size as usize];
    // By position, because the writer and every launcher of one command share the file's offset.
    file.read_exact_at(&mut json, 0).map_err(Error::during("read the policy"))?;
    Ok(serde_json::from_slice(&json)?)
}

fn in_unnamed_file(content: &[u8]) -> io::Result<OwnedFd> {
    let mut file = unnamed_file()?;
    file.write_all(content)?;
    Ok(file.into())
}

/// In memory if that can be had, since it needs no folder with room.
fn unnamed_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if !sealmark_formats::portable::is_on() {
        return Ok(rustix::fs::memfd_create("sealmark-policy", rustix::fs::MemfdFlags::CLOEXEC)?.into());
    }
    tempfile::tempfile()
}

fn check_size(bytes: u64) -> Result<(), Error> {
    if bytes > MAX_BYTES {
        return Err(Error::PolicyTooLarge { max_mib: MAX_BYTES >> 20 });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_can_be_read_more_than_once() {
        let policy = Policy { hide: vec!["/course/tests".into()], ..Policy::default() };
        let descriptor = write(&policy).unwrap();
        assert_eq!(read(descriptor.try_clone().unwrap()).unwrap().hide, policy.hide);
        assert_eq!(read(descriptor).unwrap().hide, policy.hide);
    }

    #[test]
    fn a_file_past_the_limit_is_not_read() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(MAX_BYTES + 1).unwrap();
        assert!(matches!(read(file.into()), Err(Error::PolicyTooLarge { max_mib: 64 })));
    }
}
