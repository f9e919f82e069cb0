//! Sets each unit's memory limit: as declared, or estimated from `space` and from `n`, the size of its test data.

use std::collections::BTreeMap;

use sealmark_formats::plan::{Budget, Call, Expect, Item, Target, Unit, UnitKind};
use serde_json::Value as Json;

use crate::spec::{Complexity, MIN_MEMORY_MB};

const STEP_BYTES: f64 = 512.0;
const MAX_ESTIMATE: u64 = 1 << 30;
const DEFAULT_SPACE: &str = "O(n^2)";

/// Sets the limit of each unit that runs student code. `sizes` is [`sealmark_formats::prepare::Prepared::sizes`].
pub fn set_limits(item: &mut Item, data_bytes: u64, sizes: &BTreeMap<String, u64>) {
    let vars = item.vars.as_ref().map(|vars| &vars.0);
    for unit in &mut item.units {
        let n = match unit.kind {
            UnitKind::Rules | UnitKind::Lint => continue,
            UnitKind::Calls => Sizer { unit, vars, sizes }.unit().map(|n| n.saturating_add(data_bytes)),
            UnitKind::Program if unit.memory.declared == Budget::Undeclared => Err("it runs a whole program"),
            UnitKind::Program => Sizer { unit, vars, sizes }.unit().map(|n| n.saturating_add(data_bytes)),
            UnitKind::Test { .. } | UnitKind::OtherGrader => {
                unit.memory.declared = item.memory.clone();
                Err("it is a suite's test")
            }
        };
        (unit.memory.bytes, unit.memory.basis) = limit(&unit.memory.declared, n);
    }
}

/// A reference's answer is part of `n`, so the reference first runs under the highest limit that could result.
pub fn make_room_for_references(item: &mut Item) {
    for unit in &mut item.units {
        let refers = unit.cases.iter().any(|case| case.expect.reference.is_some());
        if refers && !matches!(unit.memory.declared, Budget::MemoryMb(_)) {
            unit.memory.bytes = MAX_ESTIMATE;
            unit.memory.basis = "the most that an estimate gives".to_owned();
        }
    }
}

fn estimate(space: &str, n: u64) -> u64 {
    let Some(complexity) = Complexity::parse(space) else { return MAX_ESTIMATE };
    let bytes = (complexity.steps(n) * STEP_BYTES) as u64;
    bytes.clamp(MIN_MEMORY_MB << 20, MAX_ESTIMATE)
}

/// The limit in bytes, and words for where it came from.
fn limit(declared: &Budget, n: Size) -> (u64, String) {
    match (declared, n) {
        (Budget::MemoryMb(megabytes), _) => (megabytes << 20, format!("set by memory_mb = {megabytes}")),
        (_, Err(why)) => (MAX_ESTIMATE, format!("the default for a test that cannot be sized beforehand, as {why}")),
        (Budget::Space(text), Ok(n)) => (estimate(text, n), format!("estimated from space = \"{text}\" and n = {n}")),
        (Budget::Undeclared, Ok(n)) => {
            (estimate(DEFAULT_SPACE, n), format!("estimated from the default space, \"{DEFAULT_SPACE}\", and n = {n}"))
        }
    }
}

/// A share of `n`, or why there is none.
type Size = Result<u64, &'static str>;
const TAKES_RESULT: &str = "it takes an earlier call's result";

fn total(sizes: impl IntoIterator<Item = Size>) -> Size {
    sizes.into_iter().try_fold(0u64, |sum, size| Ok(sum.saturating_add(size?)))
}

fn characters(text: &str) -> Size {
    Ok(text.chars().count() as u64)
}

/// Where a value stands. An integer counts as its own value only where it is a whole argument, and elsewhere as 1.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    WholeArgument,
    Elsewhere,
}

/// Measures `n` for one unit: all that its calls take, and all that they are expected to give.
struct Sizer<'a> {
    unit: &'a Unit,
    vars: Option<&'a Json>,
    sizes: &'a BTreeMap<String, u64>,
}

impl Sizer<'_> {
    fn unit(&self) -> Size {
        let expected = self.unit.cases.iter().map(|case| self.expected(&case.expect));
        total(self.unit.calls().map(|call| self.call(call)).chain(expected))
    }

    fn call(&self, call: &Call) -> Size {
        match call.target {
            Target::Expression { .. } => Err("it is a `call` expression"),
            Target::Method { .. } | Target::Attribute { .. } => Err(TAKES_RESULT),
            Target::Teacher { .. } => Ok(0),
            Target::Function { .. } | Target::Script => {
                let named =
                    call.kwargs.iter().filter_map(|kwargs| kwargs.0.as_object()).flat_map(|table| table.values());
                let arguments = call.args.iter().map(|value| &value.0).chain(named);
                total(
                    arguments
                        .map(|value| self.value(value, Position::WholeArgument))
                        .chain(call.stdin.as_deref().map(characters))
                        .chain(call.stdin_file.as_ref().map(|file| Ok(file.bytes))),
                )
            }
        }
    }

    fn expected(&self, expect: &Expect) -> Size {
        let mut shares = Vec::new();
        for value in expect.value.iter().chain(expect.args.iter().flatten()) {
            shares.push(self.value(&value.0, Position::Elsewhere));
        }
        for text in expect.stdout.iter().chain(expect.files.values()) {
            shares.push(characters(text));
        }
        shares.extend(expect.stdout_file.as_ref().map(|file| Ok(file.bytes)));
        if let Some(code) = &expect.expr {
            shares.push(match self.sizes.get(code) {
                Some(size) => Ok(*size),
                None if self.unit.memory.declared == Budget::Undeclared => Err("its expected value is computed"),
                None => Ok(0),
            });
        }
        if let Some(answer) = &expect.answer {
            shares.push(Ok(answer.size));
        }
        total(shares)
    }

    fn value(&self, value: &Json, position: Position) -> Size {
        let element = |value| self.value(value, Position::Elsewhere).map(|size| size.max(1));
        match value {
            Json::Number(number) if position == Position::WholeArgument => {
                Ok(number.as_i128().map_or(1, |number| number.unsigned_abs() as u64))
            }
            Json::String(text) => characters(text),
            Json::Array(elements) => total(elements.iter().map(element)),
            Json::Object(table) => match table.iter().next().filter(|_| table.len() == 1) {
                Some((key, Json::String(name))) if key == "$ref" => self.named(name, position),
                Some((key, Json::Object(inner))) if key == "$table" => total(inner.values().map(element)),
                Some((key, _)) if key.starts_with('$') => Ok(1),
                _ => total(table.iter().flat_map(|(key, value)| [characters(key), element(value)])),
            },
            _ => Ok(1),
        }
    }

    /// A var's strings are plain text, so a var never leads to another.
    fn named(&self, name: &str, position: Position) -> Size {
        if self.unit.calls().any(|call| call.id.as_deref() == Some(name)) {
            return Err(TAKES_RESULT);
        }
        match self.vars.and_then(|vars| vars.get(name)) {
            Some(var) => self.value(var, position),
            None => self.sizes.get(name).copied().ok_or("it takes a teacher's value of unknown size"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mebibytes(space: &str, n: u64) -> u64 {
        estimate(space, n) >> 20
    }

    #[test]
    fn an_estimate_is_512_bytes_a_step_between_its_bounds() {
        assert_eq!(mebibytes("O(1)", u64::MAX), 16);
        assert_eq!(mebibytes("O(log n)", u64::MAX), 16);
        assert_eq!(mebibytes("O(n)", 1 << 17), 64);
        assert_eq!(mebibytes("O(n log n)", 1 << 13), 52);
        assert_eq!(mebibytes("O(n^2)", 512), 128);
        assert_eq!(mebibytes("O(sqrt n)", 1 << 32), 32);
        assert_eq!(mebibytes("O(2^n)", 17), 64);
        assert_eq!(mebibytes("O(n^3)", u64::MAX), 1024);
        assert_eq!(mebibytes("O(n^2)", 0), 16);
    }
}
