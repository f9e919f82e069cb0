//! A unit's folder while it is being filled with a student's files.

use std::collections::BTreeMap;

use sealmark_formats::plan::SubmittedFile;

use crate::intake::file_names::listed;
use crate::intake::limits;
use crate::intake::overlay::Overlay;
use crate::paths::name_of;
use crate::python;

#[derive(Clone)]
pub struct StagedFile {
    pub file: SubmittedFile,
    /// Its text, if it is Python.
    pub code: Option<String>,
    /// What the teacher should know about how it was found and read.
    pub notes: Vec<String>,
}

/// A unit's folder in the making.
#[derive(Default)]
pub struct UnitFolder {
    pub files: BTreeMap<String, SubmittedFile>,
    pub notes: Vec<String>,
    /// The text of each Python file in it, to see which files they mention.
    pub sources: Vec<String>,
    pub companion_bytes: u64,
    /// The companions that could not come along, by their paths here, each with the reason.
    pub left_out: Vec<(String, String)>,
    /// See `Submission::home`.
    pub home: Option<String>,
}

impl UnitFolder {
    /// No file has this path, lies under it, or stands where one of its folders would.
    pub fn is_free(&self, path: &str) -> bool {
        let as_folder = format!("{path}/");
        let next_file = self.files.range(as_folder.clone()..).next();
        let has_files_under = next_file.is_some_and(|(other, _)| other.starts_with(&as_folder));
        let is_blocked = as_folder.match_indices('/').any(|(end, _)| self.files.contains_key(&path[..end]));
        !has_files_under && !is_blocked
    }

    /// Whether the code imports this module, or has the name of this other file anywhere.
    pub fn mentions(&self, path: &str) -> bool {
        let name = name_of(path);
        match path.strip_suffix("/__init__.py").map(name_of).or(name.strip_suffix(".py")) {
            Some(module) => {
                // Searching is much quicker than tokenizing, and rules out most files.
                let mut candidates = self.sources.iter().filter(|source| source.contains(module));
                candidates.any(|source| python::names_in_imports(source).contains(&module))
            }
            None => self.sources.iter().any(|source| source.contains(name)),
        }
    }

    /// Whether a `%run` names the notebook whose code would have this path.
    pub fn runs_notebook(&self, path: &str) -> bool {
        let notebook = format!("{}.ipynb", name_of(path).trim_end_matches(".py"));
        let mut lines = self.sources.iter().flat_map(|source| source.lines());
        lines.any(|line| line.contains("run_line_magic(\"run\"") && line.contains(&notebook))
    }

    /// Notes each file that the student lacks. One that could not come along is an error if the code refers to it.
    pub fn account_for_gaps(&mut self, overlay: &Overlay) -> Result<(), String> {
        if let Some((_, reason)) = self.left_out.iter().take(limits::STAGED_FILES).find(|(path, _)| self.mentions(path))
        {
            return Err(format!("{reason}, and the code refers to it"));
        }
        match &self.left_out[..] {
            [] => {}
            [(_, reason)] => self.notes.push(format!("{reason}, and was left out")),
            [(_, reason), rest @ ..] => {
                self.notes.push(format!("{reason}; it and {} more files were left out", rest.len()))
            }
        }
        let lacking: Vec<_> = overlay.stand_ins.iter().filter(|(path, _)| self.is_free(path)).collect();
        if let Some((_, remedy)) = lacking.first() {
            let paths = listed(lacking.iter().map(|(path, _)| path));
            self.notes.push(format!("used the course's {paths}, which the student did not hand in. {remedy}"));
        }
        for (path, remedy) in &overlay.private_modules {
            if self.is_free(path) && self.mentions(path) {
                self.notes.push(format!("the code imports {path}, which students do not get. {remedy}"));
            }
        }
        Ok(())
    }

    pub fn add(&mut self, staged: StagedFile) {
        self.sources.extend(staged.code);
        self.notes.extend(staged.notes);
        self.files.insert(staged.file.path.clone(), staged.file);
    }
}
