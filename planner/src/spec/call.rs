//! Reads what a case, a step or a setup entry runs.

use sealmark_formats::plan::{Call, Target};

use super::advice::quoted;
use super::context::Context;
use super::names::is_identifier;
use super::program;
use super::timeout::Timeout;
use super::toml_reader::{Field, Table};
use crate::spelling::closest;

/// The keys that say what is called.
const TARGETS: &[&str] = &["function", "method", "attribute", "call", "script", "teacher"];

/// The keys that only a whole program can take.
const PROGRAM_KEYS: &[&str] = &["dialogue", "expect_status", "expected_stderr", "ignore_prompts"];

/// What a call inherits from those around and before it.
#[derive(Clone)]
pub struct Scope {
    pub timeout: Timeout,
    /// Each id so far, and the side that holds its value.
    ids: Vec<(String, Side)>,
}

#[derive(Clone)]
enum Side {
    Student,
    Teacher,
}

impl Scope {
    pub fn new(timeout: Timeout) -> Self {
        Self { timeout, ids: Vec::new() }
    }

    fn object(&self, field: Field) -> Option<String> {
        let name = field.trimmed_text()?.trim_start_matches('$').to_owned();
        let fix = match self.ids.iter().rfind(|(id, _)| *id == name) {
            Some((_, Side::Student)) => return Some(name),
            Some((_, Side::Teacher)) => "it is a teacher's value, which can only be passed in `args`".to_owned(),
            None => match closest(&name, self.ids.iter().map(|(id, _)| id.as_str())) {
                Some(likely) => format!("did you mean \"{likely}\"?"),
                None => format!("give an earlier setup call or step of this scenario `id = {}`", quoted(&name)),
            },
        };
        field.reject(format_args!(
            "unknown object {}, as no earlier call of student code has that id: {fix}",
            quoted(&name)
        ))
    }
}

/// Reads a call, and adds its id to `scope`.
pub fn read(table: &Table, context: &Context, scope: &mut Scope) -> Option<Call> {
    let target = target(table, context, scope);
    let args = table.get("args").map_or(Some(Vec::new()), Field::arguments);
    let kwargs = table.get("kwargs").filter(|field| field.entries().is_some()).and_then(Field::argument);
    let stdin = table.get("stdin").and_then(stdin);
    let dialogue = table.get("dialogue").map_or(Some(Vec::new()), program::dialogue);
    if let [_, second] = table.present(&["stdin", "dialogue"])[..] {
        second.report(format_args!("{} has both `stdin` and `dialogue`: keep one", table.place));
    }
    let timeout = scope.timeout.within(table);
    let id = table.get("id").and_then(|field| id(field, context));
    if let Some(id) = &id {
        let side = if table.get("teacher").is_some() { Side::Teacher } else { Side::Student };
        scope.ids.push((id.clone(), side));
    }
    let target = target?;
    report_unused_arguments(table, &target);
    let by_default = context.ignore_prompts && target == Target::Script;
    let ignore_prompts = table.get("ignore_prompts").and_then(Field::flag).unwrap_or(by_default);
    Some(Call {
        args: args?,
        kwargs,
        stdin,
        dialogue: dialogue?,
        ignore_prompts,
        id,
        line: Some(table.whole.line()),
        auto_timeout: timeout.auto,
        ..Call::new(target, timeout.seconds)
    })
}

fn report_unused_arguments(table: &Table, target: &Target) {
    let (unused_keys, why): (&[&str], _) = match target {
        Target::Attribute { .. } => (&["args", "kwargs"], "an attribute is read, not called: use `method`"),
        Target::Expression { .. } => (&["args", "kwargs"], "write the arguments inside `call`"),
        Target::Script => (&["kwargs"], "a script takes `stdin`"),
        _ => return,
    };
    for field in table.present(unused_keys) {
        if !field.one_or_many().is_empty() {
            field.report(format_args!("`{}` has no use here, as {why}", field.key));
        }
    }
}

fn target(table: &Table, context: &Context, scope: &Scope) -> Option<Target> {
    let mut given = table.present(TARGETS);
    given.retain(|field| field.key != "script" || field.flag() != Some(false));
    if let [first, second, ..] = given[..] {
        return second.reject(format_args!("{} has both `{}` and `{}`: keep one", table.place, first.key, second.key));
    }
    if given.is_empty() && table.misspells_any(TARGETS) {
        return None;
    }
    if let Some(object) = table.get("object")
        && table.present(&["method", "attribute"]).is_empty()
    {
        return object
            .reject("`object` needs a `method` or an `attribute`: to pass it to a function, use \"$id\" in `args`");
    }
    let Some(&field) = given.first() else { return default_target(table, context) };
    if context.item.commands.is_some() && field.key != "script" {
        program::refuse_python_key(field, &context.item.files);
        return None;
    }
    let object = || scope.object(table.require("object", "\"the id of an earlier call\"")?);
    match field.key {
        "function" => field.python_name().map(|name| Target::Function { name }),
        "teacher" => field.python_name().map(|name| Target::Teacher { name }),
        "method" => field.python_name().zip(object()).map(|(name, object)| Target::Method { object, name }),
        "attribute" => field.python_name().zip(object()).map(|(name, object)| Target::Attribute { object, name }),
        "call" => field.trimmed_text().map(|code| Target::Expression { code }),
        _ => Some(Target::Script),
    }
}

fn default_target(table: &Table, context: &Context) -> Option<Target> {
    if context.item.commands.is_some() || PROGRAM_KEYS.iter().any(|key| table.mentions(key)) {
        return Some(Target::Script);
    }
    if !context.mentions_function {
        let place = table.place;
        table.whole.report(format_args!(
            "{place} has nothing to run: give it `function`, `call` or `script = true`, or set `function` in [meta]"
        ));
    }
    context.item.function.clone().map(|name| Target::Function { name })
}

/// Text, or a list of lines.
fn stdin(field: Field) -> Option<String> {
    if !field.value.is_array() {
        return field.text().map(str::to_owned);
    }
    field.one_or_many().into_iter().map(|line| line.text().map(|line| format!("{line}\n"))).collect()
}

fn id(field: Field, context: &Context) -> Option<String> {
    let id = field.trimmed_text()?;
    if !is_identifier(&id) {
        return field.must_be("a name of letters, digits and _");
    }
    if context.item.vars.as_ref().is_some_and(|vars| vars.0.get(&id).is_some()) {
        field.report(format_args!("the id \"{id}\" is also in [vars]: rename one of them"));
    }
    Some(id)
}
