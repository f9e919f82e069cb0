//! Reads a `space` such as `"O(n log n)"`, and counts its steps for a given `n`.

/// Other ways of writing a term, each with the one that is parsed.
const SPELLINGS: [(&str, &str); 6] =
    [("**", "^"), ("²", "^2"), ("³", "^3"), ("√", "sqrt"), ("log2", "log"), ("lg", "log")];
const MAX_EXPONENT: f64 = 16.0;

#[derive(Debug, PartialEq)]
pub enum Complexity {
    /// `n^power * log(n)^log_power`.
    Polynomial { power: f64, log_power: f64 },
    /// Grows faster than any power.
    Exponential,
}

impl Complexity {
    pub fn parse(text: &str) -> Option<Self> {
        let mut text = text.to_lowercase();
        for (other, usual) in SPELLINGS {
            text = text.replace(other, usual);
        }
        let formula = text.trim().strip_prefix('o')?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        match formula.replace([' ', '*', '·', '(', ')'], "").as_str() {
            "" => None,
            "1" => Some(Self::Polynomial { power: 0.0, log_power: 0.0 }),
            "2^n" | "3^n" | "n!" | "n^n" => Some(Self::Exponential),
            factors => Self::product(factors),
        }
    }

    /// Reads factors with nothing between them, such as `n^2logn`.
    fn product(mut rest: &str) -> Option<Self> {
        let mut power = 0.0;
        let mut log_power = 0.0;
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix("sqrtn") {
                rest = after;
                power += 0.5;
            } else if let Some(after) = rest.strip_prefix("log") {
                // Both `log^2 n` and `(log n)^2` are written.
                rest = after;
                let before_n = take_exponent(&mut rest)?;
                rest = rest.strip_prefix('n')?;
                log_power += before_n * take_exponent(&mut rest)?;
            } else {
                rest = rest.strip_prefix('n')?;
                power += take_exponent(&mut rest)?;
            }
        }
        Some(Self::Polynomial { power, log_power })
    }

    /// Whole powers are exact and the logarithm is an integer's, so that every machine gets the same count.
    pub fn steps(&self, n: u64) -> f64 {
        let n = n.max(2);
        match *self {
            Self::Exponential => raised(2.0, n.min(64) as f64),
            Self::Polynomial { power, log_power } => {
                let log_rounded_up = (n - 1).ilog2() + 1;
                raised(n as f64, power) * raised(f64::from(log_rounded_up), log_power)
            }
        }
    }
}

/// Takes `^2` off the start of `rest`. No exponent is 1.
fn take_exponent(rest: &mut &str) -> Option<f64> {
    let Some(text) = rest.strip_prefix('^') else { return Some(1.0) };
    let length = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    *rest = &text[length..];
    text[..length].parse().ok().filter(|exponent| *exponent <= MAX_EXPONENT)
}

fn raised(base: f64, exponent: f64) -> f64 {
    let whole = (0..exponent as u32).fold(1.0, |product, _| product * base);
    if exponent.fract() == 0.0 { whole } else { (whole * base.powf(exponent.fract())).round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_agree_and_others_are_refused() {
        for (one, other) in [("O(n^2)", "o(N²)"), ("O(n**2)", "O(n*n)"), ("O(nlogn)", "O(n * log2(n))")] {
            assert_eq!(Complexity::parse(one).unwrap(), Complexity::parse(other).unwrap());
        }
        for text in ["", "O()", "n", "O(m)", "O(n + m)", "O(n^)", "O(log)", "O(n^999)", "linear"] {
            assert_eq!(Complexity::parse(text), None, "{text}");
        }
    }
}
