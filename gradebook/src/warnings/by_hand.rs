//! Warnings about marks by hand: those that are still to give, and those that look like slips.

use crate::class_results::ClassResults;
use crate::detailed_student::DetailedStudent;
use crate::error::Result;
use crate::score::WithheldKind;
use crate::wording::{count, short_list};

pub fn warnings(class: &ClassResults) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    warnings.extend(unmarked(class));
    warnings.extend(past_the_maximum(class));
    for student in class.students().filter(|student| !student.adjustment.comments.is_empty()) {
        warnings.extend(misplaced_comments(&student.in_detail()?));
    }
    Ok(warnings)
}

fn unmarked(class: &ClassResults) -> Option<String> {
    let withheld = class.students().filter_map(|student| student.withheld());
    let waiting = withheld.filter(|withheld| withheld.kind == WithheldKind::Unmarked).count();
    let advice = "`sealmark export RESULTS --to unmarked` writes a sheet to fill in";
    (waiting > 0).then(|| format!("{} withheld until marked by hand: {advice}", count(waiting, "grade")))
}

/// Extra credit is allowed. But so many points may also be a typing slip, or a row that was pasted twice.
fn past_the_maximum(class: &ClassResults) -> Option<String> {
    let policy = &class.policy;
    let mut found = Vec::new();
    for student in class.students() {
        let who = student.info.label();
        for (index, item) in policy.items.iter().enumerate() {
            let most = policy.round_points(&item.points);
            if let Some(points) = student.item_points(index).filter(|points| *points > most) {
                found.push(format!("{who} has {points} of {most} for {}", item.id));
            }
        }
        if let Some(grade) = student.score.grade().ok().filter(|grade| **grade > policy.scale) {
            found.push(format!("{who} has {} of {}", policy.round_grade(grade), policy.full_marks()));
        }
    }
    (!found.is_empty()).then(|| format!("past the maximum: {}. Check the adjustments", short_list(&found)))
}

fn misplaced_comments(student: &DetailedStudent) -> Vec<String> {
    let mut warnings = Vec::new();
    for comment in &student.adjustment.comments {
        if let Some(line) = comment.line
            && comment.place_in(&student.results.sources()).is_none()
        {
            let files: Vec<&String> = student.results.sources().iter().map(|file| &file.path).collect();
            warnings.push(format!(
                "the comment for {} on line {line} of {} fits no line of one graded file ({}), so it stands above the code",
                student.info.label(),
                comment.file.as_deref().unwrap_or("no `file`"),
                short_list(&files)
            ));
        }
    }
    warnings
}
