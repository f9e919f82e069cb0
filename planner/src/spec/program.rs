//! Reads the keys that are about a whole program: its commands, its exit status, and a dialogue with it.

use sealmark_formats::language::Language;
use sealmark_formats::plan::{Case, Commands, ExpectedStatus, Item, Target, Turn, Unit, UnitKind};
use serde_json::Value as Json;

use super::advice::quoted;
use super::checker;
use super::rules_and_lint::words;
use super::toml_reader::{Field, Table};

/// A terminal takes no longer line.
const MAX_TYPED_BYTES: usize = 4000;
/// Each line that is typed waits for the program.
const MAX_TYPED_LINES: usize = 10_000;
const TURN_KEYS: &[&str] = &["send", "end_input", "expect", "regex", "asks_again", "ends"];
/// The keys of `[meta]` that only sealmark's own Python can honour.
const PYTHON_META: &[&str] = &["function", "shared", "prelude", "strict_load", "suite", "trust_eq"];

/// `None` for a Python file that sealmark runs itself.
pub fn commands(meta: &Table, files: &[String]) -> Option<Commands> {
    let is_python = files.iter().all(|file| Language::of(file) == Some(Language::Python));
    // A suite builds and starts the student's program by itself.
    if (is_python || meta.mentions("suite")) && !has_commands(meta) {
        return None;
    }
    for field in meta.present(PYTHON_META) {
        refuse_python_key(field, files);
    }
    let build = meta.get("build").and_then(Field::trimmed_text);
    let run = meta.get("run").and_then(|field| words(field, "\"./sum\""));
    if is_python && !meta.mentions("run") {
        meta.get("build")?.report("a Python file with `build` also needs `run`, such as \"python3 lab.py\"");
    }
    Some(Commands { build, run: run.unwrap_or_default() })
}

pub fn has_commands(meta: &Table) -> bool {
    meta.mentions("build") || meta.mentions("run")
}

pub fn refuse_python_key(field: Field, files: &[String]) {
    let file = files.first().map_or("this spec's file", String::as_str);
    field.report(format_args!("`{}` is for Python only, and {file} is run as a whole program: remove it", field.key));
}

pub fn status(field: Field) -> Option<ExpectedStatus> {
    if field.value.as_str() == Some("nonzero") {
        return Some(ExpectedStatus::Nonzero);
    }
    let number = field.as_integer().and_then(|number| u8::try_from(number).ok());
    number.map(ExpectedStatus::Exactly).or_else(|| field.must_be("a number from 0 to 255, or \"nonzero\""))
}

/// A table may hold several turns, which are taken in the order written.
pub fn dialogue(field: Field) -> Option<Vec<Turn>> {
    let mistakes_before = field.spec_file.mistake_count();
    let mut turns = Vec::new();
    for entry in field.list()? {
        let Some(table) = entry.table("a dialogue's turn", &[TURN_KEYS]) else { continue };
        for field in table.present(TURN_KEYS) {
            let Some(turn) = turn(field) else { continue };
            match obstacle(&turn, &turns) {
                Some(why) => field.report(format_args!("`{}` cannot come here, as {why}: remove it", field.key)),
                None => turns.push(turn),
            }
        }
    }
    if field.spec_file.mistake_count() > mistakes_before {
        return None;
    }
    if turns.is_empty() {
        return field.reject("`dialogue` is empty: add turns, such as { send = \"3\" } and { expect = \"6\" }");
    }
    Some(turns)
}

fn turn(field: Field) -> Option<Turn> {
    let when_true = |turn| if field.flag()? { Some(turn) } else { field.must_be("true") };
    match field.key {
        "send" => {
            let line = text_or_number(field)?;
            match untypable(&line) {
                _ if line.contains('\n') => field.reject("`send` types one line: give each line a turn of its own"),
                Some(why) => field.reject(format_args!("`send` {why}")),
                None => Some(Turn::Send { line }),
            }
        }
        "expect" => match text_or_number(field)? {
            text if text.trim().is_empty() => field.reject("`expect` is empty, so any output would do: give it text"),
            text => Some(Turn::Expect { text }),
        },
        "regex" => field.text().map(|pattern| Turn::Regex { pattern: pattern.to_owned() }),
        "end_input" => when_true(Turn::EndInput),
        "asks_again" => when_true(Turn::AsksAgain),
        _ => when_true(Turn::Ends),
    }
}

fn text_or_number(field: Field) -> Option<String> {
    field.as_integer().map(|number| number.to_string()).or_else(|| field.text().map(str::to_owned))
}

/// Why no program could take this turn after these.
fn obstacle(turn: &Turn, earlier: &[Turn]) -> Option<&'static str> {
    let needs_input = matches!(turn, Turn::Send { .. } | Turn::EndInput | Turn::AsksAgain);
    if earlier.contains(&Turn::Ends) {
        Some("the program has ended")
    } else if needs_input && earlier.contains(&Turn::EndInput) {
        Some("the input has ended")
    } else if *turn == Turn::Ends && earlier.last() == Some(&Turn::AsksAgain) {
        Some("the program is waiting for input")
    } else {
        None
    }
}

/// Why this text cannot be typed to a program line by line, in words that follow its name.
pub fn untypable(text: &str) -> Option<String> {
    if text.lines().count() > MAX_TYPED_LINES {
        Some(format!("has over {MAX_TYPED_LINES} lines, which is too many to type: leave out `ignore_prompts`"))
    } else if text.lines().any(|line| line.len() > MAX_TYPED_BYTES) {
        Some(format!("has a line of over {MAX_TYPED_BYTES} bytes, which is too long to type: use plain `stdin`"))
    } else if text.contains(|c: char| c.is_ascii_control() && !matches!(c, '\t' | '\n')) {
        Some("has a control character, which cannot be typed: use plain `stdin`".to_owned())
    } else {
        None
    }
}

/// Makes the unit one of programs if any of its cases needs that, and reports what a program cannot do.
pub fn settle_kind(unit: &mut Unit, at: Field, item: &Item) {
    let reason =
        if item.commands.is_some() { Some("a built program") } else { unit.cases.iter().find_map(program_key) };
    let Some(reason) = reason else { return };
    unit.kind = UnitKind::Program;
    if !unit.setup.is_empty() {
        at.report(format_args!(
            "{reason} needs a process of its own, which setup calls cannot prepare: put the case in a spec without \
             them, and give it files with `data_files`"
        ));
    }
    for Case { name, call, expect, .. } in &mut unit.cases {
        let Some(call) = call else { continue };
        let name = quoted(name);
        expect.check = expect.check.take().map(checker::for_output);
        if call.target != Target::Script {
            at.report(format_args!("{reason} is about the whole program, so {name} needs `script = true`"));
            continue;
        }
        if item.commands.is_some() && expect.error.is_some() {
            at.report(format_args!("`expect_error` is for Python only: give {name} `expect_status` instead"));
        }
        if let Some(why) = call.stdin.as_deref().filter(|_| call.ignore_prompts).and_then(untypable) {
            at.report(format_args!("the `stdin` of {name} {why}"));
        }
        for argument in &mut call.args {
            match command_line_word(&argument.0, item) {
                Some(word) => argument.0 = word.into(),
                None => at.report(format_args!("the `args` of {name} are a command line: give text and numbers only")),
            }
        }
    }
}

/// The key that makes this a case about a whole program.
fn program_key(case: &Case) -> Option<&'static str> {
    let call = case.call.as_ref()?;
    let keys = [
        ("`cases_from`", call.stdin_file.is_some()),
        ("`dialogue`", !call.dialogue.is_empty()),
        ("`ignore_prompts`", call.ignore_prompts),
        ("`expect_status`", case.expect.status.is_some()),
        ("`expected_stderr`", case.expect.stderr.is_some()),
    ];
    keys.into_iter().find_map(|(key, is_given)| is_given.then_some(key))
}

fn command_line_word(argument: &Json, item: &Item) -> Option<String> {
    let value = match argument["$ref"].as_str() {
        Some(name) => item.vars.as_ref()?.0.get(name)?,
        None => argument,
    };
    match value {
        Json::String(text) if !text.contains('\0') => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
