//! Reads TOML by key and type, reporting each mistake with its line and carrying on.

use std::cell::RefCell;
use std::fmt::Display;

use sealmark_formats::prepare::Mistake;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::advice;

const MAX_SYNTAX_ERRORS: usize = 50;

/// One spec's text, and what has been found wrong with it so far.
pub struct SpecFile<'a> {
    /// Relative to the bundle.
    pub name: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
    mistakes: RefCell<Vec<Mistake>>,
    warnings: RefCell<Vec<String>>,
}

impl<'a> SpecFile<'a> {
    pub fn new(name: &'a str, text: &'a str) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { name, text, line_ends, mistakes: RefCell::default(), warnings: RefCell::default() }
    }

    /// The document, unless it is not TOML.
    pub fn parse(&self) -> Option<Spanned<DeValue<'a>>> {
        let (table, errors) = DeTable::parse_recoverable(self.text);
        let mut previous = None;
        for error in errors.iter().take(MAX_SYNTAX_ERRORS) {
            let line = self.line(error.span().map_or(0, |span| span.start));
            // One slip often gives more errors on its line, or the same error on the next.
            let is_echo = previous.is_some_and(|(previous_line, previous_message)| {
                line == previous_line || (line == previous_line + 1 && error.message() == previous_message)
            });
            if !is_echo {
                let written = self.text.lines().nth(line - 1).unwrap_or_default();
                self.report(line, advice::syntax(error.message(), written));
            }
            previous = Some((line, error.message()));
        }
        errors.is_empty().then(|| Spanned::new(0..0, DeValue::Table(table.into_inner())))
    }

    pub fn report(&self, line: usize, message: impl Display) {
        let mistake = Mistake { file: self.name.to_owned(), line: Some(line), message: message.to_string() };
        self.mistakes.borrow_mut().push(mistake);
    }

    /// Lets a check hold back when an earlier mistake already explains what it would say.
    pub fn mistake_count(&self) -> usize {
        self.mistakes.borrow().len()
    }

    pub fn take_mistakes(&self) -> Vec<Mistake> {
        self.mistakes.take()
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }
}

/// A value, with the key that it stands under.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub spec_file: &'a SpecFile<'a>,
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
    offset: usize,
}

impl<'a> Field<'a> {
    pub fn new(spec_file: &'a SpecFile<'a>, key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { spec_file, key, value: value.get_ref(), offset: value.span().start }
    }

    pub fn line(self) -> usize {
        self.spec_file.line(self.offset)
    }

    /// Tells the teacher something about this line that does not stop the run.
    pub fn warn(self, message: impl Display) {
        self.spec_file.warnings.borrow_mut().push(format!("{}:{}: {message}", self.spec_file.name, self.line()));
    }

    /// Reports a mistake on this line.
    pub fn report(self, message: impl Display) {
        self.spec_file.report(self.line(), message);
    }

    /// Reports a mistake that leaves no value to go on with.
    pub fn reject<T>(self, message: impl Display) -> Option<T> {
        self.report(message);
        None
    }

    /// Rejects the value as "`key` must be ..., not ...".
    pub fn must_be<T>(self, wanted: &str) -> Option<T> {
        let found = match self.value {
            DeValue::String(text) => format!("the text {}", advice::quoted(text)),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            DeValue::Boolean(flag) => flag.to_string(),
            DeValue::Datetime(_) => "a date".to_owned(),
            DeValue::Array(_) => "a list".to_owned(),
            DeValue::Table(_) => "a table".to_owned(),
        };
        self.reject(format_args!("`{}` must be {wanted}, not {found}", self.key))
    }

    pub fn text(self) -> Option<&'a str> {
        self.value.as_str().or_else(|| self.must_be("text in quotes"))
    }

    /// Text that is not blank, without the space around it.
    pub fn trimmed_text(self) -> Option<String> {
        match self.text()?.trim() {
            "" => self.reject(format_args!("`{}` is empty: give it a value, or remove it", self.key)),
            word => Some(word.to_owned()),
        }
    }

    pub fn flag(self) -> Option<bool> {
        self.value.as_bool().or_else(|| self.must_be("true or false"))
    }

    /// The value as a whole number, without reporting a mistake.
    pub fn as_integer(self) -> Option<i128> {
        self.value.as_integer().and_then(|number| i128::from_str_radix(number.as_str(), number.radix()).ok())
    }

    pub fn integer<T: TryFrom<i128> + PartialOrd + Display>(self, low: T, high: T) -> Option<T> {
        let number = self.as_integer().and_then(|number| T::try_from(number).ok());
        let number = number.filter(|number| (&low..=&high).contains(&number));
        number.or_else(|| self.must_be(&format!("a whole number from {low} to {high}")))
    }

    pub fn number(self, wanted: &str, fits: impl Fn(f64) -> bool) -> Option<f64> {
        let float = self.value.as_float().and_then(|number| number.as_str().parse().ok());
        let number = float.or(self.as_integer().map(|number| number as f64));
        number.filter(|number| number.is_finite() && fits(*number)).or_else(|| self.must_be(wanted))
    }

    pub fn list(self) -> Option<Vec<Self>> {
        if self.value.is_array() { Some(self.one_or_many()) } else { self.must_be("a list in square brackets") }
    }

    /// The elements of a list, or the value itself where one stands for a list of one.
    pub fn one_or_many(self) -> Vec<Self> {
        match self.value.as_array() {
            Some(list) => list.iter().map(|value| Self::new(self.spec_file, self.key, value)).collect(),
            None => vec![self],
        }
    }

    /// The entries of a table whose keys the teacher chooses, in the order written.
    pub fn is_table(self) -> bool {
        self.value.as_table().is_some()
    }

    pub fn is_word(self, word: &str) -> bool {
        self.value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
    }

    pub fn entries(self) -> Option<Vec<Self>> {
        let table = self.value.as_table().or_else(|| self.must_be("a table"))?;
        let field = |(key, value): (&'a Spanned<toml::de::DeString<'a>>, _)| Self {
            offset: key.span().start,
            ..Self::new(self.spec_file, key.get_ref(), value)
        };
        Some(table.iter().map(field).collect())
    }

    /// A table that may hold only the keys in `groups`. `place` names it in messages.
    pub fn table(self, place: &'static str, groups: &[&[&'static str]]) -> Option<Table<'a>> {
        let known = groups.concat();
        let (fields, unknown): (Vec<_>, Vec<_>) =
            self.entries()?.into_iter().partition(|field| known.contains(&field.key));
        for field in &unknown {
            field.report(advice::unknown_key(field.key, place, &known));
        }
        let misspelt = unknown.iter().filter_map(|field| advice::likely_key(field.key, &known)).collect();
        Some(Table { whole: self, place, fields, misspelt })
    }
}

/// A table whose keys have been checked against the known ones.
pub struct Table<'a> {
    /// The table as one value, for a mistake that belongs to none of its keys.
    pub whole: Field<'a>,
    /// What messages call it, such as `a case`.
    pub place: &'static str,
    fields: Vec<Field<'a>>,
    /// The keys that unknown ones probably stand for.
    misspelt: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.fields.iter().copied().find(|field| field.key == key)
    }

    /// Those of `keys` that are present.
    pub fn present(&self, keys: &[&str]) -> Vec<Field<'a>> {
        self.fields.iter().copied().filter(|field| keys.contains(&field.key)).collect()
    }

    /// Whether `key` is present, if only misspelt.
    pub fn mentions(&self, key: &str) -> bool {
        self.get(key).is_some() || self.misspelt.contains(&key)
    }

    /// Whether one of `keys` is present only misspelt. That mistake is reported, and explains its absence.
    pub fn misspells_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.get(key).is_none() && self.mentions(key))
    }

    /// The only one of `keys` that is present. None, or several, is a mistake.
    pub fn exactly_one(&self, keys: &[&str]) -> Option<Field<'a>> {
        match self.present(keys)[..] {
            [only] => Some(only),
            [first, second, ..] => {
                second.reject(format_args!("{} has both `{}` and `{}`: keep one", self.place, first.key, second.key))
            }
            [] if self.misspells_any(keys) => None,
            [] => self.whole.reject(format_args!("{} needs one of {}", self.place, keys.join(", "))),
        }
    }

    /// Like [`Self::get`], but a missing key is a mistake. `example` is a value to suggest.
    pub fn require(&self, key: &str, example: &str) -> Option<Field<'a>> {
        if !self.mentions(key) {
            self.whole.report(format_args!("{} has no `{key}`: add `{key} = {example}`", self.place));
        }
        self.get(key)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Field::flag).unwrap_or(false)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(Field::text).map(str::to_owned)
    }

    pub fn one_or_many(&self, key: &str) -> Vec<Field<'a>> {
        self.get(key).map(Field::one_or_many).unwrap_or_default()
    }
}
