//! The grading policy: finds `assignment.toml`, and has it checked against the bundle.

mod curve;
pub mod late;
pub mod moment;
mod parse;
mod settings;
mod tables;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use sealmark_formats::plan;
use sealmark_planner::text;

use crate::error::{Error, Result};
pub use parse::parse;
pub use settings::{Aggregation, ItemPolicy, Policy, WhenMissing};

const FILE_NAME: &str = "assignment.toml";
const MAX_BYTES: u64 = 1 << 20;

/// The chosen file; else the bundle's policy as it is now; else as it was when the plan was made; else the defaults.
pub fn find(chosen: Option<&Path>, plan: &plan::Header) -> Result<Policy> {
    let path = match (chosen, &plan.assignment) {
        (Some(chosen), _) => chosen.to_owned(),
        (None, Some(copy_in_plan)) => copy_in_plan.path.clone(),
        (None, None) => plan.bundle.with_file_name(FILE_NAME),
    };
    let text = if chosen.is_some() || path.is_file() {
        Some(read(&path)?)
    } else {
        plan.assignment.as_ref().map(|copy_in_plan| copy_in_plan.text.clone())
    };
    parse(&path, text.as_deref(), &plan.items)
}

fn read(path: &Path) -> Result<String> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::reading(path))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::file(path, "a policy may have at most 1 MiB; is this the right file?"));
    }
    Ok(text::decode(&bytes).text)
}
