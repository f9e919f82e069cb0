//! Reads `oracle`: where a case's answers come from, when they are not written out.

use sealmark_formats::plan::{Case, Expect, Reference, Value};
use serde_json::Value as Json;

use super::context::Context;
use super::names::WORKING_FOLDER;
use super::toml_reader::{Field, Table};
use super::{checker, meta};
use crate::rhai;

const KINDS: &[&str] = &["reference", "expr", "check", "rhai"];
const REFERENCE_OPTIONS: &[&str] = &["function", "returns", "raises", "stdout", "files"];

/// Adds the oracle to what the case itself expects. No answer may come from both.
pub fn add_to(expect: &mut Expect, field: Field, is_script: bool, context: &Context) {
    let Some(oracle) = field.table("the oracle", &[KINDS, REFERENCE_OPTIONS, &["version"]]) else { return };
    let Some(kind) = oracle.exactly_one(KINDS) else { return };
    if kind.key != "reference" {
        for option in oracle.present(REFERENCE_OPTIONS) {
            option.report(format_args!("`{}` goes with `reference` only: remove it", option.key));
        }
    }
    let report_clash = |key: &str| kind.report(format_args!("both the oracle and `{key}` give this answer: keep one"));
    match kind.key {
        "check" if expect.check.is_some() => report_clash("check"),
        "check" => expect.check = checker::read(kind, context.folder),
        // Rhai stands in `expr` until `settle` has the case's arguments.
        "expr" | "rhai" => match key_that_gives_the_value(expect) {
            Some(key) => report_clash(key),
            None => expect.expr = kind.trimmed_text(),
        },
        _ => {
            let Some(file) = meta::code_file(kind, context.folder) else { return };
            let reference = reference(&oracle, file, is_script, expect);
            if let Some(key) = clashing_key(&reference, expect) {
                report_clash(key);
            } else if gives_nothing(&reference) {
                kind.report("this reference gives nothing to judge: set `returns`, `raises`, `stdout` or `files`");
            } else {
                expect.reference = Some(reference);
            }
        }
    }
}

/// Puts the answer of an oracle in Rhai in its place. It sees a generated case's arguments by name, and `args`.
pub fn settle(case: &mut Case, oracle: Option<Field>) -> Option<()> {
    let entries = oracle.filter(|field| field.value.is_table()).and_then(Field::entries).unwrap_or_default();
    let Some(field) = entries.into_iter().find(|entry| entry.key == "rhai") else { return Some(()) };
    let code = case.expect.expr.take().filter(|code| field.value.as_str().map(str::trim) == Some(code))?;
    let args: Vec<_> = case.call.as_ref()?.args.iter().map(|arg| arg.0.clone()).collect();
    let mut named = vec![("args", Json::Array(args.clone()))];
    named.extend(case.expect.parameters.iter().map(String::as_str).zip(args));
    match rhai::answer(&code, &named) {
        Ok(Json::Null) => case.expect.expr = Some("None".to_owned()),
        Ok(answer) => case.expect.value = Some(Value(answer)),
        Err(error) => return field.reject(format_args!("the oracle failed on the case {:?}: {error}", case.name)),
    }
    Some(())
}

fn key_that_gives_the_value(expect: &Expect) -> Option<&'static str> {
    if expect.value.is_some() {
        Some("expect")
    } else if expect.expr.is_some() {
        Some("expect_expr")
    } else {
        None
    }
}

/// The case's own key for an answer that the reference gives too.
fn clashing_key(reference: &Reference, expect: &Expect) -> Option<&'static str> {
    if reference.returns
        && let Some(key) = key_that_gives_the_value(expect)
    {
        Some(key)
    } else if reference.stdout && expect.stdout.is_some() {
        Some("expected_stdout")
    } else if reference.files.iter().any(|file| expect.files.contains_key(file)) {
        Some("expect_files")
    } else {
        None
    }
}

fn gives_nothing(reference: &Reference) -> bool {
    !reference.returns && !reference.stdout && reference.raises.is_none() && reference.files.is_empty()
}

/// Unless the oracle says otherwise, a function's answer is its value, and a script's is its output.
fn reference(oracle: &Table, file: String, is_script: bool, expect: &Expect) -> Reference {
    let raises = |field: Field| match field.value.as_bool() {
        Some(any) => any.then(String::new),
        None => field.python_name(),
    };
    let files = oracle.one_or_many("files").into_iter().filter_map(|field| match field.value.as_bool() {
        Some(false) => None,
        Some(true) => field.must_be("a list of the files to compare, such as [\"out.txt\"]"),
        None => field.path(WORKING_FOLDER),
    });
    Reference {
        file,
        function: oracle.get("function").and_then(Field::python_name),
        returns: oracle.get("returns").and_then(Field::flag).unwrap_or(true) && !is_script,
        raises: oracle.get("raises").and_then(raises),
        stdout: oracle.get("stdout").and_then(Field::flag).unwrap_or(is_script && expect.stdout.is_none()),
        files: files.collect(),
    }
}
