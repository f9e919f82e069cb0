//! Tells a bundle's specs from the other TOML files that a course's repository has.

use crate::spelling::closest;
use crate::tests_folder::TestsFolder;

pub const ASSIGNMENT: &str = "assignment.toml";
/// TOML files that belong to something else, whatever they hold.
const NOT_SPECS: &[&str] = &[ASSIGNMENT, "pyproject.toml", "ruff.toml", "pytest.toml", "uv.toml", "pylintrc.toml"];
/// A file with one of these at its top, however misspelt, was meant as a spec.
const TELLING_KEYS: [&str; 6] = ["meta", "cases", "scenarios", "file", "function", "suite"];

/// Hidden files and editors' lock files are left out.
pub fn has_spec_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".toml") && !name.starts_with(['.', '~', '#']) && !NOT_SPECS.contains(&name.as_str())
}

/// The specs that lie directly in a subfolder, which is empty or ends with `/`. A broken or empty file counts.
pub fn specs_in(folder: &TestsFolder, subfolder: &str, mut names: Vec<String>) -> Vec<String> {
    names.retain(|name| has_spec_name(name) && !is_plainly_another_tools(folder, &format!("{subfolder}{name}")));
    names
}

fn is_plainly_another_tools(folder: &TestsFolder, path: &str) -> bool {
    let Some(table) = folder.text(path).ok().and_then(|text| text.parse::<toml::Table>().ok()) else { return false };
    !table.is_empty() && table.keys().all(|key| closest(&key.to_lowercase(), TELLING_KEYS).is_none())
}
