//! Reads one TOML spec into an item, and finds every mistake that needs no Python.
//!
//! The teacher gets all mistakes at once, so reading never stops at the first. Throughout this folder, a function that
//! meets a mistake reports it to the spec file and returns `None`, and its caller carries on with what is left.

mod advice;
mod call;
mod case_folder;
mod checker;
mod complexity;
mod context;
mod course_paths;
mod expect;
mod input_rule;
mod keys;
mod meta;
mod names;
mod oracle;
mod parametrize;
mod program;
mod random;
mod rules_and_lint;
#[cfg(test)]
mod tests;
mod timeout;
mod toml_reader;
mod units;
mod value;

pub use complexity::Complexity;
use context::Context;
pub use course_paths::Declared;
pub use meta::MIN_MEMORY_MB;
use sealmark_formats::plan::{Case, Item, Unit, UnitKind};
use sealmark_formats::prepare::Mistake;
use toml_reader::{Field, SpecFile};

use crate::tests_folder::TestsFolder;

pub struct Spec {
    /// What could be read. With mistakes, it serves only to find more of them.
    pub item: Option<Item>,
    pub declared: Declared,
    pub mistakes: Vec<Mistake>,
    pub warnings: Vec<String>,
}

/// `timeout` applies where the spec gives none.
pub fn read(name: &str, text: &str, folder: &TestsFolder, timeout: f64) -> Spec {
    let file = SpecFile::new(name, text);
    let read = file.parse().and_then(|document| read_item(Field::new(&file, "", &document), folder, timeout));
    let (item, declared) = read.unzip();
    Spec {
        item,
        declared: declared.unwrap_or_default(),
        mistakes: file.take_mistakes(),
        warnings: file.take_warnings(),
    }
}

fn read_item(document: Field, folder: &TestsFolder, timeout: f64) -> Option<(Item, Declared)> {
    let spec = document.table("the top level", &[keys::TOP_LEVEL])?;
    if !spec.mentions("meta") {
        document.report("there is no [meta]: start the spec with [meta], `name = \"lab1\"` and `file = \"lab1.py\"`");
    }
    let meta = spec.get("meta")?.table("[meta]", &[keys::META, keys::MEMORY])?;
    let mut item = Item {
        vars: spec.get("vars").and_then(meta::vars),
        rules: spec.get("rules").and_then(rules_and_lint::rules),
        lint: spec.get("lint").and_then(rules_and_lint::lint),
        ..meta::read(&meta, folder, timeout)
    };
    if let Some(rules) = spec.get("rules").filter(|_| item.commands.is_some()) {
        program::refuse_python_key(rules, &item.files);
    }
    item.units = units::read(&spec, &meta, &Context::new(&meta, folder, &item));
    if item.whole_course && !item.units.is_empty() {
        meta.whole.report(
            "`suite = true` makes an item of each test file, so it takes no cases: give them a spec of their own",
        );
    }
    let is_python = item.files.iter().all(|file| file.ends_with(".py"));
    if !is_python && item.commands.is_none() && (!item.units.is_empty() || item.rules.is_some()) {
        meta.whole
            .report("a `suite` builds this program by itself: put cases in a spec of their own, and leave out [rules]");
    }
    if item.rules.is_some() {
        item.units.push(unscored_unit("rules", UnitKind::Rules));
    }
    if item.lint.is_some() {
        item.units.push(unscored_unit("lint", UnitKind::Lint));
    }
    let has_suite = item.whole_course || item.has_test_code();
    if item.units.is_empty() && !has_suite && document.spec_file.mistake_count() == 0 {
        meta.whole.report("this spec has no cases: add [[cases]], [[scenarios]], `cases_from` or a `suite`");
    }
    if item.files.is_empty() && !has_suite {
        // The mistake is reported. A stand-in lets `--prepare` look for the others.
        item.files.push("submission.py".to_owned());
    }
    Some((item, course_paths::read(&meta, folder)))
}

fn unscored_unit(name: &str, kind: UnitKind) -> Unit {
    let case = Case { name: name.to_owned(), weight: 0.0, ..Case::default() };
    Unit { name: name.to_owned(), kind, cases: vec![case], ..Unit::default() }
}
