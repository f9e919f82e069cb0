//! One student of the class, with the files that they handed in.

use std::path::PathBuf;

use sealmark_formats::plan::{Absence, Student};

use super::file_list::FileList;
use super::file_tree::Node;
use super::layout::FoundSubmission;

#[derive(Clone, Default)]
pub struct Member {
    pub student: Student,
    /// What the submission is called in the download.
    pub label: String,
    /// Its folder, if it is one on disk.
    pub folder: Option<PathBuf>,
    pub file_list: FileList,
    /// As in [`FoundSubmission`].
    pub id_may_be_a_groups: bool,
}

impl Member {
    /// Lists the submission's files. If that fails, the student is left for the teacher to review.
    pub fn new(submission: FoundSubmission, wanted: &[String]) -> Self {
        let FoundSubmission { mut student, label, parts, id_may_be_a_groups } = submission;
        let folder = parts.first().and_then(Node::folder_on_disk);
        let file_list = match FileList::gather(parts, wanted) {
            Ok(file_list) => file_list,
            Err(reason) => {
                student.absence = Some(Absence::Review(reason));
                FileList::default()
            }
        };
        student.notes.extend(file_list.notes());
        Self { student, label, folder, file_list, id_may_be_a_groups }
    }
}
