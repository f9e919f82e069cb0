//! Reads `check`: how a case's result is judged, where `==` will not do.

use sealmark_formats::plan::Check;

use super::advice::not_among;
use super::meta;
use super::toml_reader::Field;
use crate::rhai;
use crate::tests_folder::TestsFolder;

const BUILTINS: &[&str] = &["exact", "approx", "set_eq", "multiset_eq", "contains", "text", "tokens", "sorted"];
const CHECKERS: &[&str] = &["builtin", "regex", "expr", "function", "python", "rhai"];

pub fn read(field: Field, folder: &TestsFolder) -> Option<Check> {
    if field.value.is_str() {
        return builtin(field, None);
    }
    if !field.value.is_table() {
        return field.must_be("a built-in checker's name, or a table such as { expr = \"result > 0\" }");
    }
    let table = field.table("`check`", &[CHECKERS, &["tolerance"]])?;
    let tolerance_field = table.get("tolerance");
    let tolerance = tolerance_field.and_then(|field| field.number("a number of 0 or more", |number| number >= 0.0));
    // A tolerance alone means `approx`.
    if tolerance_field.is_some() && !CHECKERS.iter().any(|key| table.mentions(key)) {
        return Some(Check::Builtin { name: "approx".to_owned(), tolerance });
    }
    let checker = table.exactly_one(CHECKERS)?;
    let takes_tolerance = checker.key == "builtin" && matches!(checker.value.as_str(), Some("approx" | "tokens"));
    if !takes_tolerance && let Some(field) = tolerance_field {
        field.report("only `builtin = \"approx\"` or `\"tokens\"` takes a `tolerance`: remove it");
    }
    match checker.key {
        "builtin" => builtin(checker, tolerance),
        "regex" => checker.text().map(|pattern| Check::Regex { pattern: pattern.to_owned() }),
        "expr" => checker.trimmed_text().map(|code| Check::Expr { code }),
        "function" => checker.python_name().map(|name| Check::Function { name }),
        "rhai" => rhai_check(checker),
        _ => meta::code_file(checker, folder).map(|path| Check::Python { path }),
    }
}

/// A program's output is text, so numbers that are nearly right have to be found among its tokens.
pub fn for_output(check: Check) -> Check {
    const APPROX_TOLERANCE: f64 = 1e-6;
    match check {
        Check::Builtin { name, tolerance } if name == "approx" => {
            Check::Builtin { name: "tokens".to_owned(), tolerance: tolerance.or(Some(APPROX_TOLERANCE)) }
        }
        other => other,
    }
}

fn rhai_check(field: Field) -> Option<Check> {
    let code = field.trimmed_text()?;
    match rhai::validate_check(&code) {
        Ok(()) => Some(Check::Rhai { code }),
        Err(error) => field.reject(format_args!("this check is not valid Rhai: {error}")),
    }
}

fn builtin(field: Field, tolerance: Option<f64>) -> Option<Check> {
    match field.text()? {
        name if BUILTINS.contains(&name) => Some(Check::Builtin { name: name.to_owned(), tolerance }),
        name => field.reject(format_args!(
            "{} (a checker of your own is `check = {{ function = \"name\" }}`)",
            not_among("checker", name, BUILTINS)
        )),
    }
}
