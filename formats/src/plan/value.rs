//! A spec's TOML values as they stand in a plan.

use serde::{Deserialize, Serialize};

/// A TOML value as JSON. What JSON lacks is an object with one key that starts with `$`:
///
/// | JSON | Means |
/// |---|---|
/// | `{"$float": "nan"}` | also `inf` and `-inf` |
/// | `{"$time": "2026-02-03T21:14:09Z"}` | a TOML date, time or date-time |
/// | `{"$ref": "name"}` | `"$name"` in `args` or `kwargs` |
/// | `{"$table": {...}}` | a table whose only key starts with `$` |
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Value(pub serde_json::Value);
