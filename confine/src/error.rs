//! Why a sandbox could not be made.

use std::io;
use std::path::PathBuf;

const NO_SANDBOX_HINT: &str = "Code that you trust can be graded without a sandbox, with --no-sandbox";

/// Why a sandbox could not be made. Nothing has run when one of these is returned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "this machine cannot sandbox: its kernel has no Landlock, or a container hides it. Use Linux 5.13 or later \
         (Ubuntu 22.04, Debian 12, RHEL 9.6, or WSL2 after `wsl --update`). In a container, grading as root \
         needs no Landlock. {NO_SANDBOX_HINT}"
    )]
    NoLandlock,
    #[error(
        "this machine cannot sandbox: Landlock is switched off. Add `landlock` to the kernel's `lsm=` boot \
         parameter (the present list is in /sys/kernel/security/lsm) and restart. {NO_SANDBOX_HINT}"
    )]
    LandlockOff,
    #[error(
        "this machine cannot sandbox: its kernel has no seccomp filters. Use your distribution's kernel. {NO_SANDBOX_HINT}"
    )]
    NoSeccomp,
    #[error(
        "this machine cannot sandbox: it has no Landlock, and root cannot become another user here ({0}). Give the \
         container Docker's default capabilities and 65536 user ids. {NO_SANDBOX_HINT}"
    )]
    CannotChangeUser(io::Error),
    #[error("the user ids from {first} to {last} are all in use. Wait for other runs, or use fewer workers with -j")]
    NoFreeUser { first: u32, last: u32 },
    #[error("this machine cannot sandbox: it has no /usr/bin/sandbox-exec. {NO_SANDBOX_HINT}")]
    NoSeatbelt,
    #[error("SEALMARK_MAX_ABI is {0:?}, which is not a whole number. Set it to a Landlock ABI such as 3, or unset it")]
    BadCap(String),
    #[error("cannot build the Landlock rules: {0}")]
    Ruleset(String),
    #[error("cannot build the seccomp filter: {0}")]
    Filter(String),
    #[error("cannot grant {path}: {source}")]
    Grant { path: PathBuf, source: io::Error },
    #[error("cannot find the program {0} on PATH. Install it, or give its full path")]
    NotFound(PathBuf),
    #[error("cannot run {path}: {reason}")]
    Program { path: PathBuf, reason: String },
    #[error("cannot read the policy: {0}")]
    Policy(#[from] serde_json::Error),
    #[error("the sandbox's list of paths is over {max_mib} MiB. Name the folders, and not each file in them")]
    PolicyTooLarge { max_mib: u64 },
    /// The caller's reason for having no policy to give its launcher.
    #[error("{0}")]
    NoPolicy(String),
    #[error("cannot {step}: {source}")]
    Step { step: &'static str, source: io::Error },
    /// With a policy's `failure_tag`.
    #[error("{source} {tag}")]
    Tagged { source: Box<Error>, tag: String },
}

impl Error {
    /// For `map_err`: names the step that failed.
    pub(crate) fn during<E: Into<io::Error>>(step: &'static str) -> impl FnOnce(E) -> Self {
        move |source| Self::Step { step, source: source.into() }
    }

    pub(crate) fn program(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::Program { path: path.into(), reason: reason.to_string() }
    }
}
