//! What `sealmark doctor` says of a Mac.

use sealmark_confine::Error;
use sealmark_formats::frame::SandboxKind;

use super::Diagnosis::{self, Good, Note};

pub(super) fn describe(_sandbox: SandboxKind) -> Result<Vec<Diagnosis>, Error> {
    Ok(vec![
        Good("the sandbox is seatbelt, which guards files, the network, signals and new processes".into()),
        Note("this sandbox has never been tested on a Mac, so every run starts with the self-test".into()),
        Note("students' code may be able to read the environment of your other processes".into()),
    ])
}
