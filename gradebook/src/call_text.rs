//! A plan's calls as Python, for the steps that lead up to a failure. The record has the text of a failed call alone.

use sealmark_formats::plan::{Call, Target};
use serde_json::{Map, Value};

use crate::wording::shorten;

const MAX_ARGUMENT_CHARS: usize = 300;

/// Such as `stack = Stack()` or `stack.push('first')`.
pub fn statement(call: &Call) -> String {
    let expression = match &call.target {
        Target::Function { name } => format!("{name}({})", arguments(call)),
        Target::Method { object, name } => format!("{object}.{name}({})", arguments(call)),
        Target::Attribute { object, name } => format!("{object}.{name}"),
        Target::Expression { code } => code.clone(),
        Target::Script => "# the file is run as a program".to_owned(),
        // How the teacher's function is called may give an answer away.
        Target::Teacher { .. } => "...  # made by the test".to_owned(),
    };
    match &call.id {
        Some(id) => format!("{id} = {expression}"),
        None => expression,
    }
}

fn arguments(call: &Call) -> String {
    let short = |value| shorten(&literal(value), MAX_ARGUMENT_CHARS);
    let mut arguments: Vec<String> = call.args.iter().map(|value| short(&value.0)).collect();
    if let Some(keywords) = call.kwargs.as_ref().and_then(|table| table.0.as_object()) {
        arguments.extend(keywords.iter().map(|(name, value)| format!("{name}={}", short(value))));
    }
    arguments.join(", ")
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(values) => format!("[{}]", values.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(table) => tagged(table).unwrap_or_else(|| dictionary(table)),
    }
}

/// What JSON lacks: see [`sealmark_formats::plan::Value`].
fn tagged(table: &Map<String, Value>) -> Option<String> {
    let (tag, inner) = table.iter().next().filter(|_| table.len() == 1)?;
    match (tag.as_str(), inner) {
        ("$ref" | "$time", Value::String(text)) => Some(text.clone()),
        ("$float", Value::String(text)) => Some(format!("float({})", quoted(text))),
        ("$table", Value::Object(table)) => Some(dictionary(table)),
        _ => None,
    }
}

fn dictionary(table: &Map<String, Value>) -> String {
    let entries: Vec<String> =
        table.iter().map(|(key, value)| format!("{}: {}", quoted(key), literal(value))).collect();
    format!("{{{}}}", entries.join(", "))
}

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n").replace('\t', r"\t");
    format!("'{escaped}'")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_reads_as_python() {
        let call = json!({
            "target": {"kind": "method", "object": "bank", "name": "open"},
            "args": ["O'Hara\n", [1, 2.0, true], {"$ref": "branch"}, {"$table": {"$ref": 1}}],
            "kwargs": {"limit": {"$float": "inf"}},
            "id": "account",
            "timeout": 1.0,
        });
        assert_eq!(
            statement(&serde_json::from_value(call).unwrap()),
            r"account = bank.open('O\'Hara\n', [1, 2.0, True], branch, {'$ref': 1}, limit=float('inf'))"
        );
    }
}
