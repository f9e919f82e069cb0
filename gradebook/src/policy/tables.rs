//! The tables and keys of `assignment.toml` as they are written, before any check.

use serde::Deserialize;
use toml::{Spanned, Value};

use super::curve::Shape;
use super::settings::{Aggregation, WhenMissing};

/// A number, with its place in the file.
pub type Number = Spanned<f64>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RootTable {
    pub assignment: Option<AssignmentTable>,
    #[serde(default)]
    pub items: Vec<ItemTable>,
    #[serde(default)]
    pub grading: GradingTable,
    pub late: Option<LateTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [assignment] table")]
pub struct AssignmentTable {
    pub name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[items]] table")]
pub struct ItemTable {
    pub id: Spanned<String>,
    pub title: Option<String>,
    pub points: Option<Number>,
    #[serde(default)]
    pub aggregation: Aggregation,
    #[serde(default)]
    pub manual: bool,
    #[serde(default)]
    pub drop: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [grading] table")]
pub struct GradingTable {
    pub scale: Option<Number>,
    pub decimals: Option<Spanned<i64>>,
    pub lint_points: Option<Number>,
    pub missing: WhenMissing,
    pub missing_file: WhenMissing,
    pub curve: Option<CurveTable>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { kind = "template", name = "sqrt", lower = 0, upper = 100 }"#
)]
pub struct CurveTable {
    pub kind: Spanned<CurveKind>,
    pub name: Option<Shape>,
    pub lower: Option<Number>,
    pub upper: Option<Number>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CurveKind {
    Raw,
    Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [late] table")]
pub struct LateTable {
    pub due: Spanned<Value>,
    pub grace: Option<Spanned<Value>>,
    pub per_day: Spanned<Value>,
    pub timezone: Option<Spanned<String>>,
}
