//! Words a mistake in a spec, with what the teacher probably meant.

use super::keys;
use crate::spelling::closest;

/// Keys that people guess, each with the key that does the job.
const SYNONYMS: &[(&str, &str)] = &[
    ("expected", "expect"),
    ("returns", "expect"),
    ("result", "expect"),
    ("raises", "expect_error"),
    ("error", "expect_error"),
    ("stdout", "expected_stdout"),
    ("output", "expected_stdout"),
    ("stderr", "expected_stderr"),
    ("status", "expect_status"),
    ("exit", "expect_status"),
    ("exit_code", "expect_status"),
    ("compile", "build"),
    ("pattern", "regex"),
    ("input", "stdin"),
    ("arguments", "args"),
    ("checker", "check"),
    ("func", "function"),
    ("points", "weight"),
    ("memory", "memory_mb"),
    ("filename", "file"),
    ("tests", "cases"),
    ("test", "cases"),
    ("solution", "reference"),
];

/// Where a key belongs, for one that is real but stands elsewhere.
const HOMES: &[(&[&str], &str)] = &[
    (&["memory_mb", "space"], "one process has one memory limit, so put it on [meta], a case or the scenario"),
    (&["rhai", "expr"], "put it in `check` or `oracle`, as in `check = { expr = \"result > 0\" }`"),
    (&["teacher"], "a teacher's function can only be called in setup"),
    (&["tolerance"], "write `check = { builtin = \"approx\", tolerance = 0.01 }`"),
    (&["parametrize"], "only [[cases]] can be generated"),
    (&["steps"], "write [[scenarios.steps]] below the scenario"),
    (&["reference"], "put it under [cases.oracle]"),
    (&["samples", "count", "seed"], "put it under [cases.parametrize]"),
    (&["weight", "points"], "an item's `points` and `lint_points` go in assignment.toml, and `weight` on a case"),
    (&["copy_refs"], "every case gets fresh values already, so remove it"),
    (&["forbid", "require", "forbid_calls", "forbid_imports"], "put it under [rules]"),
    (keys::EXPECT, "put it on a case or a step"),
    (keys::META, "put it under [meta]"),
];

/// The known key that an unknown one is a synonym of, or a slip for.
pub fn likely_key(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let synonym = SYNONYMS.iter().find(|(guess, real)| *guess == key && known.contains(real));
    synonym.map(|(_, real)| *real).or_else(|| closest(key, known.iter().copied()))
}

pub fn unknown_key(key: &str, place: &str, known: &[&'static str]) -> String {
    let home = HOMES.iter().find(|(keys, _)| keys.contains(&key));
    match (likely_key(key, known), home) {
        (Some(likely), _) => format!("unknown key `{key}` in {place}: did you mean `{likely}`?"),
        (None, Some((_, home))) => format!("`{key}` does not belong in {place}: {home}"),
        (None, None) => format!("unknown key `{key}` in {place}: the keys there are {}", known.join(", ")),
    }
}

/// Says that `word` is none of the `known` ones, and which it may be.
pub fn not_among(what: &str, word: &str, known: &[&str]) -> String {
    match closest(word, known.iter().copied()) {
        Some(likely) => format!("unknown {what} {}: did you mean \"{likely}\"?", quoted(word)),
        None => format!("unknown {what} {}: use one of {}", quoted(word), known.join(", ")),
    }
}

/// The TOML parser's complaint about `line`, with the usual cause where the line shows one.
pub fn syntax(complaint: &str, line: &str) -> String {
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    let fix = if has(&["\u{201c}", "\u{201d}", "\u{2018}", "\u{2019}"]) {
        ". Use straight quotes"
    } else if has(&["\u{a0}", "\u{3000}"]) {
        ". The line has a special space character: type a plain one"
    } else if complaint.contains("escape") || complaint.contains("unicode") {
        ". Put text with backslashes in 'single quotes'"
    } else if complaint.contains("duplicate") {
        ". A key stands once in its table, and each case starts with its own [[cases]]"
    } else if has(&["True", "False"]) {
        ". TOML writes true and false in lower case"
    } else if has(&["None", "null", "= (", "=(", "[(", ", ("]) {
        ". TOML has no None or tuples: write Python in `call` or `expect_expr`"
    } else if complaint.contains("missing comma") {
        ". Add it, or close a bracket that was left open above"
    } else {
        ""
    };
    format!("not valid TOML: {}{fix}", complaint.trim().replace('\n', ", "))
}

/// The teacher's text in quotes, cut if long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
