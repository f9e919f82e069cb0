//! What every case of a spec is read against.

use sealmark_formats::plan::Item;

use crate::tests_folder::TestsFolder;

pub struct Context<'a> {
    pub folder: &'a TestsFolder,
    /// The item as far as `[meta]` and `[vars]` give it.
    pub item: &'a Item,
    /// `[meta]` has a `function`, even if a faulty one.
    pub mentions_function: bool,
}
