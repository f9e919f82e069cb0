//! Exact arithmetic on marks, and the one rounding at the end.

use std::fmt;

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive};
use serde::{Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

/// A fraction of any size. Marks are added and scaled as these, so that no float's error reaches a grade.
pub type Rational = BigRational;

pub fn integer(number: i64) -> Rational {
    Rational::from_integer(number.into())
}

fn power_of_ten(places: usize) -> Rational {
    Rational::from_integer(num_traits::pow(10.into(), places))
}

/// The decimal that a person wrote as this float: 0.1 is one tenth. What is not finite is 0.
pub fn from_float(number: f64) -> Rational {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        return integer(number as i64);
    }
    parse(&number.to_string()).unwrap_or_default()
}

/// Reads a plain decimal, with a point or a comma.
pub fn parse(text: &str) -> Option<Rational> {
    const MAX_LENGTH: usize = 400;
    let text = text.trim();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole_part, decimals) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
    let digits = format!("{whole_part}{decimals}");
    if digits.len() > MAX_LENGTH || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let magnitude = Rational::from_integer(digits.parse().ok()?) / power_of_ten(decimals.len());
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Reads a number as a spreadsheet may show it: `1.5E+00`, `(2)` or `−2` for a negative one, or full-width digits.
pub fn parse_cell(cell: &str) -> Option<Rational> {
    let cell = cell.nfkc().collect::<String>().replace(['−', '–'], "-");
    let cell = match cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        Some(magnitude) => format!("-{magnitude}"),
        None => cell.trim_start_matches('\'').to_owned(),
    };
    match cell.split_once(['e', 'E']) {
        Some((digits, exponent)) => Some(parse(digits)? * integer(10).pow(exponent.parse::<i8>().ok()?.into())),
        None => parse(&cell),
    }
}

/// A number rounded half away from zero. It is shown as a plain decimal without trailing zeros.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Rounded(pub f64);

impl Rounded {
    pub fn new(number: &Rational, decimals: usize) -> Self {
        let steps_in_one = 10_u64.pow(decimals as u32);
        // This is floor(|number| * steps_in_one + 1/2), in whole numbers.
        let steps = (number.numer().abs() * (2 * steps_in_one) + number.denom()) / (number.denom() * 2_u32);
        let steps = if number.is_negative() { -steps } else { steps };
        // Both are whole numbers that a float holds exactly, so the quotient prints as the decimal that is meant.
        Self(steps.to_f64().unwrap_or_default() / steps_in_one as f64)
    }
}

impl fmt::Display for Rounded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Serialize for Rounded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_tenths_make_one() {
        assert_eq!((0..10).map(|_| from_float(0.1)).sum::<Rational>(), integer(1));
    }

    #[test]
    fn halves_round_away_from_zero() {
        let rounded = |number, decimals| Rounded::new(&from_float(number), decimals).to_string();
        assert_eq!([rounded(1.005, 2), rounded(2.5, 0), rounded(-2.5, 0)], ["1.01", "3", "-3"]);
        assert_eq!([rounded(-0.001, 2), rounded(0.00001, 6)], ["0", "0.00001"]);
    }

    #[test]
    fn only_plain_decimals_are_numbers() {
        assert_eq!(parse(" -8,50 "), Some(from_float(-8.5)));
        assert_eq!(parse("+.5"), Some(from_float(0.5)));
        for text in ["", "-", ".", "1e5", "1.2.3", "1_0", "--1", "nan"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
