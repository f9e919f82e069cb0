//! What every case of a spec is read against.

use sealmark_formats::plan::{Check, Item};

use super::checker;
use super::toml_reader::Table;
use crate::tests_folder::TestsFolder;

pub struct Context<'a> {
    pub folder: &'a TestsFolder,
    /// The item as far as `[meta]` and `[vars]` give it.
    pub item: &'a Item,
    /// `[meta]` has a `function`, even if a faulty one.
    pub mentions_function: bool,
    /// How a program's output is judged, where its case does not say.
    pub check: Option<Check>,
    pub ignore_prompts: bool,
}

impl<'a> Context<'a> {
    pub fn new(meta: &Table, folder: &'a TestsFolder, item: &'a Item) -> Self {
        Self {
            folder,
            item,
            mentions_function: meta.mentions("function"),
            check: meta.get("check").and_then(|field| checker::read(field, folder)).map(checker::for_output),
            ignore_prompts: meta.flag("ignore_prompts"),
        }
    }
}
