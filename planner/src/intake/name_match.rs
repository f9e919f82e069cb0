//! Ranks how closely a file's name matches the name that a spec asks for.

use sealmark_formats::language::Language;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::file_names::{self, strip_ending};

const PYTHON_ENDINGS: [&str; 4] = [".py", ".ipynb", ".pyw", ".py3"];
/// What file managers add to a copy's name, in several languages.
const COPY_WORDS: [&str; 9] =
    [" copy", "-copy", "_copy", " (copy)", "-copy1", " - 副本", " - kopie", " - copia", " - copie"];
/// What stands before and after a copy's number.
const NUMBER_MARKS: [(char, &str); 5] = [('(', ")"), ('（', "）"), ('[', "]"), ('-', ""), (' ', "")];
/// The wanted name is looked for in runs of up to this many words of a longer name.
const MAX_WORDS_IN_NAME: usize = 6;

/// Closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameMatch {
    Exact,
    /// Other letter case, punctuation or ending: `Lab_1.py.txt` for `lab1.py`.
    Respelt,
    /// Marked as a copy by a browser, a file manager or an LMS: `lab (2).py`, `lab-1.py`.
    Copy,
    /// With more words, or as a text file: `lab_final.py`, `lab.txt`.
    Loose,
}

pub fn is_python(path: &str) -> bool {
    source_stem(path, &PYTHON_ENDINGS).is_some()
}

/// Whether the file is in the language of the `wanted` one.
pub fn is_in_language_of(path: &str, wanted: &str) -> bool {
    source_stem(path, &endings_like(wanted)).is_some()
}

/// Whether the file is code that could be a student's work: Python, or in the language of a wanted file, if any is.
pub fn is_code(path: &str, wanted: &[String]) -> bool {
    let is_like_wanted = match wanted {
        [] => Language::of(path).is_some(),
        _ => wanted.iter().any(|wanted| is_in_language_of(path, wanted)),
    };
    is_like_wanted || is_python(path)
}

/// The endings that a file in the language of `wanted` may have.
fn endings_like(wanted: &str) -> Vec<&str> {
    let name = file_names::split(wanted).1;
    match Language::of(name) {
        Some(Language::Python) => PYTHON_ENDINGS.to_vec(),
        Some(language) => language.endings().to_vec(),
        None => name.rfind('.').map(|dot| &name[dot..]).into_iter().collect(),
    }
}

/// The name without all its endings, if one of them is among `endings`.
fn source_stem<'a>(name: &'a str, endings: &[&str]) -> Option<&'a str> {
    let without_ending = |stem| endings.iter().find_map(|ending| strip_ending(stem, ending));
    let mut stem = name.trim_end_matches([' ', '.']);
    let mut is_source = false;
    loop {
        is_source |= without_ending(stem).is_some();
        let Some(rest) = without_ending(stem).or_else(|| strip_ending(stem, ".txt")) else {
            return is_source.then_some(stem);
        };
        // `lab.py (1).txt`
        stem = without_copy_mark(rest).filter(|unmarked| without_ending(unmarked).is_some()).unwrap_or(rest);
    }
}

/// Whether the file's name is the student's id, with an ending like that of `wanted`.
pub fn is_named_after(path: &str, id: &str, wanted: &str) -> bool {
    let stem = source_stem(file_names::split(path).1, &endings_like(wanted));
    stem.is_some_and(|stem| squashed(stem) == squashed(id))
}

/// Compares the file names of two paths.
pub fn compare(path: &str, wanted: &str) -> Option<NameMatch> {
    let (_, name) = file_names::split(path);
    let (_, wanted) = file_names::split(wanted);
    if name == wanted {
        return Some(NameMatch::Exact);
    }
    let endings = endings_like(wanted);
    let target = squashed(source_stem(wanted, &endings).unwrap_or(wanted));
    let Some(mut stem) = source_stem(name, &endings) else {
        let stem = strip_ending(name, ".txt").unwrap_or(name);
        return (!stem.contains('.') && squashed(stem) == target).then_some(NameMatch::Loose);
    };
    let words = words(stem);
    if words.concat() == target {
        return Some(NameMatch::Respelt);
    }
    while let Some(rest) = without_copy_mark(stem) {
        stem = rest;
        if squashed(stem) == target {
            return Some(NameMatch::Copy);
        }
    }
    if original_name(name).is_some_and(|original| original == wanted) {
        return Some(NameMatch::Copy);
    }
    let spells_target = |start: usize| {
        (start + 1..=words.len().min(start + MAX_WORDS_IN_NAME)).any(|end| words[start..end].concat() == target)
    };
    let is_test = words.iter().any(|word| matches!(&**word, "test" | "tests"));
    (!is_test && (0..words.len()).any(spells_target)).then_some(NameMatch::Loose)
}

/// `lab2.py` is another exercise than `lab1.py`, whatever it defines.
pub fn is_another_exercise(path: &str, wanted: &str) -> bool {
    let endings = endings_like(wanted);
    let stem = |path| squashed(source_stem(file_names::split(path).1, &endings).unwrap_or_default());
    let is_digit = |c: char| c.is_ascii_digit();
    let name = stem(path);
    let wanted = stem(wanted);
    let both_are_numbered = name.contains(is_digit) && wanted.contains(is_digit);
    both_are_numbered && name.replace(is_digit, "") == wanted.replace(is_digit, "")
}

/// `helper.py` for `helper-1.py`. Canvas puts its mark before all of a name's endings, as in `words-1.en.txt`.
pub fn original_name(name: &str) -> Option<String> {
    name.rmatch_indices('.').find_map(|(dot, _)| Some(format!("{}{}", without_copy_mark(&name[..dot])?, &name[dot..])))
}

/// The stem without its last mark of a copy, if it has one.
fn without_copy_mark(stem: &str) -> Option<&str> {
    let unmarked = without_uuid(stem)
        .or_else(|| NUMBER_MARKS.iter().find_map(|(open, close)| without_number(stem, *open, close)))
        .or_else(|| COPY_WORDS.iter().find_map(|word| strip_ending(stem, word)))
        .or_else(|| stem.strip_prefix("Copy of "))?;
    Some(unmarked.trim_end_matches([' ', '-', '_'])).filter(|rest| !rest.is_empty())
}

fn without_number<'a>(stem: &'a str, open: char, close: &str) -> Option<&'a str> {
    let (rest, number) = stem.strip_suffix(close)?.rsplit_once(open)?;
    let is_copy_number = (1..=3).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit());
    is_copy_number.then_some(rest)
}

fn without_uuid(stem: &str) -> Option<&str> {
    const LENGTH: usize = "-00000000-0000-0000-0000-000000000000".len();
    let (rest, mark) = stem.split_at_checked(stem.len().checked_sub(LENGTH)?)?;
    let digits_in_each_part = mark.split('-').map(|part| part.bytes().filter(u8::is_ascii_hexdigit).count());
    digits_in_each_part.eq([0, 8, 4, 4, 4, 12]).then_some(rest)
}

/// The runs of letters and digits, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let text: String = text.nfkc().flat_map(char::to_lowercase).collect();
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// `Zoe` for `Zoë`.
pub fn unaccented(text: &str) -> String {
    text.nfkd().filter(|letter| !is_combining_mark(*letter)).collect()
}

/// Two names of people have a word or all their letters in common, or cannot be compared: one may be in Latin letters
/// and the other not, or empty.
pub fn may_be_same_person(one: &str, other: &str) -> bool {
    let one = words(&unaccented(one));
    let other = words(&unaccented(other));
    let is_latin = |name: &[String]| name.concat().contains(|letter: char| letter.is_ascii_alphabetic());
    let can_be_compared = !one.is_empty() && !other.is_empty() && is_latin(&one) == is_latin(&other);
    !can_be_compared || one.iter().any(|word| other.contains(word)) || one.concat() == other.concat()
}

/// The letters and digits alone, in lower case.
pub fn squashed(text: &str) -> String {
    words(text).concat()
}

#[cfg(test)]
mod tests {
    use super::NameMatch::*;
    use super::*;

    #[test]
    fn only_a_file_of_the_wanted_language_matches() {
        for (name, wanted, rank) in [
            ("Sum.C", "sum.c", Some(Respelt)),
            ("sum.c.txt", "sum.c", Some(Respelt)),
            ("sum (1).cc", "sum.cpp", Some(Copy)),
            ("sum-1.rs", "sum.rs", Some(Copy)),
            ("sum.h", "sum.c", None),
            ("sum.py", "sum.c", None),
            ("Sum.class", "Sum.java", None),
        ] {
            assert_eq!(compare(name, wanted), rank, "{name}");
        }
    }

    #[test]
    fn names_are_ranked() {
        let copies = [
            "lab1 (2).py",
            "lab1(1)-2.py",
            "lab1 - Copy.py",
            "Copy of Lab1.ipynb",
            "lab1-0b1c2d3e-0000-4000-8000-123456789abc.py",
        ];
        for (names, rank) in [
            (&["lab1.py", "a/lab1.py"][..], Some(Exact)),
            (
                &["LAB1.PY", "lab_1.py", "Lab 1.py.txt", "lab1.py.py", "lab1.ipynb", "lab1.py (1).txt", "lab1.py "],
                Some(Respelt),
            ),
            (&copies, Some(Copy)),
            (&["ada_lab_1_final.py", "lab1.txt", "lab1"], Some(Loose)),
            (&["lab10.py", "lab2.py", "lab.py", "test_lab1.py", "lab1.pdf", "lab1.py.bak", "lab1 notes.txt"], None),
        ] {
            for name in names {
                assert_eq!(compare(name, "lab1.py"), rank, "{name}");
            }
        }
    }
}
