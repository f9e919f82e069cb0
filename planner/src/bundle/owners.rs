//! Completes the items that have test files, once it is known what the class handed in.

use std::ops::Range;

use sealmark_formats::plan::Item;

use crate::course::{self, Contents, Installed, Settled};
use crate::intake::Sample;
use crate::spec::Declared;

/// The items of one spec with a suite, or those of a course that has no spec.
pub struct SuiteGroup {
    /// Their places among the bundle's items.
    pub items: Range<usize>,
    pub declared: Declared,
}

/// One item for each test file. Each has the settings of `template`.
pub fn items_for(tests: Vec<String>, template: &Item, name: Option<&str>) -> Vec<Item> {
    let is_alone = tests.len() == 1;
    let item = |path: String| {
        let stem = path.strip_suffix(".py")?;
        let name = match name {
            None => stem.to_owned(),
            Some(name) if is_alone => name.to_owned(),
            Some(name) => format!("{name}/{stem}"),
        };
        Some(Item { name, spec: path.clone(), suite: vec![path], whole_course: true, ..template.clone() })
    };
    tests.into_iter().filter_map(item).collect()
}

pub fn settle(
    course: &Contents,
    groups: &[SuiteGroup],
    class: &Sample,
    installed: Installed,
    items: &mut [Item],
) -> Settled {
    let mut settled = Settled::default();
    for group in groups {
        course::settle(course, class, installed, &group.declared, &mut items[group.items.clone()], &mut settled);
    }
    settled
}
