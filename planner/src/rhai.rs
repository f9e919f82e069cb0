//! Evaluates Rhai, the language in which ScriptMark's bundles write oracles and checks.
//!
//! A script can reach nothing but the values that it is given, and is held to limits on operations, size and time.

use std::time::{Duration, Instant};

use rhai::{Array, Dynamic, Engine, EvalAltResult, Map, Scope};
use serde_json::{Value as Json, json};

use crate::plan_value::{MAX_DEPTH, table};

const MAX_OPERATIONS: u64 = 1_000_000;
const MAX_ELEMENTS: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_CALL_DEPTH: usize = 64;
/// One operation on a large value can take long, so counting them is not enough.
const MAX_TIME: Duration = Duration::from_secs(30);
/// What a check can name.
const CHECK_NAMES: [&str; 3] = ["result", "expected", "context"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Failed(String),
    /// It says nothing about the values, since the machine may be busy.
    #[error("it was still running after {} s", MAX_TIME.as_secs())]
    TooSlow,
}

/// Finds a syntax error or an unknown name in a check, before any student meets it.
pub fn validate_check(code: &str) -> Result<(), Error> {
    let scope = scope_of(CHECK_NAMES.map(|name| (name, Dynamic::UNIT)));
    engine().compile_with_scope(&scope, code).map(drop).map_err(|error| Error::Failed(error.to_string()))
}

/// Whether a check accepts. `input` is an object with `result`, `expected` and `context`.
pub fn check(code: &str, input: &Json) -> Result<bool, Error> {
    let verdict = evaluate(code, CHECK_NAMES.map(|name| (name, to_rhai(&input[name]))))?;
    verdict.as_bool().map_err(|kind| Error::Failed(format!("it gave a value of type {kind}, not true or false")))
}

/// An oracle's answer. Its named values and its answer are all in the form that a plan has.
pub(crate) fn answer(code: &str, named: &[(&str, Json)]) -> Result<Json, Error> {
    let values = named.iter().map(|(name, value)| Ok((*name, plan_to_rhai(value)?)));
    to_plan(evaluate(code, values.collect::<Result<Vec<_>, _>>()?)?, 0)
}

fn engine() -> Engine {
    let mut engine = Engine::new();
    engine.set_max_operations(MAX_OPERATIONS).set_max_call_levels(MAX_CALL_DEPTH).set_max_expr_depths(64, 32);
    engine.set_max_array_size(MAX_ELEMENTS).set_max_map_size(MAX_ELEMENTS).set_max_string_size(MAX_TEXT_BYTES);
    engine.set_strict_variables(true);
    // A student's text must never become code, and stdout is the next stage's input.
    engine.disable_symbol("eval").on_print(|_| {}).on_debug(|_, _, _| {});
    engine
}

fn scope_of<'a>(values: impl IntoIterator<Item = (&'a str, Dynamic)>) -> Scope<'static> {
    let mut scope = Scope::new();
    for (name, value) in values {
        scope.push_dynamic(name.to_owned(), value);
    }
    scope
}

fn evaluate<'a>(code: &str, values: impl IntoIterator<Item = (&'a str, Dynamic)>) -> Result<Dynamic, Error> {
    thread_local! {
        static ENGINE: std::cell::RefCell<Engine> = engine().into();
    }
    let started = Instant::now();
    let outcome = ENGINE.with_borrow_mut(|engine| {
        engine.on_progress(move |_| (started.elapsed() > MAX_TIME).then_some(Dynamic::UNIT));
        engine.eval_with_scope(&mut scope_of(values), code)
    });
    outcome.map_err(|error| match error.unwrap_inner() {
        EvalAltResult::ErrorTerminated(..) => Error::TooSlow,
        _ => Error::Failed(error.to_string()),
    })
}

fn to_rhai(value: &Json) -> Dynamic {
    match value {
        Json::Null => Dynamic::UNIT,
        Json::Bool(flag) => Dynamic::from_bool(*flag),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => Dynamic::from_int(integer),
            None => Dynamic::from_float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Json::String(text) => text.into(),
        Json::Array(elements) => Dynamic::from_array(elements.iter().map(to_rhai).collect()),
        Json::Object(entries) => Dynamic::from_map(entries.iter().map(|(key, it)| (key.into(), to_rhai(it))).collect()),
    }
}

/// Like [`to_rhai`], but undoes the plan's `$` tags.
fn plan_to_rhai(value: &Json) -> Result<Dynamic, Error> {
    let entries = match value {
        Json::Array(elements) => {
            return elements.iter().map(plan_to_rhai).collect::<Result<Array, _>>().map(Into::into);
        }
        Json::Object(entries) => entries,
        _ => return Ok(to_rhai(value)),
    };
    let only_entry = entries.iter().next().filter(|_| entries.len() == 1);
    let entries = match only_entry.map(|(key, inner)| (key.as_str(), inner)) {
        Some(("$float", Json::String(text))) => return Ok(Dynamic::from_float(text.parse().unwrap_or(f64::NAN))),
        Some(("$time", text)) => return Ok(to_rhai(text)),
        Some(("$ref", Json::String(name))) => {
            return Err(Error::Failed(format!("it cannot see `${name}`: write the value out, or use `expr`")));
        }
        Some(("$table", Json::Object(inner))) => inner,
        _ => entries,
    };
    entries
        .iter()
        .map(|(key, inner)| Ok((key.into(), plan_to_rhai(inner)?)))
        .collect::<Result<Map, _>>()
        .map(Into::into)
}

fn to_plan(value: Dynamic, depth: usize) -> Result<Json, Error> {
    let value = value.flatten();
    if depth > MAX_DEPTH {
        Err(Error::Failed(format!("its answer is nested over {MAX_DEPTH} deep")))
    } else if value.is_unit() {
        Ok(Json::Null)
    } else if let Ok(flag) = value.as_bool() {
        Ok(flag.into())
    } else if let Ok(integer) = value.as_int() {
        Ok(integer.into())
    } else if let Ok(number) = value.as_float() {
        Ok(if number.is_finite() { number.into() } else { json!({ "$float": number.to_string().to_lowercase() }) })
    } else if value.is_string() || value.is_char() {
        Ok(value.to_string().into())
    } else if value.is_array() {
        value.cast::<Array>().into_iter().map(|element| to_plan(element, depth + 1)).collect()
    } else if value.is_map() {
        let entries = value.cast::<Map>().into_iter().map(|(key, it)| Ok((key.to_string(), to_plan(it, depth + 1)?)));
        entries.collect::<Result<_, _>>().map(table)
    } else {
        Err(Error::Failed(format!("its answer is of type {}, which Python has no match for", value.type_name())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_as_they_went_in() {
        let value = json!([1, 2.5, "a", true, null, {"k": []}, {"$float": "-inf"}, {"$table": {"$x": 1}}]);
        assert_eq!(answer("v", &[("v", value.clone())]), Ok(value));
    }

    #[test]
    fn a_script_is_held_to_its_limits() {
        for (code, problem) in [
            ("loop {}", "Too many operations"),
            ("let s = \"ab\"; loop { s += s; }", "too large"),
            ("fn f(n) { f(n) } f(1)", "Stack overflow"),
            ("eval(\"1\")", "eval"),
            ("import \"secret\" as s; 1", "import"),
        ] {
            let error = answer(code, &[]).unwrap_err().to_string();
            assert!(error.contains(problem), "{code}: {error}");
        }
    }
}
