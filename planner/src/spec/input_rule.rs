//! Parses the rules that generated inputs are drawn from, such as `list(int(0, 9), 1, 5)`, and draws from them.
//!
//! The way each rule uses the generator is fixed for good: a change would change every teacher's cases.

use serde_json::Value as Json;

use super::advice::not_among;
use super::random::SplitMix64;
use super::value;
use crate::plan_value;

const RULES: &[&str] = &["int", "float", "bool", "str", "choice", "list"];
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const MAX_DEPTH: usize = 16;

/// Each pair is the lowest and the highest value, or length.
#[derive(Debug)]
pub enum InputRule {
    Int((i64, i64)),
    Float((f64, f64)),
    Bool,
    Text((i64, i64)),
    Choice(Vec<Json>),
    List(Box<InputRule>, (i64, i64)),
}

impl InputRule {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: text };
        let rule = parser.rule(0)?;
        if parser.rest.trim().is_empty() { Ok(rule) } else { Err("there is more after its closing bracket".to_owned()) }
    }

    pub fn draw(&self, generator: &mut SplitMix64) -> Json {
        match self {
            Self::Int(range) => generator.between(*range).into(),
            Self::Float((low, high)) => {
                let share = generator.fraction();
                (low * (1.0 - share) + high * share).clamp(*low, *high).into()
            }
            Self::Bool => (*generator.pick(&[false, true])).into(),
            Self::Text(length) => (0..generator.between(*length))
                .map(|_| char::from(*generator.pick(ALPHABET)))
                .collect::<String>()
                .into(),
            Self::Choice(options) => generator.pick(options).clone(),
            Self::List(element, length) => (0..generator.between(*length)).map(|_| element.draw(generator)).collect(),
        }
    }

    /// The most values and characters that one draw can hold.
    pub fn largest(&self) -> u64 {
        match self {
            Self::Int(_) | Self::Float(_) | Self::Bool => 1,
            Self::Text((_, longest)) => longest.unsigned_abs().max(1),
            Self::Choice(options) => options.iter().map(|option| option.to_string().len() as u64).max().unwrap_or(1),
            Self::List(element, (_, longest)) => element.largest().saturating_mul(longest.unsigned_abs()).max(1),
        }
    }
}

/// Reads a rule from left to right. An error ends the sentence "the rule is not valid: ...".
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn rule(&mut self, depth: usize) -> Result<InputRule, String> {
        let name = self.word();
        if !RULES.contains(&name) {
            return Err(not_among("rule", name, RULES));
        }
        self.open('(', depth)?;
        let rule = match name {
            "int" => InputRule::Int(self.range("a whole number of at most 64 bits", |_| true)?),
            "float" => InputRule::Float(self.range("a finite number", |number: &f64| number.is_finite())?),
            "bool" => InputRule::Bool,
            "str" => InputRule::Text(self.lengths()?),
            "choice" => match self.literal(depth + 1)? {
                Json::Array(options) if !options.is_empty() => InputRule::Choice(options),
                _ => return Err("choice takes a list of at least one value, as in choice([1, 2])".to_owned()),
            },
            _ => {
                let element = self.rule(depth + 1)?;
                self.expect(',')?;
                InputRule::List(Box::new(element), self.lengths()?)
            }
        };
        self.expect(')')?;
        Ok(rule)
    }

    fn lengths(&mut self) -> Result<(i64, i64), String> {
        self.range("a length of 0 or more", |length| *length >= 0)
    }

    fn range<T: std::str::FromStr + PartialOrd>(
        &mut self,
        wanted: &str,
        fits: fn(&T) -> bool,
    ) -> Result<(T, T), String> {
        let bound =
            |word: &str| word.replace('_', "").parse().ok().filter(fits).ok_or(format!("`{word}` is not {wanted}"));
        let low = bound(self.word())?;
        self.expect(',')?;
        let high = bound(self.word())?;
        if low <= high { Ok((low, high)) } else { Err("the lower bound comes first".to_owned()) }
    }

    /// A value as JSON or Python writes it.
    fn literal(&mut self, depth: usize) -> Result<Json, String> {
        match self.rest.trim_start().chars().next() {
            Some('"' | '\'') => value::argument_text(&self.string()?),
            Some('[') => self.sequence(['[', ']'], depth, |parser| parser.literal(depth + 1)).map(Json::Array),
            Some('{') => {
                let entries = self.sequence(['{', '}'], depth, |parser| {
                    let key = parser.string()?;
                    parser.expect(':')?;
                    Ok((key, parser.literal(depth + 1)?))
                })?;
                Ok(plan_value::table(entries.into_iter().collect()))
            }
            _ => match self.word() {
                "None" => Ok(Json::Null),
                word => word.to_lowercase().parse().map_err(|_| format!("`{word}` is not a value: put text in quotes")),
            },
        }
    }

    fn sequence<T>(
        &mut self,
        [open, close]: [char; 2],
        depth: usize,
        element: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        self.open(open, depth)?;
        let mut elements = Vec::new();
        while self.expect(close).is_err() {
            elements.push(element(self)?);
            if !self.rest.trim_start().starts_with(close) {
                self.expect(',')?;
            }
        }
        Ok(elements)
    }

    fn string(&mut self) -> Result<String, String> {
        if self.expect('\'').is_ok() {
            let (text, rest) = self.rest.split_once('\'').ok_or("a quote is never closed")?;
            self.rest = rest;
            return Ok(text.to_owned());
        }
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = stream.next().and_then(Result::ok).ok_or("text in quotes was expected")?;
        self.rest = &self.rest[stream.byte_offset()..];
        Ok(text)
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_+-.".contains(c)).unwrap_or(rest.len());
        self.rest = &rest[end..];
        &rest[..end]
    }

    fn open(&mut self, bracket: char, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH { Err(format!("it is nested over {MAX_DEPTH} deep")) } else { self.expect(bracket) }
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        self.rest = self.rest.trim_start().strip_prefix(mark).ok_or_else(|| format!("a `{mark}` is missing"))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn draws(rule: &str, count: usize) -> Vec<Json> {
        let rule = InputRule::parse(rule).unwrap();
        let mut generator = SplitMix64(7);
        (0..count).map(|_| rule.draw(&mut generator)).collect()
    }

    #[test]
    fn both_bounds_are_drawn_and_nothing_beyond() {
        let seen: std::collections::BTreeSet<_> =
            draws("int(-1, 1)", 100).iter().map(|n| n.as_i64().unwrap()).collect();
        assert_eq!(Vec::from_iter(seen), [-1, 0, 1]);
    }

    #[test]
    fn choices_may_be_spelt_as_json_or_python() {
        let drawn = draws(r#"choice([['a,b', "c]", True, false, None, -1.5, {"k": '$$5'},]])"#, 1);
        assert_eq!(drawn, [json!(["a,b", "c]", true, false, null, -1.5, {"k": "$5"}])]);
    }

    #[test]
    fn malformed_rules_are_refused() {
        let deep = "list(".repeat(10_000);
        for rule in
            ["int(5, 1)", "int(1)", "int(1, 2) x", "float(0, inf)", "choice([])", "bool(1)", "str(-1, 2)", &deep]
        {
            assert!(InputRule::parse(rule).is_err(), "{rule}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn draws_stay_in_any_range(a: i64, b: i64, x in -1e308..0.0, y in 0.0..1e308) {
            let low = a.min(b);
            let high = a.max(b);
            let integer = draws(&format!("int({low}, {high})"), 1)[0].as_i64().unwrap();
            let float = draws(&format!("float({x:e}, {y:e})"), 1)[0].as_f64().unwrap();
            prop_assert!((low..=high).contains(&integer) && (x..=y).contains(&float));
        }

        #[test]
        fn whatever_parses_can_be_drawn(text in r#"(int|str|list|choice|[()\[\]{}:,'"é 1-]){0,12}"#) {
            if let Ok(rule) = InputRule::parse(&text) {
                rule.draw(&mut SplitMix64(0));
            }
        }
    }
}
