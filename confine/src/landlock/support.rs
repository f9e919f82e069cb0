//! Finds out whether this machine can sandbox, and which of Landlock's rights its kernel really enforces.

use std::env;

use landlock::ABI;
use nix::errno::Errno;

use crate::error::Error;
use crate::landlock::{ruleset, sys};
use crate::seccomp;
use crate::seccomp::rules::Coverage;

/// Makes sealmark act as if the kernel had at most this ABI.
pub const MAX_ABI_VARIABLE: &str = "SEALMARK_MAX_ABI";
/// The newest ABI whose rights the `landlock` crate can ask for.
const NEWEST_ABI: u32 = 10;

/// What Landlock enforces on this machine. Seccomp stands in for the rest.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Support {
    /// The ABI that the kernel reports.
    pub kernel_abi: u32,
    /// The newest ABI with all of whose rights a ruleset could be made, within `SEALMARK_MAX_ABI`.
    pub abi: u32,
}

impl Support {
    /// Whether a file can be renamed from one folder to another.
    pub fn moves_files(&self) -> bool {
        self.abi >= 2
    }

    /// Whether Landlock tells truncating a granted file from truncating any other.
    pub fn guards_truncation(&self) -> bool {
        self.abi >= 3
    }

    /// Whether Landlock keeps signals inside the sandbox.
    pub fn scopes_signals(&self) -> bool {
        self.abi >= 6
    }

    pub(crate) fn coverage(&self) -> Coverage {
        Coverage { truncation: self.guards_truncation(), signals: self.scopes_signals() }
    }

    pub(crate) fn landlock_abi(&self) -> ABI {
        ABI::from(self.abi as i32)
    }
}

/// Finds out whether this machine can sandbox. The error says what to do if not.
pub fn support() -> Result<Support, Error> {
    let max_abi = max_abi()?;
    let kernel_abi = match sys::kernel_abi() {
        Ok(abi) => abi,
        Err(Errno::EOPNOTSUPP) => return Err(Error::LandlockOff),
        Err(_) => return Err(Error::NoLandlock),
    };
    if !seccomp::sys::has_filters() {
        return Err(Error::NoSeccomp);
    }
    // Some vendors' kernels report an ABI and then refuse one of its rights.
    for abi in (1..=kernel_abi.min(max_abi)).rev() {
        let support = Support { kernel_abi, abi };
        if ruleset::refusing_all(support.landlock_abi()).is_ok() {
            return Ok(support);
        }
    }
    Err(Error::NoLandlock)
}

fn max_abi() -> Result<u32, Error> {
    let setting = env::var_os(MAX_ABI_VARIABLE).unwrap_or_default();
    let setting = setting.to_string_lossy();
    if setting.is_empty() {
        return Ok(NEWEST_ABI);
    }
    match setting.parse::<u32>() {
        Ok(abi) => Ok(abi.min(NEWEST_ABI)),
        Err(_) => Err(Error::BadCap(setting.into_owned())),
    }
}
