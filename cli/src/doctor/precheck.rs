//! The self-test before a run, for a sandbox that has to show on each machine that it holds.

use std::env;
use std::path::Path;

use sealmark_formats::stage_exe::TOKEN_VARIABLE;
use sealmark_planner::BundleArgs;

use super::Diagnosis::Bad;
use super::self_test::{self, RUNNING_VARIABLE};
use crate::error::Error;

/// Any value but the empty one asks for the self-test on Linux too.
const ASKED_VARIABLE: &str = "SEALMARK_SELF_TEST";

/// On macOS, refuses the run unless the sandbox keeps every promise of the self-test.
pub(crate) fn require_sandbox(bundle: &BundleArgs) -> Result<(), Error> {
    let is_due = cfg!(target_os = "macos") || is_set(ASKED_VARIABLE);
    if !is_due || bundle.no_sandbox || is_set(RUNNING_VARIABLE) {
        return Ok(());
    }
    if cfg!(target_os = "macos") && is_set(TOKEN_VARIABLE) {
        return Err(Error::TokenInReach);
    }
    let python = bundle.python.as_deref().unwrap_or(Path::new("python3"));
    for diagnosis in self_test::run(python.as_os_str()) {
        if let Bad(failure) = diagnosis {
            return Err(Error::SelfTest(failure));
        }
    }
    Ok(())
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
