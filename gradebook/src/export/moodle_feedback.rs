//! The zip that Moodle's "Upload multiple feedback files in a zip" takes: a page in each folder of its own download.
//!
//! Moodle reads only the number in a folder's name. It is a participant's, or a group's if the download had groups.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use sealmark_formats::plan::Student;
use sealmark_formats::terminal::say_one_line;
use zip::result::ZipResult;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::{Error, Result};
use crate::terminal::warn;
use crate::wording::{count, short_list};
use crate::{lms_match, pages};

pub fn render(class: &ClassResults) -> Result<Vec<u8>> {
    let plan = &class.header.plan;
    if !plan.inputs.iter().any(|input| input.layout == "moodle") {
        let problem =
            "Moodle finds a page's student by the names in its own download, and this class was not graded from one";
        return Err(Error::file(&class.record_path, problem));
    }
    let is_by_group = plan.students.iter().any(|student| group_number(student).is_some());
    let mut students_by_folder: BTreeMap<String, Vec<ScoredStudent>> = BTreeMap::new();
    let mut without_folder = Vec::new();
    for student in class.students().filter(|student| !student.info.handed_nothing_in() && !student.adjustment.excused) {
        match folder_name(student.info, is_by_group) {
            Some(folder) => students_by_folder.entry(folder).or_default().push(student),
            None => without_folder.push(student.info.label()),
        }
    }

    let mut files = Vec::new();
    for (folder, students) in &students_by_folder {
        let first = students[0];
        // Every member sees the group's one page.
        if students.iter().any(|member| member.grade() != first.grade() || member.comment() != first.comment()) {
            let ids: Vec<String> = students.iter().map(|member| member.info.label()).collect();
            warn(format_args!(
                "the group of {} is left out, because their grades or comments differ",
                short_list(&ids)
            ));
        } else if first.grade().is_some() {
            let group = first.info.group.as_ref().filter(|_| is_by_group).map(|group| group.name.as_str());
            files.push((format!("{folder}/feedback.html"), pages::feedback::render(first, group)?));
        }
    }
    if !without_folder.is_empty() {
        warn(format_args!("left out, for having no number in Moodle's download: {}", short_list(&without_folder)));
    }
    lms_match::report_withheld(class.students());
    say_one_line(format_args!("Packed {}", count(files.len(), "page")));
    Ok(pack(&files)?)
}

fn group_number(student: &Student) -> Option<&String> {
    student.group.as_ref()?.lms_id.as_ref()
}

/// The last underscore is for Moodle before 4.1, and later ones accept it.
fn folder_name(student: &Student, is_by_group: bool) -> Option<String> {
    let (name, number) = if is_by_group {
        (student.group.as_ref()?.name.as_str(), group_number(student)?)
    } else {
        (student.name.as_deref().unwrap_or("Participant"), student.lms_id.as_ref()?)
    };
    // An underscore in the name would move the number, and a slash would start a folder.
    let name = name.replace(|letter: char| !letter.is_alphanumeric(), " ");
    let is_number = number.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| format!("{}_{number}_assignsubmission_file_", name.trim()))
}

fn pack(files: &[(String, String)]) -> ZipResult<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(path, SimpleFileOptions::default())?;
        zip.write_all(text.as_bytes())?;
    }
    Ok(zip.finish()?.into_inner())
}
