//! Refuses where an owner cannot be told, with the spec that would settle it.

use std::collections::BTreeSet;

use sealmark_formats::prepare::Mistake;

use crate::course::code_rules::Verdict;
use crate::course::owner::Owner;
use crate::course::survey::Survey;

/// Any name would do.
const NEW_SPEC: &str = "course.toml";

/// `graded` has each item's files.
pub fn refusals(survey: &Survey, graded: &[Vec<String>]) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    let mut reported = BTreeSet::new();
    for run in &survey.runs {
        for mention in &run.mentions {
            let module = mention.module.as_str();
            let message = match survey.verdicts.get(module) {
                Some(Verdict::Missing) => format!(
                    "it imports {}, which is not installed, and which neither the course nor any student has: \
                     install it, or choose another Python with --python. If students write it, {}",
                    mention.top_name,
                    spec_with(survey, Some(module)),
                ),
                Some(Verdict::Unknown) => format!(
                    "it uses {module}, and nothing shows whether students write that. If they do, {}\n\
                     If they do not, leave it out of that list",
                    spec_with(survey, Some(module)),
                ),
                _ => continue,
            };
            if reported.insert(module) {
                mistakes.push(Mistake { file: run.test.to_owned(), line: None, message });
            }
        }
    }
    let without_files = survey.items.iter().zip(graded).find(|(item, files)| item.whole_course && files.is_empty());
    if let Some((item, _)) = without_files.filter(|_| mistakes.is_empty()) {
        let message = format!(
            "every module that the tests use is a library or the course's own, so none is the student's. \
             To name the student's files, {}",
            spec_with(survey, None)
        );
        mistakes.push(Mistake { file: item.spec.clone(), line: None, message });
    }
    mistakes
}

/// For a file that was taken to be the course's.
pub fn if_students(survey: &Survey, path: &str) -> String {
    format!("If students write {path}, {}", add_line(survey, &file_line(survey, Some(path))))
}

/// For a module that was kept private.
pub fn if_given(survey: &Survey, module: &str) -> String {
    let mut paths = survey.items.first().map(|item| item.data_files.clone()).unwrap_or_default();
    paths.push(module.to_owned());
    format!("If they should, {}", add_line(survey, &format!("data_files = {}", toml::Value::from(paths))))
}

fn add_line(survey: &Survey, line: &str) -> String {
    match &survey.declared.spec {
        Some(spec) => format!("put `{line}` in {spec}"),
        None => format!("give the course a {NEW_SPEC} with the lines `[meta]`, `suite = true` and `{line}`"),
    }
}

/// The same, to be pasted.
fn spec_with(survey: &Survey, extra: Option<&str>) -> String {
    let line = file_line(survey, extra);
    match &survey.declared.spec {
        Some(spec) => format!("write this in the [meta] of {spec}:\n{line}"),
        None => format!("save this in the course's folder as {NEW_SPEC}:\n[meta]\nsuite = true\n{line}"),
    }
}

/// Declares the student's modules, the doubtful ones, and this one.
fn file_line(survey: &Survey, extra: Option<&str>) -> String {
    let is_open = |module: &&str| survey.is_students(module) || survey.verdicts[*module] == Verdict::Unknown;
    let modules = survey.verdicts.keys().map(String::as_str).filter(is_open);
    let mut paths: BTreeSet<_> = modules.flat_map(|module| without_starters(survey, module)).chain(extra).collect();
    paths.extend(survey.items.iter().take(1).flat_map(|item| &item.files).map(String::as_str));
    if paths.is_empty() {
        paths.insert(survey.class.common_paths().into_iter().find(|path| path.ends_with(".py")).unwrap_or("lab.py"));
    }
    format!("file = {}", toml::Value::from(Vec::from_iter(paths)))
}

/// To name a whole package would take its starter files from those who did not hand them in.
fn without_starters<'a>(survey: &Survey<'a>, module: &'a str) -> Vec<&'a str> {
    let is_starter = |file: &&str| survey.share_in_package(module, file).owner == Owner::Starter;
    let (starters, own): (Vec<_>, Vec<_>) = survey.code_of(module).into_iter().partition(is_starter);
    if starters.is_empty() || own.is_empty() { vec![module] } else { own }
}
