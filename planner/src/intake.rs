//! Finds the students in a download, and each student's files. Nothing is unpacked to disk, and no input is changed.

mod archive;
mod arrange;
mod enrol;
mod handin;
mod layout;
mod likeness;
mod limits;
mod names;
mod notebook;
mod pick;
mod roster;
mod scan;
mod source;
mod store;
mod tree;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub use layout::pulled::{RECEIPTS, Receipt};
pub use scan::scan;

use crate::spreadsheet;
use handin::Handin;
use layout::Claim;
use roster::Roster;
use sealmark_formats::plan::{self, Absence, Content, Input, Item, Student, Submission, SubmittedFile};
use tree::Node;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{}: {reason}", path.display())]
    Input { path: PathBuf, reason: String },
    #[error(transparent)]
    Table(#[from] spreadsheet::Error),
    #[error("{}: {reason}", path.display())]
    Roster { path: PathBuf, reason: String },
    #[error("{} changed after the plan was made: grade again", .0.display())]
    Changed(PathBuf),
}

impl Error {
    fn input(path: &Path, reason: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), reason: reason.to_string() }
    }
}

/// Everyone to grade, with an index of their files.
pub struct Class {
    inputs: Vec<Input>,
    warnings: Vec<String>,
    wanted: Vec<String>,
    members: Vec<Member>,
}

struct Member {
    student: Student,
    /// What the submission is called in the download.
    label: String,
    /// Its folder, if it is one on disk.
    folder: Option<PathBuf>,
    handin: Handin,
}

impl Class {
    /// Reads each `SUBMISSIONS` argument. `wanted` names the files under test, of every item.
    pub fn find(inputs: &[PathBuf], roster: Option<&Path>, wanted: &[String]) -> Result<Self, Error> {
        let roster = roster.map(Roster::read).transpose()?;
        let mut found = layout::survey(inputs, wanted, &roster.as_ref().map(Roster::ids).unwrap_or_default())?;
        let mut members: Vec<_> = found.claims.into_iter().map(|claim| Member::new(claim, wanted)).collect();
        members = enrol::without_twins(members);
        if let Some(roster) = roster {
            found.warnings.extend(roster.warning.clone());
            members = enrol::without_twins(enrol::against(&roster, members)?);
        }
        Ok(Self { inputs: found.inputs, warnings: found.warnings, wanted: wanted.to_vec(), members })
    }

    /// Takes these files and folders as one student's. One file for one wanted name is graded whatever it is called.
    pub fn single(files: &[PathBuf], wanted: &[String]) -> Result<Self, Error> {
        let mut claim = Claim::default();
        let mut inputs = Vec::new();
        for file in files {
            let (path, node) = Node::given(file)?;
            inputs.push(Input { path, layout: "files".to_owned() });
            claim.parts.push(if node.is_folder() { node.named("") } else { node });
        }
        if let ([part], [name, others @ ..]) = (&mut claim.parts[..], wanted)
            && others.iter().all(|other| other == name)
            && !part.is_folder()
            && !part.is_archive()
        {
            part.name.clone_from(name);
        }
        claim.student.id = "submission".to_owned();
        Ok(Self { inputs, warnings: Vec::new(), wanted: wanted.to_vec(), members: vec![Member::new(claim, wanted)] })
    }

    /// Leaves out a folder of the teacher's, such as the tests, that lies among the students' folders.
    pub fn exclude(&mut self, folder: &Path) {
        if let Ok(folder) = folder.canonicalize() {
            self.members.retain(|member| member.folder.as_ref() != Some(&folder));
        }
    }

    pub fn inputs(&self) -> Vec<Input> {
        self.inputs.clone()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().cloned().chain(enrol::warnings(&self.members)).collect()
    }

    /// Sorted by id, with `units` left 0.
    pub fn students(&self) -> Vec<Student> {
        self.members.iter().map(|member| member.student.clone()).collect()
    }

    /// Reads one student's files, and arranges them for each item. The index is into [`Self::students`].
    pub fn submissions(&self, student: usize, items: &[Item]) -> Vec<Submission> {
        let member = &self.members[student];
        arrange::submissions(&member.handin, &member.student.id, items, &self.wanted)
    }

    /// The path and text of each Python file and notebook of one student that can be read.
    pub fn sources(&self, student: usize) -> Vec<(String, String)> {
        let files = self.members[student].handin.files.iter().filter(|file| likeness::is_python(&file.path));
        files.filter_map(|file| Some((file.path.clone(), source::load(file, &file.path).ok()?.text))).collect()
    }
}

impl Member {
    fn new(claim: Claim, wanted: &[String]) -> Self {
        let Claim { mut student, label, parts } = claim;
        let folder = parts.first().and_then(Node::folder_on_disk);
        let handin = Handin::gather(parts, wanted).unwrap_or_else(|reason| {
            student.absence = Some(Absence::Review(reason));
            Handin::default()
        });
        student.notes.extend(handin.notes());
        Self { student, label, folder, handin }
    }
}

/// The bytes that a unit's folder gets for this file.
pub fn read(file: &SubmittedFile) -> Result<Vec<u8>, Error> {
    let (bytes, place) = match &file.content {
        Content::Text(text) => (Cow::from(text.as_bytes()), Path::new(&file.path)),
        Content::Origin(origin) => {
            let staged = store::read(origin, limits::FILE).and_then(|bytes| source::staged(bytes, &file.path));
            (staged.map_err(|reason| Error::input(&origin.path, reason))?.into(), origin.path.as_path())
        }
    };
    if plan::sha256(&bytes) == file.sha256 { Ok(bytes.into_owned()) } else { Err(Error::Changed(place.to_owned())) }
}
