//! Reads `cases_from`: a folder in which each `NAME.in` and its `NAME.out` or `NAME.ans` make a case.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use sealmark_formats::plan::{Call, Case, CaseFile, Check, Expect, Target, sha256};

use super::advice::quoted;
use super::context::Context;
use super::program::untypable;
use super::toml_reader::Field;
use crate::tests_folder::sha256_of_file;
use crate::text;

const MAX_INPUT_BYTES: u64 = 1 << 30;
/// An answer is held in memory, beside what the program printed.
const MAX_ANSWER_BYTES: u64 = 64 << 20;
/// A larger file was not saved from an editor, and is used as it is.
const MAX_RECODED_BYTES: u64 = 16 << 20;
/// The cases in a folder of this name are hidden.
const SECRET_FOLDER: &str = "secret";

/// The files that share one name, by their paths in the bundle.
#[derive(Default)]
struct Pair<'a> {
    input: Option<&'a str>,
    answers: Vec<&'a str>,
}

/// The folder's cases, in the order of their names. With `is_alone`, those leave out the folder's own.
pub fn read(field: Field, is_alone: bool, context: &Context) -> Option<Vec<Case>> {
    let folder = field.path("the tests folder")?;
    let reject = |problem: &str| field.reject(format_args!("`cases_from` names {}, {problem}", quoted(&folder)));
    let paths = match context.folder.expand(&folder) {
        Ok(paths) => paths,
        Err(problem) => return reject(&problem),
    };
    let mut pairs: Vec<_> = pair_up(&paths).into_iter().collect();
    if pairs.iter().all(|(_, pair)| pair.input.is_none()) {
        return reject("which holds no NAME.in: name the folder that does");
    }
    pairs.sort_by_cached_key(|(stem, _)| natural_order(stem));

    let reader = Reader { field, context, check: context.check.clone().unwrap_or_else(|| builtin("text")) };
    let mut cases = Vec::new();
    for (stem, pair) in pairs {
        let name = stem.strip_prefix(&format!("{folder}/")).filter(|_| is_alone).unwrap_or(stem);
        let is_secret = stem.split('/').rev().skip(1).any(|part| part.eq_ignore_ascii_case(SECRET_FOLDER));
        let labels =
            Case { name: name.to_owned(), weight: 1.0, hidden: is_secret || context.item.hidden, ..Case::default() };
        cases.extend(reader.case(stem, &pair, labels));
    }
    Some(cases)
}

fn builtin(name: &str) -> Check {
    Check::Builtin { name: name.to_owned(), tolerance: None }
}

/// By the path without its ending. Hidden files, such as those that macOS adds to an archive, are left out.
fn pair_up(paths: &[String]) -> BTreeMap<&str, Pair<'_>> {
    let mut pairs = BTreeMap::<_, Pair>::new();
    for path in paths.iter().filter(|path| !path.contains("/.")) {
        let Some((stem, ending)) = path.rsplit_once('.') else { continue };
        match ending.to_ascii_lowercase().as_str() {
            "in" => pairs.entry(stem).or_default().input = Some(path),
            "out" | "ans" => pairs.entry(stem).or_default().answers.push(path),
            _ => {}
        }
    }
    pairs
}

/// A key that puts `2` before `10`.
fn natural_order(name: &str) -> Vec<(u8, usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit());
    let first = |run: &[u8]| if run[0].is_ascii_digit() { b'0' } else { run[0] };
    runs.map(|run| (first(run), run.len(), run.to_vec())).collect()
}

struct Reader<'a> {
    field: Field<'a>,
    context: &'a Context<'a>,
    check: Check,
}

impl Reader<'_> {
    fn case(&self, stem: &str, pair: &Pair, labels: Case) -> Option<Case> {
        let Some(input) = pair.input else {
            self.field.warn(format_args!("{} makes no case, as there is no {stem}.in", pair.answers[0]));
            return None;
        };
        let answer = match pair.answers[..] {
            [answer] => Some(self.answer(answer)?),
            // A checker of the teacher's own may need no answer.
            [] if !matches!(self.check, Check::Builtin { .. }) => None,
            [] => return self.field.reject(format_args!("{input} has no answer: add {stem}.out or {stem}.ans")),
            [first, second, ..] => {
                return self.field.reject(format_args!("{input} has two answers, {first} and {second}: keep one"));
            }
        };
        let call = Call {
            stdin_file: Some(self.input(input)?),
            ignore_prompts: self.context.ignore_prompts,
            line: Some(self.field.line()),
            auto_timeout: self.context.item.auto_timeout,
            ..Call::new(Target::Script, self.context.item.timeout)
        };
        let expect = Expect { stdout_file: answer, check: Some(self.check.clone()), ..Expect::default() };
        Some(Case { call: Some(call), expect, ..labels })
    }

    fn input(&self, path: &str) -> Option<CaseFile> {
        let file = self.file(path, MAX_INPUT_BYTES)?;
        if self.context.ignore_prompts {
            let text = self.context.folder.text(path).map_err(|error| format!("cannot be typed: {error}"));
            if let Some(why) = text.map_or_else(Some, |text| untypable(&text)) {
                return self.field.reject(format_args!("{path} {why}"));
            }
        }
        Some(file)
    }

    fn answer(&self, path: &str) -> Option<CaseFile> {
        if self.context.item.data_files.iter().any(|given| Path::new(path).starts_with(given)) {
            return self.field.reject(format_args!("`data_files` would give students the answer {path}: move it out"));
        }
        self.file(path, MAX_ANSWER_BYTES)
    }

    fn file(&self, path: &str, max_bytes: u64) -> Option<CaseFile> {
        let unreadable = |error| self.field.report(format_args!("{path} cannot be read: {error}"));
        let place = self.context.folder.root.join(path);
        let bytes = fs::metadata(&place).map_err(unreadable).ok()?.len();
        if bytes > max_bytes {
            return self.field.reject(format_args!("{path} is larger than {} MiB: use less", max_bytes >> 20));
        }
        let (sha256, recode) = if bytes > MAX_RECODED_BYTES {
            (sha256_of_file(&place).map_err(unreadable).ok()?, false)
        } else {
            let content = fs::read(&place).map_err(unreadable).ok()?;
            (sha256(&content), self.needs_recoding(path, &content))
        };
        Some(CaseFile { path: path.to_owned(), sha256, bytes, recode })
    }

    /// Text gives the same result however it was saved, unless the teacher has asked for its very bytes.
    fn needs_recoding(&self, path: &str, content: &[u8]) -> bool {
        let is_plain =
            !content.contains(&b'\r') && str::from_utf8(content).is_ok_and(|text| !text.contains('\u{feff}'));
        if is_plain {
            return false;
        }
        let decoded = text::decode(content);
        if decoded.text.contains('\0') {
            return false;
        }
        if self.check == builtin("exact") {
            if decoded.is_certain() {
                self.field.warn(format_args!(
                    "{path} has Windows line ends or a byte order mark, and `check = \"exact\"` keeps them. \
                     If that is not meant, use \"text\""
                ));
            }
            return false;
        }
        if let Some(warning) = decoded.warning(path) {
            self.field.warn(warning);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_count_as_numbers() {
        let mut names = ["b/1", "a/10", "a/b", "a/2", "a/1x"];
        names.sort_by_key(|name| natural_order(name));
        assert_eq!(names, ["a/1x", "a/2", "a/10", "a/b", "b/1"]);
    }
}
