//! The rules for writing a value into a plan, wherever it comes from.

use serde_json::{Map, Value as Json, json};

/// Keeps a plan within what every stage's JSON parser takes.
pub const MAX_DEPTH: usize = 50;

/// Wraps a table that would otherwise read as one of the special forms of `plan::Value`.
pub fn table(entries: Map<String, Json>) -> Json {
    let special = entries.len() == 1 && entries.keys().all(|key| key.starts_with('$'));
    if special { json!({ "$table": entries }) } else { Json::Object(entries) }
}
