//! From one student's cases to a grade, or to the reason why there is none.
//!
//! `withheld` says whether a grade can be given, and `points` what the cases earn. This module then applies the scale,
//! the curve, the late penalty and the teacher's adjustments, in that order.

mod points;
mod withheld;

use num_traits::Zero;
use sealmark_formats::plan;
use sealmark_formats::record::Cause;

use crate::adjustments::Adjustment;
use crate::policy::Policy;
use crate::policy::moment::Moment;
use crate::rational::{Rational, integer};
use crate::student_results::{Outcome, StudentResults};
pub use points::credit;
pub use withheld::{Withheld, WithheldKind, unmarked_items};

/// A grade in here is unrounded, on the policy's scale, and includes the teacher's manual points.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Score {
    Computed {
        grade: Rational,
        breakdown: Breakdown,
    },
    /// The adjustments give the grade. `breakdown` is that of the grade which it replaces, unless that was withheld.
    SetByHand {
        grade: Rational,
        breakdown: Option<Breakdown>,
    },
    /// It holds no number, so that no output can show a part of the grade.
    Withheld(Withheld),
}

/// How a computed grade came about.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Breakdown {
    /// The points earned for each item of the policy, or `None` where the teacher's tests were all skipped.
    pub items: Vec<Option<Rational>>,
    /// The points earned for style, where the policy gives any.
    pub style: Option<Rational>,
    pub earned: Rational,
    pub possible: Rational,
    /// On the scale, before the curve, the late penalty and manual points.
    pub raw_grade: Rational,
    /// The same, after the curve.
    curved_grade: Rational,
    pub days_late: u32,
    /// What lateness took off, on the scale.
    pub late_penalty: Rational,
}

impl Score {
    pub fn grade(&self) -> Result<&Rational, &Withheld> {
        match self {
            Self::Computed { grade, .. } | Self::SetByHand { grade, .. } => Ok(grade),
            Self::Withheld(withheld) => Err(withheld),
        }
    }

    pub fn breakdown(&self) -> Option<&Breakdown> {
        match self {
            Self::Computed { breakdown, .. } => Some(breakdown),
            Self::SetByHand { breakdown, .. } => breakdown.as_ref(),
            Self::Withheld(_) => None,
        }
    }
}

/// All that one student's grade depends on.
pub struct Scorer<'a> {
    pub policy: &'a Policy,
    pub items: &'a [plan::Item],
    pub student: &'a plan::Student,
    pub results: &'a StudentResults,
    pub adjustment: &'a Adjustment,
}

impl Scorer<'_> {
    pub fn score(&self) -> Score {
        if self.adjustment.excused {
            return Score::Withheld(Withheld::new(WithheldKind::Excused));
        }
        match (&self.adjustment.grade, self.compute()) {
            (Some(grade), computed) => {
                Score::SetByHand { grade: self.with_manual_points(grade), breakdown: computed.ok() }
            }
            (None, Ok(breakdown)) => {
                let grade = &breakdown.curved_grade - &breakdown.late_penalty;
                Score::Computed { grade: self.with_manual_points(&grade), breakdown }
            }
            (None, Err(withheld)) => Score::Withheld(withheld),
        }
    }

    fn with_manual_points(&self, grade: &Rational) -> Rational {
        (grade + &self.adjustment.points).max(Rational::zero())
    }

    fn compute(&self) -> Result<Breakdown, Withheld> {
        let policy = self.policy;
        withheld::check(policy, self.items, self.student, self.results)?;
        withheld::check_marked(policy, self.student, self.adjustment)?;

        let outcomes: Vec<Outcome> = self.results.outcomes(self.items).collect();
        let items: Vec<_> = (0..policy.items.len()).map(|index| self.item_points(index, &outcomes)).collect();
        let style = policy.gives_style_points().then(|| points::style_share(&outcomes) * &policy.lint_points);
        let mut earned = style.clone().unwrap_or_default();
        let mut possible = policy.lint_points.clone();
        for (item, points) in policy.items.iter().zip(&items) {
            if let Some(points) = points {
                earned += points;
                possible += &item.points;
            }
        }
        if possible.is_zero() {
            return Err(Withheld::because(WithheldKind::Review, "every test that is worth points was skipped"));
        }

        let share = &earned / &possible;
        let raw_grade = &share * &policy.scale;
        // A curve's lower bound is for work that was handed in.
        let handed_in = outcomes.iter().any(|outcome| !outcome.skipped() && outcome.case.cause != Some(Cause::NoFile));
        let curved_grade = match &policy.curve {
            Some(curve) if handed_in => curve.apply(&share),
            _ => raw_grade.clone(),
        };
        let days_late = self.days_late();
        let full_penalty = match &policy.late {
            Some(late) => &late.per_day * &policy.scale * integer(days_late.into()),
            None => Rational::zero(),
        };
        let late_penalty = full_penalty.min(curved_grade.clone());
        Ok(Breakdown { items, style, earned, possible, raw_grade, curved_grade, days_late, late_penalty })
    }

    /// The points earned for the item with this index. `outcomes` are all of the student's, which are in item order.
    fn item_points(&self, index: usize, outcomes: &[Outcome]) -> Option<Rational> {
        let item = &self.policy.items[index];
        let start = outcomes.partition_point(|outcome| outcome.item_index < index);
        let end = outcomes.partition_point(|outcome| outcome.item_index <= index);
        let earned = points::item_share(&outcomes[start..end], item.aggregation)? * &item.points;
        match self.adjustment.item_points.get(&index) {
            Some(manual) => Some((earned + manual).max(Rational::zero())),
            None => Some(earned),
        }
    }

    fn days_late(&self) -> u32 {
        let Some(late) = &self.policy.late else { return 0 };
        if let Some(days) = self.adjustment.days_late {
            return days;
        }
        let extension = self.adjustment.extension.as_ref();
        let submitted = self.student.submitted.as_deref().and_then(Moment::parse);
        let own_due = self.student.due.as_deref().and_then(Moment::parse);
        match submitted.and_then(|submitted| late.days_late(&submitted, own_due.as_ref(), extension)) {
            Some(days) => days,
            // A late mark without a time costs the least that it can mean.
            None if self.student.late && extension.is_none() => 1,
            None => 0,
        }
    }
}

#[cfg(test)]
mod tests;
