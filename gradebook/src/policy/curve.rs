//! Curves: from the share of the points that were earned to a grade.

use num_traits::{ToPrimitive, Zero};
use serde::Deserialize;

use crate::rational::{Rational, from_float, integer};

#[derive(Debug)]
pub struct Curve {
    pub shape: Shape,
    pub lower: Rational,
    pub upper: Rational,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Linear,
    Sqrt,
    Log,
    /// Nothing above `lower` up to 80% of the points, then linear.
    Strict,
}

impl Curve {
    /// The grade for this share of the points.
    pub fn apply(&self, share: &Rational) -> Rational {
        let float = share.to_f64().unwrap_or_default();
        // From 0 at `lower` to 1 at `upper`.
        let height = match self.shape {
            Shape::Linear => share.clone(),
            Shape::Sqrt => from_float(float.sqrt()),
            Shape::Log => from_float((1.0 + 100.0 * float).ln() / 101_f64.ln()),
            Shape::Strict => (share * integer(5) - integer(4)).max(Rational::zero()),
        };
        &self.lower + (&self.upper - &self.lower) * height
    }
}
