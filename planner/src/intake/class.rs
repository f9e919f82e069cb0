//! The class: everyone to grade. This is what the rest of sealmark sees of intake.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sealmark_formats::language;
use sealmark_formats::plan::{Input, Item, Student, Submission};
use tracing::debug;

use super::error::Error;
use super::file_list::ListedFile;
use super::file_tree::Node;
use super::layout::{self, FoundSubmission};
use super::member::Member;
use super::overlay::{self, Overlay};
use super::roster::Roster;
use super::sample::Sample;
use super::{duplicate_ids, groups, name_match, python_file, roster_match, staging};

/// How many students are looked at to tell which files are theirs.
const STUDENTS_SAMPLED: usize = 50;

/// Everyone to grade, with an index of their files.
pub struct Class {
    inputs: Vec<Input>,
    warnings: Vec<String>,
    wanted: Vec<String>,
    members: Vec<Member>,
    /// By item.
    overlays: BTreeMap<String, Overlay>,
}

impl Class {
    /// Reads each `SUBMISSIONS` argument. `wanted` names the files under test, of every item.
    pub fn find(inputs: &[PathBuf], roster: Option<&Path>, wanted: &[String]) -> Result<Self, Error> {
        Self::find_for(None, inputs, roster, wanted)
    }

    /// The same for an nbgrader assignment of this name, whose students may each have a folder for every assignment.
    pub fn find_for(
        assignment: Option<&str>,
        inputs: &[PathBuf],
        roster: Option<&Path>,
        wanted: &[String],
    ) -> Result<Self, Error> {
        let roster = roster.map(Roster::read).transpose()?;
        let roster_ids = roster.as_ref().map(Roster::ids).unwrap_or_default();
        let mut found = layout::find_submissions(inputs, wanted, &roster_ids, assignment)?;
        let mut members = found.submissions.into_iter().map(|submission| Member::new(submission, wanted)).collect();
        duplicate_ids::merge(&mut members);
        if let Some(roster) = roster {
            found.warnings.extend(roster.warning.clone());
            roster_match::apply(&roster, &mut members)?;
            duplicate_ids::merge(&mut members);
        }
        for Member { student, label, file_list, .. } in &members {
            let files = file_list.files.len();
            debug!(student = student.id, label, files, absence = ?student.absence, "found a student");
        }
        Ok(Self {
            inputs: found.inputs,
            warnings: found.warnings,
            wanted: wanted.to_vec(),
            members,
            overlays: BTreeMap::new(),
        })
    }

    /// Takes these files and folders as one student's. One file for one wanted name is graded whatever it is called.
    pub fn single(files: &[PathBuf], wanted: &[String]) -> Result<Self, Error> {
        let mut submission = FoundSubmission::default();
        let mut inputs = Vec::new();
        for file in files {
            let (path, node) = Node::given(file)?;
            inputs.push(Input { path, layout: "files".to_owned() });
            submission.parts.push(if node.is_folder() { node.named("") } else { node });
        }
        if let [part] = &mut submission.parts[..]
            && let [name, others @ ..] = wanted
            && others.iter().all(|other| other == name)
            && !part.is_folder()
            && !part.is_archive()
        {
            part.name.clone_from(name);
        }
        submission.student.id = "submission".to_owned();
        Ok(Self {
            inputs,
            warnings: Vec::new(),
            wanted: wanted.to_vec(),
            members: vec![Member::new(submission, wanted)],
            overlays: BTreeMap::new(),
        })
    }

    /// Leaves out a folder of the teacher's, such as the tests, that lies among the students' folders.
    pub fn exclude(&mut self, folder: &Path) {
        if let Ok(folder) = folder.canonicalize() {
            self.members.retain(|member| member.folder.as_ref() != Some(&folder));
        }
    }

    /// Leaves out those who are only on the roster.
    pub fn exclude_absentees(&mut self) {
        self.members.retain(|member| !member.student.handed_nothing_in());
    }

    pub(crate) fn sample(&self) -> Sample<'_> {
        Sample::new(self.work().take(STUDENTS_SAMPLED))
    }

    /// The files of each student who handed any in.
    fn work(&self) -> impl Iterator<Item = &[ListedFile]> {
        self.members.iter().map(|member| &member.file_list.files[..]).filter(|files| !files.is_empty())
    }

    /// From here on, the students' files are laid over the course's.
    pub(crate) fn lay_over(&mut self, overlays: BTreeMap<String, Overlay>) {
        self.overlays = overlays;
    }

    pub fn inputs(&self) -> Vec<Input> {
        self.inputs.clone()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        warnings.extend(roster_match::warnings(&self.members));
        warnings.extend(groups::warning(&self.members));
        warnings.extend(duplicate_ids::letter_case_warning(&self.members));
        warnings.extend(overlay::warnings(&self.overlays, self.work()));
        warnings
    }

    /// Sorted by id, with `units` left 0.
    pub fn students(&self) -> Vec<Student> {
        self.members.iter().map(|member| member.student.clone()).collect()
    }

    /// Reads one student's files, and stages them for each item. The index is into [`Self::students`].
    pub fn submissions(&self, student: usize, items: &[Item]) -> Vec<Submission> {
        let member = &self.members[student];
        staging::submissions(&member.file_list.files, &member.student.id, items, &self.wanted, &self.overlays)
    }

    /// The path and text of each source file and notebook of one student that can be read.
    pub fn sources(&self, student: usize) -> Vec<(String, String)> {
        let is_source = |path: &str| name_match::is_code(path, &self.wanted) || language::is_source(path);
        let files = self.members[student].file_list.files.iter().filter(|file| is_source(&file.path));
        files
            .filter_map(|file| Some((file.path.clone(), python_file::load(file, &file.path).ok()?.decoded.text)))
            .collect()
    }
}
