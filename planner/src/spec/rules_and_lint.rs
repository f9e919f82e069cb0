//! Reads `[rules]` and `[lint]`, which judge a submission's source without running it.

use sealmark_formats::plan::{Lint, Rules};

use super::advice::not_among;
use super::meta::module_name;
use super::names::is_dotted;
use super::toml_reader::Field;

const CONSTRUCTS: &[&str] = &["for", "while", "comprehension", "lambda", "recursion", "global", "class"];
const SHELL_OPERATORS: &[&str] = &["|", "||", "&&", ";", ">", ">>", "<", "2>&1"];
const DEFAULT_MAX_WARNINGS: u32 = 10;
/// Most linters exit with 1 when they have warnings.
const DEFAULT_EXIT_CODES: [i32; 2] = [0, 1];

pub fn rules(field: Field) -> Option<Rules> {
    let table = field.table("[rules]", &[&["forbid_calls", "forbid_imports", "forbid", "require"]])?;
    let list = |key, read: fn(Field) -> Option<String>| table.one_or_many(key).into_iter().filter_map(read).collect();
    let rules = Rules {
        forbid_calls: list("forbid_calls", callee),
        forbid_imports: list("forbid_imports", module_name),
        forbid: list("forbid", construct),
        require: list("require", construct),
    };
    if let Some(both) = rules.require.iter().find(|construct| rules.forbid.contains(construct)) {
        table.get("require")?.report(format_args!("\"{both}\" is both required and forbidden: keep one"));
    }
    (rules != Rules::default()).then_some(rules)
}

fn callee(field: Field) -> Option<String> {
    let word = field.trimmed_text()?;
    let name = word.trim_end_matches("()");
    if is_dotted(name.strip_prefix('.').unwrap_or(name)) {
        Some(name.to_owned())
    } else {
        field.must_be("a function such as \"sorted\", or a method such as \".sort\"")
    }
}

fn construct(field: Field) -> Option<String> {
    match field.text()? {
        word if CONSTRUCTS.contains(&word) => Some(word.to_owned()),
        word => field.reject(not_among("construct", word, CONSTRUCTS)),
    }
}

pub fn lint(field: Field) -> Option<Lint> {
    let table = field.table("[lint]", &[&["command", "max_warnings", "ok_exit_codes"]])?;
    let max_warnings = table.get("max_warnings").and_then(|field| field.integer(0, 1_000_000));
    let codes: Vec<_> =
        table.one_or_many("ok_exit_codes").into_iter().filter_map(|field| field.integer(0, 255)).collect();
    Some(Lint {
        command: command(table.require("command", "\"ruff check {file}\"")?)?,
        max_warnings: max_warnings.unwrap_or(DEFAULT_MAX_WARNINGS),
        ok_exit_codes: if codes.is_empty() { DEFAULT_EXIT_CODES.to_vec() } else { codes },
    })
}

fn command(field: Field) -> Option<Vec<String>> {
    let mut words = words(field, "\"ruff check {file}\"")?;
    if !words.iter().any(|word| word.contains("{file}")) {
        words.push("{file}".to_owned());
    }
    Some(words)
}

/// A command that no shell runs, given as a line or as a list of words.
pub fn words(field: Field, example: &str) -> Option<Vec<String>> {
    let key = field.key;
    let words: Vec<String> = if field.value.is_array() {
        field.one_or_many().into_iter().map(|word| word.text().map(str::to_owned)).collect::<Option<_>>()?
    } else {
        shlex::split(field.text()?)
            .or_else(|| field.reject(format_args!("`{key}` has a quote that is never closed")))?
    };
    if words.first().is_none_or(String::is_empty) || words.iter().any(|word| word.contains('\0')) {
        return field.must_be(&format!("a command such as {example}"));
    }
    if let Some(operator) = words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str())) {
        return field
            .reject(format_args!("`{key}` is not run by a shell, so `{operator}` has no effect: put it in a script"));
    }
    Some(words)
}
