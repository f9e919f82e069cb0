//! Checks the text of `assignment.toml`, and names the line of each mistake.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use jiff::Span;
use jiff::tz::TimeZone;
use num_traits::{Signed, Zero};
use sealmark_formats::plan;
use toml::{Spanned, Value};

use super::curve::Curve;
use super::late::{self, LatePolicy};
use super::moment::Moment;
use super::settings::{Aggregation, ItemPolicy, Policy};
use super::tables::{CurveKind, CurveTable, ItemTable, LateTable, Number, RootTable};
use crate::error::{Error, Result};
use crate::rational::{self, Rational, from_float, integer};
use crate::wording::{short_list, suggestion};

const MAX_POINTS: f64 = 1e6;
const MAX_DECIMALS: i64 = 6;
const DEFAULT_SCALE: i64 = 100;
const DEFAULT_DECIMALS: usize = 2;
const DEFAULT_ITEM_POINTS: i64 = 1;

/// The policy for these specs. Without a text, it is the default one.
pub fn parse(path: &Path, text: Option<&str>, specs: &[plan::Item]) -> Result<Policy> {
    let file = PolicyFile { path, text: text.unwrap_or_default() };
    let root: RootTable = toml::from_str(file.text)
        .map_err(|error| file.mistake(error.span().unwrap_or_default(), reword(error.message())))?;
    let grading = &root.grading;
    let scale = file.scale(grading.scale.as_ref())?;
    let policy = Policy {
        path: path.to_owned(),
        digest: text.map(|text| plan::sha256(text.as_bytes())),
        title: root.assignment.and_then(|table| table.name),
        items: file.items(&root.items, specs)?,
        decimals: file.decimals(grading.decimals.as_ref())?,
        lint_points: file.lint_points(grading.lint_points.as_ref(), specs)?,
        missing: grading.missing,
        missing_file: grading.missing_file,
        curve: file.curve(grading.curve.as_ref(), &scale)?,
        late: file.late(root.late.as_ref())?,
        warnings: file.warnings(&root.items, specs),
        is_weighed_by_tests: grading.scale.is_none() && specs.iter().any(|spec| spec.points.is_some()),
        scale,
    };
    let is_worthless = !policy.gives_style_points() && policy.items.iter().all(|item| item.points.is_zero());
    if is_worthless && let Some(first) = root.items.first() {
        return Err(file.mistake(first.id.span(), "the items are worth 0 points in all: give one of them `points`"));
    }
    Ok(policy)
}

/// Each method checks the key or table of its name, and gives the default where that is left out.
struct PolicyFile<'a> {
    path: &'a Path,
    text: &'a str,
}

impl PolicyFile<'_> {
    fn mistake(&self, span: Range<usize>, problem: impl ToString) -> Error {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Error::line(self.path, line, problem)
    }

    fn number(&self, key: &str, number: &Number) -> Result<Rational> {
        if !(0.0..=MAX_POINTS).contains(number.get_ref()) {
            return Err(self.mistake(number.span(), format!("`{key}` must be from 0 to {MAX_POINTS}")));
        }
        Ok(from_float(*number.get_ref()))
    }

    fn scale(&self, number: Option<&Number>) -> Result<Rational> {
        let Some(number) = number else { return Ok(integer(DEFAULT_SCALE)) };
        let scale = self.number("scale", number)?;
        if scale.is_zero() {
            return Err(self.mistake(number.span(), "`scale` must be more than 0"));
        }
        Ok(scale)
    }

    fn decimals(&self, number: Option<&Spanned<i64>>) -> Result<usize> {
        let Some(number) = number else { return Ok(DEFAULT_DECIMALS) };
        if !(0..=MAX_DECIMALS).contains(number.get_ref()) {
            return Err(self.mistake(number.span(), format!("`decimals` must be from 0 to {MAX_DECIMALS}")));
        }
        Ok(*number.get_ref() as usize)
    }

    fn lint_points(&self, number: Option<&Number>, specs: &[plan::Item]) -> Result<Rational> {
        let Some(number) = number else { return Ok(Rational::zero()) };
        let points = self.number("lint_points", number)?;
        if !points.is_zero() && specs.iter().all(|spec| spec.lint.is_none()) {
            let problem = "`lint_points` needs a spec with [lint]: add one, or remove this key";
            return Err(self.mistake(number.span(), problem));
        }
        Ok(points)
    }

    /// One for each spec, in the same order. Then the manual ones: those of the specs, and the policy's own.
    fn items(&self, tables: &[ItemTable], specs: &[plan::Item]) -> Result<Vec<ItemPolicy>> {
        let mut items: Vec<_> = specs.iter().map(item_of_spec).collect();
        for manual in specs.iter().flat_map(|spec| &spec.manual) {
            items.push(ItemPolicy { points: from_float(manual.points), is_manual: true, ..default_item(&manual.name) });
        }
        for (position, table) in tables.iter().enumerate() {
            let id = table.id.get_ref();
            let mistake = |problem: String| Err(self.mistake(table.id.span(), problem));
            if table_of(id, &tables[..position]).is_some() {
                return mistake(format!("the item `{id}` is listed twice: remove one"));
            }
            let index = items.iter().position(|item| item.id == *id).unwrap_or(items.len());
            match items.get(index) {
                Some(item) if table.manual && !item.is_manual => {
                    return mistake(format!("a spec is named `{id}`, so its tests mark it: give this item another id"));
                }
                Some(_) => {}
                None if table.manual => items.push(ItemPolicy { is_manual: true, ..default_item(id) }),
                None => {
                    let names: Vec<&str> = items.iter().map(|item| item.id.as_str()).collect();
                    let advice = suggestion(id, &names);
                    return mistake(format!(
                        "no spec is named `{id}`: {advice} (to mark it by hand, add manual = true)"
                    ));
                }
            }
            self.apply(table, &mut items[index], specs.get(index))?;
        }
        Ok(items)
    }

    fn apply(&self, table: &ItemTable, item: &mut ItemPolicy, spec: Option<&plan::Item>) -> Result<()> {
        if let Some(title) = &table.title {
            item.title.clone_from(title);
        }
        if let Some(number) = &table.points {
            item.points = self.number("points", number)?;
        }
        item.aggregation = table.aggregation;
        let units = spec.map(|spec| spec.units.as_slice()).unwrap_or_default();
        for name in &table.drop {
            item.dropped_cases.extend(self.cases_named(name, units)?);
        }
        Ok(())
    }

    /// The case of this name, or every step of the scenario of this name.
    fn cases_named(&self, name: &Spanned<String>, units: &[plan::Unit]) -> Result<Vec<String>> {
        let wanted = name.get_ref();
        let mut all = Vec::new();
        let mut found = Vec::new();
        for unit in units {
            for case in &unit.cases {
                all.push(case.name.as_str());
                if case.name == *wanted || unit.name == *wanted {
                    found.push(case.name.clone());
                }
            }
        }
        if found.is_empty() {
            let problem = format!("this item has no case named `{wanted}`: {}", suggestion(wanted, &all));
            return Err(self.mistake(name.span(), problem));
        }
        Ok(found)
    }

    /// A policy that lists some of the specs has probably forgotten the others.
    fn warnings(&self, tables: &[ItemTable], specs: &[plan::Item]) -> Vec<String> {
        let names = specs.iter().filter(|spec| spec.points.is_none()).map(|spec| spec.name.as_str());
        let unlisted: Vec<&str> = names.filter(|name| table_of(name, tables).is_none()).collect();
        if tables.is_empty() || unlisted.is_empty() {
            return Vec::new();
        }
        let path = self.path.display();
        vec![format!("{path} has no [[items]] entry for {}: each is worth 1 point", short_list(&unlisted))]
    }

    fn curve(&self, table: Option<&CurveTable>, scale: &Rational) -> Result<Option<Curve>> {
        let Some(table) = table else { return Ok(None) };
        let mistake = |problem: &str| Err(self.mistake(table.kind.span(), problem));
        match (table.kind.get_ref(), table.name, &table.lower, &table.upper) {
            (CurveKind::Raw, None, None, None) => Ok(None),
            (CurveKind::Raw, ..) => mistake(r#"a raw curve has no other keys: remove them, or use kind = "template""#),
            (CurveKind::Template, Some(shape), Some(lower), Some(upper)) => {
                let lower = self.number("lower", lower)?;
                let upper = self.number("upper", upper)?;
                if lower > upper || upper > *scale {
                    return mistake(&format!("a curve needs `lower` <= `upper` <= `scale`, which is {scale}"));
                }
                Ok(Some(Curve { shape, lower, upper }))
            }
            (CurveKind::Template, ..) => mistake("a template curve needs `name`, `lower` and `upper`"),
        }
    }

    fn late(&self, table: Option<&LateTable>) -> Result<Option<LatePolicy>> {
        let Some(table) = table else { return Ok(None) };
        let due = parse_due(table.due.get_ref())
            .ok_or_else(|| self.mistake(table.due.span(), "write `due` like 2026-02-03T23:59:00-08:00"))?;
        let per_day = parse_per_day(table.per_day.get_ref()).ok_or_else(|| {
            self.mistake(table.per_day.span(), r#"write `per_day` as a percentage from "0%" to "100%", like "10%""#)
        })?;
        let grace = match &table.grace {
            Some(value) => parse_grace(value.get_ref()).ok_or_else(|| {
                self.mistake(value.span(), r#"write `grace` like "15m", "2h" or "1 day", or as minutes"#)
            })?,
            None => Span::new(),
        };
        let zone = match &table.timezone {
            Some(name) => self.timezone(name)?,
            None => due.likeliest_zone(),
        };
        Ok(Some(LatePolicy { due, zone, grace, per_day }))
    }

    fn timezone(&self, name: &Spanned<String>) -> Result<TimeZone> {
        TimeZone::get(name.get_ref().trim()).map_err(|_| {
            let advice = r#"write it like "America/New_York", and check that the tzdata package is installed"#;
            self.mistake(name.span(), format!("this machine knows no time zone `{}`: {advice}", name.get_ref()))
        })
    }
}

fn item_of_spec(spec: &plan::Item) -> ItemPolicy {
    let item = default_item(&spec.name);
    ItemPolicy { points: spec.points.map_or(item.points.clone(), from_float), ..item }
}

fn default_item(id: &str) -> ItemPolicy {
    ItemPolicy {
        id: id.to_owned(),
        title: id.to_owned(),
        points: integer(DEFAULT_ITEM_POINTS),
        aggregation: Aggregation::default(),
        is_manual: false,
        dropped_cases: HashSet::new(),
    }
}

fn table_of<'a>(spec_name: &str, tables: &'a [ItemTable]) -> Option<&'a ItemTable> {
    tables.iter().find(|table| table.id.get_ref() == spec_name)
}

fn finite_number(value: &Value) -> Option<f64> {
    match value {
        Value::Integer(number) => Some(*number as f64),
        Value::Float(number) if number.is_finite() => Some(*number),
        _ => None,
    }
}

fn parse_due(value: &Value) -> Option<Moment> {
    match value {
        Value::String(text) => Moment::parse(text),
        Value::Datetime(time) => Moment::parse(&time.to_string()),
        _ => None,
    }
}

fn parse_grace(value: &Value) -> Option<Span> {
    match value {
        Value::String(text) => late::parse_length(text),
        minutes => late::minutes(finite_number(minutes)?),
    }
}

/// `"10%"`, `10` and `0.1` are all a tenth. A bare 1 could be either kind, so it is refused.
fn parse_per_day(value: &Value) -> Option<Rational> {
    let share = match value {
        Value::String(text) => rational::parse(text.trim().strip_suffix('%')?)? / integer(100),
        _ => match finite_number(value)? {
            fraction if fraction < 1.0 => from_float(fraction),
            percent if percent > 1.0 => from_float(percent) / integer(100),
            _ => return None,
        },
    };
    (!share.is_negative() && share <= integer(1)).then_some(share)
}

/// Puts serde's complaints in a teacher's words, with the likely spelling of an unknown one.
fn reword(message: &str) -> String {
    // Such as: unknown field `scael`, expected one of `scale`, `decimals`
    let complaint = message.split(" `").next().unwrap_or_default();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match (complaint, quoted.as_slice()) {
        ("unknown field", [key, known @ ..]) => format!("unknown key `{key}`: {}", suggestion(key, known)),
        ("unknown variant", [word, known @ ..]) => format!("unknown value `{word}`: {}", suggestion(word, known)),
        ("missing field", [key, ..]) => format!("this table needs the key `{key}`"),
        _ => message
            .replace("expected f64", "expected a number")
            .replace("expected i64", "expected a whole number")
            .replace("expected a boolean", "expected true or false")
            .replace("invalid type: map, expected a sequence", "write [[items]] with two pairs of brackets"),
    }
}
