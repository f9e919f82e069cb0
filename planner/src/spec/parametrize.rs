//! Reads `[cases.parametrize]`, which gives one written case many sets of arguments: samples, and random draws.

use std::hash::{BuildHasher, RandomState};

use sealmark_formats::plan::Value;
use sha2::{Digest, Sha256};

use super::advice::quoted;
use super::context::Context;
use super::input_rule::InputRule;
use super::names::is_identifier;
use super::random::SplitMix64;
use super::toml_reader::{Field, Table};

const RANDOM_KEYS: &[&str] = &["count", "seed"];
const DEFAULT_COUNT: u64 = 10;
const MAX_COUNT: u64 = 10_000;
/// Values and characters in all the draws of one case.
const MAX_DRAWN: u64 = 5_000_000;

pub struct Inputs {
    /// The arguments' names, in call order.
    pub parameters: Vec<String>,
    pub sets: Vec<ArgumentSet>,
}

/// The arguments of one generated case.
pub struct ArgumentSet {
    /// What follows the written case's name, such as `[3]`.
    pub suffix: String,
    pub args: Vec<Value>,
}

pub fn table(field: Field) -> Option<Table> {
    field.table("`parametrize`", &[&["args", "samples", "random", "oracle"], RANDOM_KEYS])
}

/// The samples, then the draws. `case` is the written case's name.
pub fn inputs(template: &Table, case: &str, context: &Context) -> Option<Inputs> {
    // One table, or a list of tables with a parameter each.
    let tables: Option<Vec<_>> = template.one_or_many("args").into_iter().map(Field::entries).collect();
    let declared = tables?.concat();
    let parameters: Vec<_> = declared.iter().map(|field| field.key.to_owned()).collect();
    let rules: Vec<_> = declared.into_iter().map(rule).collect();
    let samples = template.get("samples").and_then(Field::list).unwrap_or_default();
    let mut sets = Vec::new();
    for (index, field) in samples.iter().enumerate() {
        if let Some(args) = sample(*field, &parameters) {
            sets.push(ArgumentSet { suffix: format!("[sample {index}]"), args });
        }
    }
    let random = template.get("random").and_then(|field| field.table("`random`", &[RANDOM_KEYS]));
    let count_field = random_setting("count", template, random.as_ref());
    let seed_field = random_setting("seed", template, random.as_ref());
    let least_count = if samples.is_empty() { 1 } else { 0 };
    let count = match count_field {
        Some(field) => field.integer(least_count, MAX_COUNT)?,
        None if samples.is_empty() || random.is_some() || seed_field.is_some() => DEFAULT_COUNT,
        None => 0,
    };
    let mut generator = SplitMix64(seed(seed_field, case, context)?);
    let rules: Vec<_> = rules.into_iter().collect::<Option<_>>()?;
    if count > 0 && rules.is_empty() {
        return template.require("args", "{ n = \"int(0, 9)\" }")?.reject("`args` has no rule to draw from: add one");
    }
    let largest_set = rules.iter().map(InputRule::largest).fold(0, u64::saturating_add);
    if largest_set.saturating_mul(count) > MAX_DRAWN {
        let message = format!("these draws could hold over {MAX_DRAWN} values: lower `count` or the lengths");
        return template.whole.reject(message);
    }
    for index in 0..count {
        let args = rules.iter().map(|rule| Value(rule.draw(&mut generator))).collect();
        sets.push(ArgumentSet { suffix: format!("[{index}]"), args });
    }
    Some(Inputs { parameters, sets })
}

/// `count` and `seed` stand either in `parametrize` itself, or in its table `random`.
fn random_setting<'a>(key: &str, template: &Table<'a>, random: Option<&Table<'a>>) -> Option<Field<'a>> {
    match (random.and_then(|random| random.get(key)), template.get(key)) {
        (Some(_), Some(second)) => second.reject(format_args!("`{key}` is also under `random`: keep one")),
        (inner, outer) => inner.or(outer),
    }
}

fn rule(field: Field) -> Option<InputRule> {
    if !is_identifier(field.key) {
        return field.reject(format_args!("the parameter {} needs a Python name", quoted(field.key)));
    }
    let text = field.value.as_str().or_else(|| field.must_be("a rule in quotes, such as \"int(0, 9)\""))?;
    InputRule::parse(text)
        .map_err(|why| field.report(format_args!("the rule {} is not valid: {why}", quoted(text))))
        .ok()
}

/// A list in call order, a table by parameter name, or a lone value for a lone parameter.
fn sample(field: Field, parameters: &[String]) -> Option<Vec<Value>> {
    let named = if field.value.is_table() { field.entries()? } else { Vec::new() };
    let by_name = parameters.iter().map(|name| named.iter().copied().find(|entry| entry.key == name));
    let values = match by_name.collect::<Option<Vec<_>>>() {
        Some(values) if !values.is_empty() && values.len() == named.len() => values,
        _ => field.one_or_many(),
    };
    if !parameters.is_empty() && values.len() != parameters.len() {
        return field
            .reject(format_args!("a sample has one value for each parameter: write [{}]", parameters.join(", ")));
    }
    values.into_iter().map(Field::argument).collect()
}

/// Without a `seed`, the names of the item and the case give one, so that every run draws the same.
fn seed(field: Option<Field>, case: &str, context: &Context) -> Option<u64> {
    let Some(field) = field else {
        let digest = Sha256::digest(format!("{}\n{case}", context.item.name));
        return digest.first_chunk().copied().map(u64::from_be_bytes);
    };
    if field.value.as_str() == Some("random") {
        let seed = RandomState::new().hash_one(case) >> 32;
        field.warn(format_args!("drew seed {seed}. Write `seed = {seed}` there to repeat, resume or shard this run"));
        return Some(seed);
    }
    match field.as_integer() {
        Some(seed) => Some(seed as u64),
        None => field.must_be("a whole number or \"random\""),
    }
}
