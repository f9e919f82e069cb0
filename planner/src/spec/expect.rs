//! Reads what a case expects, and refuses an expectation that no answer could meet, or that every answer would.

use std::collections::BTreeMap;

use sealmark_formats::plan::{Call, Check, Expect, Target, Turn};
use serde_json::Value as Json;

use super::context::Context;
use super::names::WORKING_FOLDER;
use super::toml_reader::{Field, Table};
use super::{checker, keys, oracle, program};

/// `oracle` is the case's own, or the one under its `parametrize`. `call` is `None` if it has a mistake.
pub fn read(case: &Table, oracle: Option<Field>, call: Option<&Call>, context: &Context) -> Expect {
    let is_script = call.is_some_and(|call| call.target == Target::Script);
    let mistakes_before = case.whole.spec_file.mistake_count();
    let mut expect = Expect {
        value: case.get("expect").and_then(Field::literal),
        expr: case.get("expect_expr").and_then(Field::trimmed_text),
        args: case.get("expect_args").and_then(Field::arguments),
        error: case.get("expect_error").and_then(Field::python_name),
        stdout: case.text("expected_stdout"),
        stderr: case.text("expected_stderr"),
        status: case.get("expect_status").and_then(program::status),
        files: case.get("expect_files").and_then(files).unwrap_or_default(),
        check: case.get("check").and_then(|field| checker::read(field, context.folder)),
        ..Expect::default()
    };
    if let Some(field) = oracle {
        oracle::add_to(&mut expect, field, is_script, context);
    }
    if is_script && expect.check.is_none() && expects_output(&expect) {
        expect.check = context.check.clone();
    }
    let was_read_whole = case.whole.spec_file.mistake_count() == mistakes_before && !case.misspells_any(keys::EXPECT);
    if was_read_whole {
        check_can_be_judged(case, &expect, call);
    }
    expect
}

fn expects_output(expect: &Expect) -> bool {
    let is_referred = expect.reference.as_ref().is_some_and(|reference| reference.stdout);
    is_referred || expect.stdout.is_some() || expect.stderr.is_some()
}

fn check_can_be_judged(case: &Table, expect: &Expect, call: Option<&Call>) {
    let target = call.map(|call| &call.target);
    let is_expectation = |turn: &Turn| !matches!(turn, Turn::Send { .. } | Turn::EndInput);
    let dialogue_expects = call.map_or(case.mentions("dialogue"), |call| call.dialogue.iter().any(is_expectation));
    let report = |key: &str, message: &str| case.get(key).unwrap_or(case.whole).report(message);
    let is_script = target == Some(&Target::Script);
    let has_value = expect.value.is_some() || expect.expr.is_some();
    let takes_no_args = matches!(target, Some(Target::Script | Target::Expression { .. } | Target::Attribute { .. }));
    let replaces_function = expect.reference.as_ref().is_some_and(|reference| reference.function.is_some());
    if *expect == Expect::default() && !dialogue_expects {
        case.whole.report(
            "this case has nothing to judge: add `expect`, `expect_expr`, `expect_error`, `expected_stdout`, \
             `expect_status`, `expect_files`, `expect_args`, `check` or an oracle",
        );
    } else if is_script && has_value && expect.check.is_none() {
        report("expect", "a script returns no value: use `expected_stdout`, or add a `check` to judge its output");
    } else if !is_script && expect.error.is_some() && (has_value || expect.check.is_some()) {
        report(
            "expect_error",
            "a call that raises returns no value: keep `expect_error`, or else `expect` and `check`",
        );
    } else if expect.args.is_some() && takes_no_args {
        report("expect_args", "`expect_args` needs a `function` or a `method` with `args`");
    } else if replaces_function && !matches!(target, None | Some(Target::Function { .. })) {
        report("oracle", "the oracle's `function` stands in for the case's own, and this case calls none: remove it");
    } else if let Some(Check::Builtin { name, .. }) = &expect.check
        && let Some(message) = builtin_flaw(name, expect)
    {
        report("check", &message);
    }
}

/// Why this built-in checker cannot work with what the case expects.
fn builtin_flaw(name: &str, expect: &Expect) -> Option<String> {
    let referred = expect.reference.as_ref().is_some_and(|reference| reference.returns);
    let computed = expect.expr.is_some() || referred || expects_output(expect);
    match (name, expect.value.as_ref().map(|value| &value.0)) {
        ("sorted", _) => None,
        (_, None) if !computed => Some(format!("the checker \"{name}\" has nothing to compare with: add `expect`")),
        ("set_eq" | "multiset_eq", Some(value)) if !value.is_array() => {
            Some(format!("the checker \"{name}\" needs a list in `expect`"))
        }
        ("text", Some(Json::Number(_) | Json::Bool(_))) => {
            Some("the checker \"text\" needs text in `expect`".to_owned())
        }
        _ => None,
    }
}

fn files(field: Field) -> Option<BTreeMap<String, String>> {
    let file = |entry: Field| {
        if entry.value.is_table() {
            return entry.reject("put a file name with a dot in quotes: `expect_files = { \"out.txt\" = \"...\" }`");
        }
        Some((entry.inside(entry.key, WORKING_FOLDER)?, entry.text()?.to_owned()))
    };
    Some(field.entries()?.into_iter().filter_map(file).collect())
}
