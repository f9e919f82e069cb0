//! One student of the class, with the files that they handed in.

use std::path::PathBuf;

use sealmark_formats::plan::{Absence, Student};

use super::file_list::FileList;
use super::file_tree::Node;
use super::layout::FoundSubmission;

pub struct Member {
    pub student: Student,
    /// What the submission is called in the download.
    pub label: String,
    /// Its folder, if it is one on disk.
    pub folder: Option<PathBuf>,
    pub file_list: FileList,
}

impl Member {
    /// Lists the submission's files. If that fails, the student is left for the teacher to review.
    pub fn new(submission: FoundSubmission, wanted: &[String]) -> Self {
        let FoundSubmission { mut student, label, parts } = submission;
        let folder = parts.first().and_then(Node::folder_on_disk);
        let file_list = match FileList::gather(parts, wanted) {
            Ok(file_list) => file_list,
            Err(reason) => {
                student.absence = Some(Absence::Review(reason));
                FileList::default()
            }
        };
        student.notes.extend(file_list.notes());
        Self { student, label, folder, file_list }
    }
}
