//! What cases earn, as shares from 0 to 1: of a case's weight, of an item's points, and of the points for style.

use std::collections::BTreeMap;

use num_traits::{One, Zero};

use crate::policy::Aggregation;
use crate::rational::{self, Rational, integer};
use crate::student_results::Outcome;

/// The share of a case's weight that it earns.
pub fn credit(outcome: &Outcome) -> Rational {
    if outcome.passed() {
        return Rational::one();
    }
    let partial_credit = outcome.case.detail.share.unwrap_or(0.0);
    rational::from_float(partial_credit.clamp(0.0, 1.0))
}

/// The share of an item's points that its cases earn. `None` if all that have weight were skipped.
pub fn item_share(outcomes: &[Outcome], aggregation: Aggregation) -> Option<Rational> {
    let breaks_a_rule = outcomes.iter().any(|outcome| outcome.is_rules() && outcome.failed());
    if outcomes.is_empty() || breaks_a_rule {
        return Some(Rational::zero());
    }

    // An item of rules, lint or weightless cases alone is scored by those, equally.
    let has_weights = outcomes.iter().any(|outcome| outcome.planned_case.weight > 0.0);
    let weight_of = |outcome: &Outcome| if has_weights { outcome.planned_case.weight } else { 1.0 };
    let counted: Vec<&Outcome> =
        outcomes.iter().filter(|outcome| !outcome.skipped() && weight_of(outcome) > 0.0).collect();
    if counted.is_empty() {
        return None;
    }
    if counted.iter().all(|outcome| outcome.passed()) {
        return Some(Rational::one());
    }
    if aggregation == Aggregation::AllOrNothing {
        return Some(Rational::zero());
    }

    let mut earned = Rational::zero();
    let mut possible = Rational::zero();
    for outcome in counted {
        let weight = rational::from_float(weight_of(outcome));
        earned += &weight * credit(outcome);
        possible += weight;
    }
    Some(earned / possible)
}

/// The mean style score over the graded files. A file that several items lint counts once, by its mean.
pub fn style_share(outcomes: &[Outcome]) -> Rational {
    let mut scores_by_file: BTreeMap<&str, Vec<Rational>> = BTreeMap::new();
    for outcome in outcomes.iter().filter(|outcome| outcome.is_lint()) {
        for file in &outcome.item.files {
            scores_by_file.entry(file).or_default().push(credit(outcome));
        }
    }
    let file_means: Vec<Rational> = scores_by_file.values().map(|scores| mean(scores)).collect();
    mean(&file_means)
}

/// The mean of no scores is 0.
fn mean(scores: &[Rational]) -> Rational {
    scores.iter().sum::<Rational>() / integer(scores.len().max(1) as i64)
}
