//! The compilers that this machine has. A course in Python needs none.

use std::env;
use std::process::{Command, Stdio};

use sealmark_formats::language::Language;
use sealmark_formats::stage_exe::TOKEN_VARIABLE;

use super::Diagnosis::{self, Good, Note};

pub(super) fn describe() -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for language in Language::ALL.into_iter().filter(|language| !language.compilers().is_empty()) {
        let name = language.name();
        diagnoses.push(match language.compilers().iter().find_map(|compiler| identify(compiler)) {
            Some(found) => Good(format!("{name}: {found}")),
            None => Note(format!("{name} cannot be graded until {} is on PATH", language.compilers()[0])),
        });
    }
    diagnoses
}

/// Its version and its path.
fn identify(compiler: &str) -> Option<String> {
    let path_var = env::var_os("PATH")?;
    let path = env::split_paths(&path_var).map(|folder| folder.join(compiler)).find(|path| path.is_file())?;
    let output = Command::new(&path).arg("--version").env_remove(TOKEN_VARIABLE).stdin(Stdio::null()).output().ok()?;
    let said = String::from_utf8_lossy(&output.stdout);
    Some(format!("{} at {}", said.lines().next()?, path.display()))
}
