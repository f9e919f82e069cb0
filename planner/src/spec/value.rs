//! Converts a spec's TOML values into the JSON that a plan holds.

use sealmark_formats::plan::Value;
use serde_json::{Value as Json, json};
use toml::de::DeValue;

use super::advice::quoted;
use super::names::is_identifier;
use super::toml_reader::Field;
use crate::plan_value::{MAX_DEPTH, table};

impl Field<'_> {
    /// A value whose strings are all plain text.
    pub fn literal(self) -> Option<Value> {
        convert(self, &|text| Ok(text.into()), 0).map(Value)
    }

    /// A value in which `"$name"` refers to something.
    pub fn argument(self) -> Option<Value> {
        convert(self, &argument_text, 0).map(Value)
    }

    pub fn arguments(self) -> Option<Vec<Value>> {
        // Every value is read before the first mistake ends the list, so that all are reported.
        let values: Vec<_> = self.list()?.into_iter().map(Field::argument).collect();
        values.into_iter().collect()
    }
}

/// Text in an argument: `$name` refers to a value, and `$$` stands for `$`.
pub fn argument_text(text: &str) -> Result<Json, String> {
    match text.strip_prefix('$') {
        None | Some("") => Ok(text.into()),
        Some(rest) if rest.starts_with('$') => Ok(rest.into()),
        Some(name) if is_identifier(name) => Ok(json!({ "$ref": name })),
        Some(_) => {
            Err(format!("{} is not a `$name`: for this very text write {}", quoted(text), quoted(&format!("${text}"))))
        }
    }
}

fn convert(field: Field, string: &dyn Fn(&str) -> Result<Json, String>, depth: usize) -> Option<Json> {
    if depth > MAX_DEPTH {
        return field.reject(format_args!("a value is nested over {MAX_DEPTH} deep: build it in a teacher module"));
    }
    match field.value {
        DeValue::String(text) => string(text).map_err(|message| field.report(message)).ok(),
        DeValue::Boolean(flag) => Some((*flag).into()),
        DeValue::Datetime(time) => Some(json!({ "$time": time.to_string() })),
        DeValue::Integer(_) => {
            field.as_integer().and_then(serde_json::Number::from_i128).map(Json::Number).or_else(|| {
                field.reject("this integer is too large for TOML: write it in Python, with `expect_expr` or `call`")
            })
        }
        DeValue::Float(number) => match number.as_str().parse::<f64>().ok()? {
            number if number.is_finite() => Some(number.into()),
            number => Some(json!({ "$float": number.to_string().to_lowercase() })),
        },
        DeValue::Array(_) => {
            field.one_or_many().into_iter().map(|element| convert(element, string, depth + 1)).collect()
        }
        DeValue::Table(_) => {
            let entry = |entry: Field| Some((entry.key.to_owned(), convert(entry, string, depth + 1)?));
            field.entries()?.into_iter().map(entry).collect::<Option<_>>().map(table)
        }
    }
}
