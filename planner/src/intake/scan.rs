//! `sealmark scan`: who was found, what would be graded, and every problem.

use std::io::{self, Write};

use sealmark_formats::plan::{Absence, Item, Obstacle, Student, Submission};
use sealmark_formats::terminal::printable;

use super::Class;

/// Writes one paragraph a student. It runs nothing.
pub fn scan(class: &Class, items: &[Item], out: &mut impl Write) -> io::Result<()> {
    for input in &class.inputs {
        writeln!(out, "{}: {} layout", printable(&input.path.to_string_lossy()), input.layout)?;
    }
    let mut troubled = 0;
    for (index, member) in class.members.iter().enumerate() {
        let student = &member.student;
        let mut lines: Vec<_> = student.notes.iter().map(|note| format!("note: {note}")).collect();
        match &student.absence {
            Some(Absence::NoSubmission) => lines.push("problem: on the roster, with no submission".to_owned()),
            Some(Absence::Review(reason)) => lines.push(format!("problem: {reason}")),
            None => {
                for (item, submission) in items.iter().zip(class.submissions(index, items)) {
                    lines.extend(describe(item, &submission));
                }
            }
        }
        if student.unlisted {
            lines.push("problem: not on the roster".to_owned());
        }
        troubled += usize::from(lines.iter().any(|line| line.starts_with("problem: ")));
        writeln!(out, "\n{}", printable(&heading(student)))?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    writeln!(out)?;
    class.warnings().iter().try_for_each(|warning| writeln!(out, "warning: {}", printable(warning)))?;
    let count = class.members.len();
    writeln!(out, "{count} student{}, {troubled} with a problem", if count == 1 { "" } else { "s" })
}

fn heading(student: &Student) -> String {
    let lms_id = student.lms_id.as_ref().filter(|id| **id != student.id).map(|id| format!("LMS id {id}"));
    let submitted = student.submitted.as_ref().map(|time| format!("submitted {time}"));
    let parts =
        [Some(student.id.clone()), student.name.clone(), lms_id, submitted, student.late.then(|| "late".to_owned())];
    parts.into_iter().flatten().collect::<Vec<_>>().join("  ")
}

fn describe(item: &Item, submission: &Submission) -> Vec<String> {
    if let Some(Obstacle::NoFile(reason) | Obstacle::Review(reason)) = &submission.obstacle {
        return vec![format!("problem: {}: {reason}", item.name)];
    }
    let others: Vec<_> =
        submission.files.iter().map(|file| &file.path).filter(|path| !item.files.contains(path)).collect();
    let with = if others.is_empty() { String::new() } else { format!(", with {}", super::names::listed(others)) };
    let notes = submission.notes.iter().map(|note| format!("note: {note}"));
    std::iter::once(format!("{}: {}{with}", item.name, item.files.join(", "))).chain(notes).collect()
}
