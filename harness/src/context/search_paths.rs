//! What the sides get of `PYTHONPATH` and `LD_LIBRARY_PATH`, by which a cluster's modules set up an interpreter.
//!
//! The same variables often name the teacher's own project, with its solution. So only installed software is taken.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use tracing::debug;

pub const PACKAGES_VARIABLE: &str = "PYTHONPATH";
pub const LIBRARIES_VARIABLE: &str = "LD_LIBRARY_PATH";

/// Real paths, in the order in which they are searched.
#[derive(Clone, Default)]
pub struct SearchPaths {
    /// Folders of installed Python packages.
    pub packages: Vec<PathBuf>,
    /// Folders of which only the shared libraries are to be read.
    pub libraries: Vec<PathBuf>,
}

impl SearchPaths {
    /// `private` are the real paths of the tests, the submissions and the results.
    pub fn from_environment(private: &[PathBuf]) -> Self {
        let is_within_private = |folder: &Path| private.iter().any(|path| folder.starts_with(path));
        let holds_private = |folder: &Path| private.iter().any(|path| path.starts_with(folder));
        let is_public = |folder: &Path| !is_within_private(folder) && !holds_private(folder);
        Self {
            packages: folders_in(PACKAGES_VARIABLE, |folder| is_public(folder) && has_installed_packages(folder)),
            libraries: folders_in(LIBRARIES_VARIABLE, is_public),
        }
    }
}

/// A relative or empty entry means the working folder, which for a side is a student's.
fn folders_in(variable: &str, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let Some(value) = env::var_os(variable) else { return Vec::new() };
    let mut folders = Vec::new();
    for entry in env::split_paths(&value) {
        match entry.canonicalize() {
            Ok(real) if entry.is_absolute() && is_wanted(&real) => folders.push(real),
            _ => debug!(variable, ?entry, "leaving out a folder that is not one of installed software"),
        }
    }
    folders
}

/// By its name, or by the receipt that `pip install --target` leaves. A project has an `.egg-info` at most.
fn has_installed_packages(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    folder.ends_with("site-packages")
        || folder.ends_with("dist-packages")
        || entries.any(|entry| entry.path().extension().is_some_and(|ending| ending == "dist-info"))
}
