//! Tells whether a student's code depends on the folders that it lay in, which staging takes it out of.

use crate::paths::{folders_around, name_of, parent_of};
use crate::python::outline::Outline;

/// The ways to climb from `__file__` to the folder above the file's own.
const CLIMBS: [&str; 6] = [".parent.parent", ".parents[", "\"..", "'..", "pardir", "dirname(os.path.dirname("];

/// The student's folder from which the code expects to be seen, if that lies above `root`, which becomes the unit's.
///
/// `is_staged` tells whether a file or a folder is in the unit's folder as it is, and `is_handed_in` whether the
/// student has a file.
pub fn project_folder<'a>(
    root: &'a str,
    sources: &[String],
    is_staged: impl Fn(&str) -> bool,
    is_handed_in: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    if root.is_empty() {
        return None;
    }
    let outlines: Vec<_> = sources.iter().map(|source| Outline::of(source)).collect();
    // `from src.helper import f`, or `open("src/words.txt")`.
    let is_named = |folder: &&str| {
        let name = name_of(folder);
        let is_imported = outlines.iter().any(|outline| outline.imports(name)) && !is_staged(&format!("{name}.py"));
        let mut paths = outlines.iter().flat_map(|outline| &outline.strings);
        let is_opened = paths.any(|path| is_handed_in(&format!("{}{path}", parent_of(folder))) && !is_staged(path));
        !name.is_empty() && !is_staged(name) && (is_imported || is_opened)
    };
    if let Some(folder) = folders_around(root).find(is_named) {
        return Some(parent_of(folder));
    }
    // `from .helper import f`, in the graded file.
    let level = outlines.first()?.imports.iter().map(|import| import.level).max().unwrap_or(0);
    if level > 0 {
        return Some(folders_around(root).nth(level).unwrap_or_default());
    }
    let climbs = |source: &String| source.contains("__file__") && CLIMBS.iter().any(|climb| source.contains(climb));
    sources.iter().any(climbs).then_some("")
}
