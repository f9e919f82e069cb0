//! `show`: a student's cases in full, for the teacher.

use std::io::{self, Write};

use sealmark_formats::terminal::printable;

use crate::class_results::{ClassResults, ScoredStudent};
use crate::detailed_student::DetailedStudent;
use crate::evidence::Evidence;
use crate::remarks;
use crate::student_results::{Outcome, by_item};
use crate::wording::record_word;

const STUDENT_INDENT: usize = 2;
const CASE_INDENT: usize = 12;

pub fn write(class: &ClassResults, output: &mut dyn Write) -> io::Result<()> {
    for (index, student) in class.detailed_students().enumerate() {
        if index > 0 {
            writeln!(output)?;
        }
        write_student(&student?, output)?;
    }
    if let Some(notice) = class.unisolated_notice() {
        writeln!(output, "{notice}")?;
    }
    Ok(())
}

fn write_student(student: &DetailedStudent, output: &mut dyn Write) -> io::Result<()> {
    write!(output, "{}", printable(&student.info.id))?;
    if let Some(name) = &student.info.name {
        write!(output, " ({})", printable(name))?;
    }
    writeln!(output)?;
    for note in student.all_notes() {
        write_field(STUDENT_INDENT, "note", note, output)?;
    }
    let outcomes: Vec<Outcome> = student.outcomes().collect();
    for outcomes in by_item(&outcomes) {
        write_item(**student, outcomes, output)?;
    }
    writeln!(output)?;
    for remark in remarks::on_style_and_grade(**student) {
        writeln!(output, "  {}", printable(&remark))?;
    }
    if let Some(comment) = student.comment() {
        write_field(STUDENT_INDENT, "comment", &comment, output)?;
    }
    let policy = student.policy();
    match student.score.grade() {
        Ok(grade) => writeln!(output, "  Grade: {} of {}", policy.round_grade(grade), policy.full_marks()),
        Err(withheld) => writeln!(output, "  Grade withheld: {}", printable(&withheld.reason)),
    }
}

fn write_item(student: ScoredStudent, outcomes: &[Outcome], output: &mut dyn Write) -> io::Result<()> {
    let policy = student.policy();
    let index = outcomes[0].item_index;
    let item = &policy.items[index];
    write!(output, "\n  {}", printable(&item.title))?;
    if let Some(points) = student.item_points(index) {
        write!(output, ": {points} of {} points", policy.round_points(&item.points))?;
    }
    writeln!(output)?;
    for outcome in outcomes {
        write_case(outcome, output)?;
    }
    Ok(())
}

fn write_case(outcome: &Outcome, output: &mut dyn Write) -> io::Result<()> {
    write!(output, "    {:<8}{}", record_word(outcome.case.status), printable(&outcome.case.name))?;
    let tags = tags(outcome);
    if !tags.is_empty() {
        write!(output, "  ({})", tags.join(", "))?;
    }
    writeln!(output)?;
    if !outcome.passed() {
        for (label, text) in Evidence::for_teacher(outcome).fields() {
            write_field(CASE_INDENT, label, &text, output)?;
        }
    }
    Ok(())
}

fn tags(outcome: &Outcome) -> Vec<String> {
    let case = outcome.case;
    let mut tags = Vec::new();
    if let Some(cause) = case.cause {
        tags.push(record_word(cause));
    }
    if outcome.blames_others()
        && let Some(fault) = case.fault
    {
        tags.push(format!("{} fault", record_word(fault)));
    }
    if outcome.failed()
        && let Some(share) = case.detail.share
    {
        tags.push(format!("{:.0}% credit", share * 100.0));
    }
    if outcome.is_hidden() {
        tags.push("hidden".to_owned());
    }
    tags
}

/// The label stands before the text's first line, and the other lines stand under that line.
fn write_field(indent: usize, label: &str, text: &str, output: &mut dyn Write) -> io::Result<()> {
    let label = format!("{label}:");
    let text = text.strip_suffix('\n').unwrap_or(text).replace('\t', "    ");
    for (index, line) in text.split('\n').enumerate() {
        let margin = if index == 0 { label.as_str() } else { "" };
        writeln!(output, "{:indent$}{margin:<10}{}", "", printable(line))?;
    }
    Ok(())
}
