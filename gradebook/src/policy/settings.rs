//! What a policy says, once it has been checked, and how it rounds.

use std::collections::HashSet;
use std::path::PathBuf;

use num_traits::Zero;
use serde::Deserialize;

use super::curve::Curve;
use super::late::LatePolicy;
use crate::rational::{Rational, Rounded};

#[derive(Debug)]
pub struct Policy {
    /// Where the policy is, or would be.
    pub path: PathBuf,
    /// The SHA-256 of its text, if there is one.
    pub digest: Option<String>,
    pub title: Option<String>,
    /// One for each item of the plan, in the same order, and then those that are marked by hand.
    pub items: Vec<ItemPolicy>,
    /// The grade for full marks.
    pub scale: Rational,
    /// The tests say what they are worth, as with `@weight`, and the policy sets no scale.
    pub is_weighed_by_tests: bool,
    pub decimals: usize,
    pub lint_points: Rational,
    /// For a student who handed nothing in.
    pub missing: WhenMissing,
    /// For a submission that lacks an item's file.
    pub missing_file: WhenMissing,
    pub curve: Option<Curve>,
    pub late: Option<LatePolicy>,
    pub warnings: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct ItemPolicy {
    pub id: String,
    pub title: String,
    pub points: Rational,
    pub aggregation: Aggregation,
    /// It has no cases, and earns the points that the adjustments give it.
    pub is_manual: bool,
    /// The names of the cases that count for nobody.
    pub dropped_cases: HashSet<String>,
}

/// How an item's cases add up to its points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aggregation {
    #[default]
    Proportional,
    AllOrNothing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenMissing {
    #[default]
    Withheld,
    Zero,
}

impl Policy {
    /// The items that are marked by hand, each after its index.
    pub fn manual_items(&self) -> impl Iterator<Item = (usize, &ItemPolicy)> {
        self.items.iter().enumerate().filter(|(_, item)| item.is_manual)
    }

    pub fn gives_style_points(&self) -> bool {
        !self.lint_points.is_zero()
    }

    /// A grade as it is given out.
    pub fn round_grade(&self, grade: &Rational) -> Rounded {
        Rounded::new(grade, self.decimals)
    }

    /// Points as they are shown. No total is ever made from these.
    pub fn round_points(&self, points: &Rational) -> Rounded {
        Rounded::new(points, self.decimals.max(2))
    }

    /// The scale as it is shown.
    pub fn full_marks(&self) -> Rounded {
        self.round_points(&self.scale)
    }

    /// What full marks are in Gradescope, where such tests' own points add up to the score.
    pub fn gradescope_scale(&self) -> Rational {
        if !self.is_weighed_by_tests {
            return self.scale.clone();
        }
        self.items.iter().map(|item| &item.points).sum::<Rational>() + &self.lint_points
    }

    /// A grade for an LMS assignment that is worth `points`, rounded once.
    pub fn rescale(&self, grade: &Rational, points: &Rational) -> Rounded {
        if *points == self.scale { self.round_grade(grade) } else { self.round_points(&(grade * points / &self.scale)) }
    }
}
