//! What a sandbox other than Landlock asks of the command that starts a run.

use std::env;
use std::path::Path;

use sealmark_formats::stage_exe::TOKEN_VARIABLE;
use sealmark_planner::BundleArgs;

use super::Diagnosis::Bad;
use super::self_test::{self, RUNNING_VARIABLE};
use super::system;
use crate::error::Error;

/// Any value but the empty one asks for the self-test on Linux too.
const ASKED_VARIABLE: &str = "SEALMARK_SELF_TEST";

/// Refuses a run that would expose the LMS token. On macOS, also refuses one unless the self-test passes.
pub(crate) fn require_sandbox(bundle: &BundleArgs) -> Result<(), Error> {
    if bundle.no_sandbox {
        return Ok(());
    }
    system::before_a_run();
    if is_set(TOKEN_VARIABLE) && system::shows_environments() {
        return Err(Error::TokenInReach);
    }
    let is_due = cfg!(target_os = "macos") || is_set(ASKED_VARIABLE);
    if is_due && !is_set(RUNNING_VARIABLE) {
        let python = bundle.python.as_deref().unwrap_or(Path::new("python3"));
        for diagnosis in self_test::run(python.as_os_str()) {
            if let Bad(failure) = diagnosis {
                return Err(Error::SelfTest(failure));
            }
        }
    }
    Ok(())
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
