//! One student's files for one item, read once a job.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use sealmark_formats::language;
use sealmark_formats::plan::Submission;
use sealmark_planner::intake;
use sealmark_watchdog::Disk;

use super::analysis::Analysis;
use super::cells::StoppedStatements;
use super::item::LoadedItem;
use super::outcome::UnitReport;
use super::trace::Sources;
use crate::context::limits;
use crate::workdir::{self, Files};

/// The most that a file system adds to the size of a file or a folder.
const BLOCK_BYTES: u64 = 4096;

pub struct LoadedSubmission {
    pub digest: String,
    /// All that a unit's folder gets, the teacher's files included.
    pub files: Files,
    /// See [`Submission::home`].
    pub home: Option<String>,
    pub sources: Sources,
    /// From the driver, when the first unit needs it.
    pub analysis: Mutex<Option<Arc<Analysis>>>,
    pub stopped_statements: StoppedStatements,
    /// The reports of a file's tests, which run as one, until each is asked for. By the index of its unit.
    pub test_reports: Mutex<BTreeMap<usize, UnitReport>>,
    preloads_imports: AtomicBool,
}

impl LoadedSubmission {
    /// The error is a message for the record.
    pub fn load(item: &LoadedItem, submission: &Submission) -> Result<Self, String> {
        let mut files = Files::new();
        let mut sources = Sources::default();
        for file in &submission.files {
            if !workdir::stays_inside(&file.path) {
                return Err(format!("the plan names {:?}, which is outside the unit's folder", file.path));
            }
            // A student's copy of a data file or a shared module gives way to the teacher's.
            let is_graded = item.spec.files.contains(&file.path);
            let is_starter = item.spec.starter_files.contains(&file.path);
            if !is_graded && !is_starter && item.staged.keys().any(|name| paths_clash(name, &file.path)) {
                continue;
            }
            // What an earlier run on the student's machine left would pass for the call's work, or be appended to.
            if !is_graded && item.outputs.iter().any(|name| paths_clash(name, &file.path)) {
                continue;
            }
            let content = intake::read(file).map_err(|error| error.to_string())?;
            let is_built_source = item.spec.commands.is_some() && language::is_source(&file.path);
            if is_graded || is_built_source || file.path.ends_with(".py") {
                let text = String::from_utf8_lossy(&content).into_owned();
                sources.insert(file.path.clone(), text, file.cells.clone());
            }
            files.insert(file.path.clone(), content.into());
        }
        for (name, content) in &item.staged {
            files.entry(name.clone()).or_insert_with(|| Arc::clone(content));
        }
        Ok(Self {
            digest: submission.digest.clone(),
            files,
            home: submission.home.clone(),
            sources,
            analysis: Mutex::new(item.analysis_of(&submission.digest)),
            stopped_statements: StoppedStatements::default(),
            test_reports: Mutex::default(),
            preloads_imports: AtomicBool::new(true),
        })
    }

    /// Whether the libraries that it imports are loaded beforehand, as part of the idle share.
    pub fn preloads_imports(&self) -> bool {
        self.preloads_imports.load(Ordering::Relaxed)
    }

    /// Leaves its imports to its own lines, because one of them ends the process.
    pub fn stop_preloading(&self) {
        self.preloads_imports.store(false, Ordering::Relaxed);
    }
}

/// What `folder` may hold: these files, and what a unit may add.
pub fn disk_allowance(files: &Files, folder: &Path) -> Disk {
    let folders: usize = files.keys().map(|name| name.matches('/').count()).sum();
    let entries = (files.len() + folders) as u64;
    let content_bytes: u64 = files.values().map(|content| content.len() as u64).sum();
    Disk {
        folder: folder.into(),
        bytes: limits::DISK_BYTES + content_bytes + entries * BLOCK_BYTES,
        files: limits::DISK_FILES + entries,
    }
}

/// Whether the two cannot both exist: they are the same, or one would be a folder of the other.
fn paths_clash(first: &str, second: &str) -> bool {
    Path::new(first).starts_with(second) || Path::new(second).starts_with(first)
}
