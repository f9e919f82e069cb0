//! Writes what `sealmark scan` shows: who was found, what would be graded, and every problem.

use std::io::{self, Write};

use sealmark_formats::plan::{Absence, Item, Obstacle, Student, Submission};
use sealmark_formats::terminal::printable;

use super::class::Class;
use super::file_names::listed;

/// One line of a student's paragraph.
enum Line {
    Files(String),
    Note(String),
    Problem(String),
}

/// Writes one paragraph a student. It runs nothing.
pub fn scan(class: &Class, items: &[Item], out: &mut impl Write) -> io::Result<()> {
    for input in class.inputs() {
        writeln!(out, "{}: {} layout", printable(&input.path.to_string_lossy()), input.layout)?;
    }
    let students = class.students();
    let mut with_problem = 0;
    for (index, student) in students.iter().enumerate() {
        let mut lines: Vec<_> = student.notes.iter().cloned().map(Line::Note).collect();
        match &student.absence {
            Some(Absence::NoSubmission) => lines.push(Line::Problem("on the roster, with no submission".to_owned())),
            Some(Absence::Review(reason)) => lines.push(Line::Problem(reason.clone())),
            None => {
                for (item, submission) in items.iter().zip(class.submissions(index, items)) {
                    lines.extend(item_lines(item, submission));
                }
            }
        }
        if student.unlisted {
            lines.push(Line::Problem("not on the roster".to_owned()));
        }
        if lines.iter().any(|line| matches!(line, Line::Problem(_))) {
            with_problem += 1;
        }
        write_paragraph(student, &lines, out)?;
    }
    writeln!(out)?;
    for warning in class.warnings() {
        writeln!(out, "warning: {}", printable(&warning))?;
    }
    let plural = if students.len() == 1 { "" } else { "s" };
    writeln!(out, "{} student{plural}, {with_problem} with a problem", students.len())
}

fn write_paragraph(student: &Student, lines: &[Line], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\n{}", printable(&heading(student)))?;
    for line in lines {
        match line {
            Line::Files(text) => writeln!(out, "  {}", printable(text))?,
            Line::Note(text) => writeln!(out, "  note: {}", printable(text))?,
            Line::Problem(text) => writeln!(out, "  problem: {}", printable(text))?,
        }
    }
    Ok(())
}

fn heading(student: &Student) -> String {
    let mut parts = vec![student.id.clone()];
    parts.extend(student.name.clone());
    if let Some(id) = student.lms_id.as_ref().filter(|id| **id != student.id) {
        parts.push(format!("LMS id {id}"));
    }
    if let Some(time) = &student.submitted {
        parts.push(format!("submitted {time}"));
    }
    if student.late {
        parts.push("late".to_owned());
    }
    parts.join("  ")
}

fn item_lines(item: &Item, submission: Submission) -> Vec<Line> {
    if let Some(Obstacle::NoFile(reason) | Obstacle::Review(reason)) = &submission.obstacle {
        return vec![Line::Problem(format!("{}: {reason}", item.name))];
    }
    let mut files = format!("{}: {}", item.name, item.files.join(", "));
    let paths = submission.files.iter().map(|file| &file.path);
    let companions: Vec<_> = paths.filter(|path| !item.files.contains(path)).collect();
    if !companions.is_empty() {
        files.push_str(&format!(", with {}", listed(companions)));
    }
    let mut lines = vec![Line::Files(files)];
    lines.extend(submission.notes.into_iter().map(Line::Note));
    lines
}
