//! What `sealmark doctor` says of a Mac, and what a run has to heed there.

use sealmark_confine::Error;
use sealmark_formats::frame::SandboxKind;

use super::Diagnosis::{self, Good, Note};

pub(super) fn before_a_run() {}

/// Seatbelt is reported not to guard `KERN_PROCARGS2`, which gives the environment of any process of the same user.
pub(super) fn shows_environments() -> bool {
    true
}

pub(super) fn describe(_sandbox: SandboxKind) -> Result<Vec<Diagnosis>, Error> {
    Ok(vec![
        Good("the sandbox is seatbelt, which guards files, the network, signals and new processes".into()),
        Note("this sandbox has never been tested on a Mac, so every run starts with the self-test".into()),
        Note("students' code may be able to read the environment of your other processes".into()),
    ])
}
