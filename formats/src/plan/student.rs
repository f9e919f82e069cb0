//! Who is graded, and what they handed in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::is_default;

/// One entry of the class's index.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Student {
    pub id: String,
    /// How many units a whole record has for this student: 0 with an [`Absence`].
    pub units: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absence: Option<Absence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The LMS's own id: Canvas's user id, Moodle's participant number, Blackboard's username.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lms_id: Option<String>,
    /// Other names that the roster or download has for this student: SIS id, login, e-mail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The download marks the work as late.
    #[serde(default, skip_serializing_if = "is_default")]
    pub late: bool,
    /// RFC 3339, without an offset where the download gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submitted: Option<String>,
    /// A deadline that the LMS has for this student in place of the class's, in RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<String>,
    /// Canvas's number for the attempt that was graded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// Canvas's ids for the files that were graded. Its zip has these, and neither a time nor the attempt's number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<u64>,
    /// The work is a group's. Each member who is known has it as their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<Group>,
    /// A roster was given, and this submission matches nobody on it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unlisted: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// How a message names a student: `Ada Okoro (4113)`, or the id alone where no name is known.
pub fn student_label(id: &str, name: Option<&str>) -> String {
    match name {
        Some(name) if !name.is_empty() && name != id => format!("{name} ({id})"),
        _ => id.to_owned(),
    }
}

impl Student {
    /// See [`student_label`].
    pub fn label(&self) -> String {
        student_label(&self.id, self.name.as_deref())
    }

    /// The work could not be taken in, and a person has to look at it.
    pub fn needs_review(&self) -> bool {
        matches!(self.absence, Some(Absence::Review(_)))
    }

    pub fn handed_nothing_in(&self) -> bool {
        self.absence == Some(Absence::NoSubmission)
    }

    /// Canvas makes this user for a teacher's Student View, and has their work in a download like anyone's.
    pub fn is_test_student(&self) -> bool {
        let names = ["studenttest", "Student, Test", "Test Student"];
        self.lms_id.is_some() && self.name.as_deref().is_some_and(|name| names.contains(&name))
    }
}

/// Students who handed in one piece of work together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    /// Moodle's number for the group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lms_id: Option<String>,
    /// The download names one member, and nothing says who the others are.
    #[serde(default, skip_serializing_if = "is_default")]
    pub members_unknown: bool,
}

/// Why a student has no units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    /// On the roster, with nothing handed in. The policy's `missing` decides the grade.
    NoSubmission,
    /// A broken archive, or two submissions with one id. The grade is withheld with this reason.
    Review(String),
}

/// One student's files, arranged for one item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// SHA-256 over each file's path and digest. It does not depend on where the files lay.
    pub digest: String,
    /// What a unit's folder gets. Graded files have the names that the item expects.
    pub files: Vec<SubmittedFile>,
    /// Where the code depends on its folders: the one, such as `src/`, in which `files` has the graded file a second
    /// time, among the student's other files as they were handed in. That copy is the module's `__file__`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub home: Option<String>,
    /// Why the item cannot run for this student.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// Guesses made in finding the graded files, such as `graded "lab (2).py" as lab.py`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Why an item cannot run. Each holds the message for the teacher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The policy's `missing_file` decides the grade.
    NoFile(String),
    /// Two plausible files, or one that cannot be read. The grade is withheld.
    Review(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubmittedFile {
    /// Relative, with `/` between its parts and no `..`.
    pub path: String,
    /// Of the bytes that a unit's folder gets.
    pub sha256: String,
    #[serde(flatten)]
    pub content: Content,
    /// For a notebook: where each code cell starts in the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<Cell>,
    /// For a notebook: what the student wrote between the code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub text_cells: Vec<TextCell>,
}

/// Graded files are always text. Other files may stay where they are, so that a plan's lines stay short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Decoded, with `\n` line ends. A coding line in it no longer applies.
    Text(String),
    /// Read with the planner's `intake::read`.
    Origin(Origin),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub path: PathBuf,
    /// The index of the entry in each enclosing archive, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    /// The cell's position in the notebook, from 1.
    pub number: u32,
    /// The line of the text where it starts, from 1.
    pub line: u32,
}

/// A notebook's cell of Markdown or raw text. No digest covers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextCell {
    /// The cell's position in the notebook, from 1.
    pub number: u32,
    /// nbgrader's id for the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub text: String,
}

impl SubmittedFile {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            Content::Origin(_) => None,
        }
    }
}
