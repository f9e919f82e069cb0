//! Each step between a student's cases and their grade, in words that the student may read.

use num_traits::Zero;

use crate::class_results::ScoredStudent;
use crate::score::{Breakdown, Score};
use crate::wording::count;

/// The curve, the late penalty and the teacher's changes. A withheld grade has none.
pub fn on_grade(student: ScoredStudent) -> Vec<String> {
    let mut remarks = match student.score {
        Score::Withheld(_) => return Vec::new(),
        Score::SetByHand { .. } => vec!["grade set by hand".to_owned()],
        Score::Computed { breakdown, .. } => on_computed_grade(student, breakdown),
    };
    let manual_points = &student.adjustment.points;
    if !manual_points.is_zero() {
        remarks.push(format!("{:+} by hand", student.policy().round_points(manual_points)));
    }
    remarks
}

/// The points for each item that is marked by hand.
pub fn on_manual_items(student: ScoredStudent) -> Vec<String> {
    let policy = student.policy();
    let mut remarks = Vec::new();
    for (index, item) in policy.manual_items() {
        if let Some(points) = student.item_points(index) {
            remarks.push(format!("{}: {points} of {} points", item.title, policy.round_points(&item.points)));
        }
    }
    remarks
}

pub fn on_style(student: ScoredStudent) -> Option<String> {
    let policy = student.policy();
    Some(format!("style: {} of {} points", student.style_points()?, policy.round_points(&policy.lint_points)))
}

/// All the remarks, with the points for style and for manual items, for an output that has no column for those.
pub fn on_style_and_grade(student: ScoredStudent) -> Vec<String> {
    let mut remarks = on_manual_items(student);
    remarks.extend(on_style(student));
    remarks.extend(on_grade(student));
    remarks
}

fn on_computed_grade(student: ScoredStudent, breakdown: &Breakdown) -> Vec<String> {
    let policy = student.policy();
    let mut remarks = Vec::new();
    if student.info.absence.is_some() {
        remarks.push("no submission".to_owned());
    } else if policy.curve.is_some() {
        remarks.push(format!("{} before the curve", policy.round_grade(&breakdown.raw_grade)));
    }
    for (&index, points) in &student.adjustment.item_points {
        let item = &policy.items[index];
        if !item.is_manual {
            remarks.push(format!("{:+} by hand on {}", policy.round_points(points), item.title));
        }
    }
    if student.info.late && policy.late.is_none() {
        remarks.push("marked late".to_owned());
    }
    if breakdown.days_late > 0 {
        let days = count(breakdown.days_late as usize, "day");
        remarks.push(format!("{days} late: -{}", policy.round_points(&breakdown.late_penalty)));
    }
    remarks
}
