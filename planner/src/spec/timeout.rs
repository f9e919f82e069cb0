//! Reads a `timeout`: a number of seconds, `"auto"`, or a table that says how to work one out from the solution.

use sealmark_formats::plan::{AutoTimeout, Item};

use super::toml_reader::{Field, Table};
use crate::args::MAX_TIMEOUT;

const DEFAULT_AUTO: AutoTimeout = AutoTimeout { times: 10.0, at_least: 0.25 };
const MAX_TIMES: f64 = 1_000_000.0;

#[derive(Clone, Copy)]
pub struct Timeout {
    /// With `auto`, what stands until the solution has been timed.
    pub seconds: f64,
    pub auto: Option<AutoTimeout>,
}

impl Timeout {
    pub fn of(item: &Item) -> Self {
        Self { seconds: item.timeout, auto: item.auto_timeout }
    }

    /// The table's own `timeout`, or else this one.
    pub fn within(self, table: &Table) -> Self {
        table.get("timeout").and_then(|field| self.read(field)).unwrap_or(self)
    }

    fn read(self, field: Field) -> Option<Self> {
        if field.is_table() {
            let table = field.table("`timeout`", &[&["times", "at_least"]])?;
            let wanted = format!("a number from 1 to {MAX_TIMES}");
            let times = table.get("times").and_then(|field| field.number(&wanted, |n| (1.0..=MAX_TIMES).contains(&n)));
            let at_least = table.get("at_least").and_then(|field| seconds(field, ""));
            let auto = AutoTimeout {
                times: times.unwrap_or(DEFAULT_AUTO.times),
                at_least: at_least.unwrap_or(DEFAULT_AUTO.at_least),
            };
            return Some(Self { auto: Some(auto), ..self });
        }
        if field.is_word("auto") {
            return Some(Self { auto: Some(DEFAULT_AUTO), ..self });
        }
        Some(Self { seconds: seconds(field, ", or \"auto\"")?, auto: None })
    }
}

fn seconds(field: Field, alternative: &str) -> Option<f64> {
    let wanted = format!("a number of seconds above 0 and up to {MAX_TIMEOUT}{alternative}");
    field.number(&wanted, |seconds| seconds > 0.0 && seconds <= MAX_TIMEOUT)
}
