//! `--previous`: whose grades differ between two records, both scored under today's policy.

use std::collections::HashMap;

use sealmark_formats::terminal::say_one_line;

use crate::class_results::{ClassResults, ScoredStudent};
use crate::wording::count;

pub fn report(earlier: &ClassResults, current: &ClassResults) {
    let changes = changes(earlier, current);
    match changes.len() {
        0 => say_one_line("No grade changed."),
        number => say_one_line(format_args!("{} changed:", count(number, "grade"))),
    }
    for change in changes {
        say_one_line(format_args!("  {change}"));
    }
}

fn changes(earlier: &ClassResults, current: &ClassResults) -> Vec<String> {
    let mut old_grades: HashMap<&String, String> =
        earlier.students().map(|student| (&student.info.id, grade_text(student))).collect();
    let mut changes = Vec::new();
    for student in current.students() {
        let who = student.info.label();
        let new = grade_text(student);
        match old_grades.remove(&student.info.id) {
            None => changes.push(format!("{who}: new, {new}")),
            Some(old) if old != new => changes.push(format!("{who}: {old} -> {new}")),
            Some(_) => {}
        }
    }
    for student in earlier.students() {
        if old_grades.contains_key(&student.info.id) {
            changes.push(format!("{}: no longer in the class", student.info.label()));
        }
    }
    changes
}

fn grade_text(student: ScoredStudent) -> String {
    match student.grade() {
        Some(grade) => grade.to_string(),
        None => "withheld".to_owned(),
    }
}
