//! The keys that each table of a spec may hold, where more than one module needs them.

pub const TOP_LEVEL: &[&str] = &["meta", "vars", "setup", "cases", "scenarios", "rules", "lint"];

pub const META: &[&str] = &[
    "name",
    "file",
    "language",
    "function",
    "imports",
    "shared",
    "data_files",
    "allowed_imports",
    "timeout",
    "prelude",
    "suite",
    "together",
    "exclude",
    "private",
    "doctest",
    "solution",
    "strict_load",
    "trust_eq",
    "hidden",
    "cases_from",
    "check",
    "ignore_prompts",
    "build",
    "run",
    "processes",
];

/// On `[meta]`, a case or a scenario.
pub const MEMORY: &[&str] = &["memory_mb", "space"];

/// On a case, a step or a setup call: what it runs.
pub const CALL: &[&str] =
    &["function", "method", "attribute", "object", "call", "script", "args", "kwargs", "stdin", "id", "timeout"];

/// On a case or a step: what it expects.
pub const EXPECT: &[&str] = &[
    "expect",
    "expect_expr",
    "expect_args",
    "expect_error",
    "expected_stdout",
    "expected_stderr",
    "expect_status",
    "expect_files",
    "check",
    "oracle",
];

/// On a case or a step: how a program is given its input.
pub const TYPING: &[&str] = &["dialogue", "ignore_prompts"];

/// On a case, a scenario or a step: how its result is named and scored.
pub const RESULT: &[&str] = &["name", "hidden", "hint", "weight"];
