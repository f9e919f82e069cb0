//! Finds another stage's executable.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, io};

use crate::cache::{Entry, Stamp};
use crate::plan::digest_of;

/// The release that this executable belongs to.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Holds the LMS token, which only the gradebook may see.
pub const TOKEN_VARIABLE: &str = "CANVAS_TOKEN";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find this program's own file: {0}")]
    Lost(io::Error),
    #[error("cannot run {path}: {source}. Install sealmark again, so that its executables are in one folder")]
    Missing { path: PathBuf, source: io::Error },
    #[error("{path} says it is {found:?}, but this is version {VERSION}. Install sealmark again")]
    OtherVersion { path: PathBuf, found: String },
}

/// The path of the stage `name` beside this executable, once it has shown that it is of the same version.
pub fn find(name: &str) -> Result<PathBuf, Error> {
    let path = env::current_exe().map_err(Error::Lost)?.with_file_name(name);
    // Asking costs a process, so an executable that has once answered rightly is not asked again.
    let entry = Stamp::of(&path).and_then(|stamp| Entry::new("stages", digest_of(&(name, VERSION, stamp))));
    if entry.as_ref().and_then(Entry::read).is_some() {
        return Ok(path);
    }
    let asked = Command::new(&path).arg("--version").env_remove(TOKEN_VARIABLE).stdin(Stdio::null()).output();
    let found = match asked {
        Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        Err(source) => return Err(Error::Missing { path, source }),
    };
    if found != format!("{name} {VERSION}") {
        return Err(Error::OtherVersion { path, found });
    }
    if let Some(entry) = entry {
        entry.write(b"");
    }
    Ok(path)
}
