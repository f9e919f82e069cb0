//! Stops a run that would erase students' results from its folder, as when one late student is graded into it.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use sealmark_formats::plan::Student;
use sealmark_formats::record::Header;
use sealmark_recorder::Reader;

use crate::error::Error;
use crate::results_folder::ResultsFolder;

const MAX_NAMED: usize = 5;

/// Those who have results in a folder's record.
pub(crate) struct EarlierClass {
    folder: PathBuf,
    students: Vec<Student>,
}

impl EarlierClass {
    /// `None` if the folder has no record that can be read. Nor for a shard's, whose students shift as the class grows.
    pub fn of(folder: &ResultsFolder) -> Option<Self> {
        let (header, _) = Reader::open(BufReader::new(File::open(folder.record()).ok()?)).ok()?;
        let students = header.plan.members().map(|(_, student)| student.clone()).collect();
        header.plan.shard.is_none().then(|| Self { folder: folder.path().to_owned(), students })
    }

    /// Passes a new record that has the work of them all. Work that now needs a review is still there.
    pub fn check(&self, new: &Header) -> Result<(), Error> {
        let graded = new.plan.members().map(|(_, student)| student);
        let to_review = new.plan.students.iter().filter(|student| student.needs_review());
        let kept: HashSet<&String> = graded.chain(to_review).map(|student| &student.id).collect();
        let dropped: Vec<String> =
            self.students.iter().filter(|student| !kept.contains(&student.id)).map(Student::label).collect();
        if dropped.is_empty() {
            return Ok(());
        }
        let mut names = dropped[..dropped.len().min(MAX_NAMED)].join(", ");
        if dropped.len() > MAX_NAMED {
            names += &format!(" and {} more", dropped.len() - MAX_NAMED);
        }
        Err(Error::WouldDropStudents { folder: self.folder.clone(), names })
    }
}
