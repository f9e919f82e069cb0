//! Cuts C, C++ and Java source into tokens, and finds the few facts in it that a build needs.
//!
//! Any text has tokens, valid or not. Comments and spaces give none, and an operator gives one for each character.

use crate::python::tokenizer::{Token, TokenKind};

/// The keywords of the three languages that a beginner's program is likely to use.
const KEYWORDS: &str = "\
    abstract auto bool boolean break byte case catch char class const continue default define delete do double else \
    enum extends extern false final finally float for goto if implements import include instanceof int interface \
    long namespace new null nullptr operator package private protected public return short signed sizeof static \
    struct super switch template this throw throws true try typedef typename union unsigned using virtual void while";
/// The words that declare a Java type.
const TYPE_WORDS: [&str; 4] = ["class", "interface", "enum", "record"];

/// The tokens of source that has `\n` line ends. None is a [`TokenKind::StatementEnd`].
pub fn tokenize(source: &str) -> Vec<Token<'_>> {
    let keywords: Vec<_> = KEYWORDS.split(' ').collect();
    let mut tokens = Vec::new();
    let mut rest = source;
    let mut line = 1;
    let mut column = 0;
    while !rest.is_empty() {
        let (kind, length) = next_piece(rest);
        let (text, after) = rest.split_at(length);
        if let Some(kind) = kind {
            let is_keyword = kind == TokenKind::Name && keywords.binary_search(&text).is_ok();
            tokens.push(Token { kind: if is_keyword { TokenKind::Keyword } else { kind }, text, line, column });
        }
        line += text.matches('\n').count() as u32;
        column = text.rfind('\n').map_or(column + length, |line_end| length - line_end - 1);
        rest = after;
    }
    tokens
}

/// The kind and length of what `rest` starts with. Space and comments have no kind.
fn next_piece(rest: &str) -> (Option<TokenKind>, usize) {
    let through = |start: usize, end: &str| rest[start..].find(end).map_or(rest.len(), |at| start + at + end.len());
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let first = rest.chars().next().unwrap_or_default();
    if rest.starts_with("//") {
        (None, through(2, "\n"))
    } else if rest.starts_with("/*") {
        (None, through(2, "*/"))
    } else if rest.starts_with("\"\"\"\n") {
        (Some(TokenKind::String), through(3, "\"\"\""))
    } else if matches!(first, '"' | '\'') {
        (Some(TokenKind::String), quoted_length(rest, first))
    } else if is_word(first) {
        let kind = if first.is_ascii_digit() { TokenKind::Number } else { TokenKind::Name };
        (Some(kind), rest.find(|c| !is_word(c)).unwrap_or(rest.len()))
    } else {
        ((!first.is_whitespace()).then_some(TokenKind::Symbol), first.len_utf8())
    }
}

/// A string that is never closed ends with its line.
fn quoted_length(rest: &str, quote: char) -> usize {
    let mut characters = rest.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' => return at,
            _ if character == quote => return at + 1,
            _ => {}
        }
    }
    rest.len()
}

/// The files that are named in `#include "..."`.
pub fn included_files<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let includes = tokens.windows(3).filter(|run| run[0].text == "#" && run[1].text == "include");
    includes.filter(|run| run[2].kind == TokenKind::String).map(|run| run[2].text.trim_matches('"')).collect()
}

pub fn defines_main(tokens: &[Token<'_>]) -> bool {
    tokens.windows(2).any(|run| run[0].text == "main" && run[1].text == "(")
}

/// A class, interface, enum or record at the top level of a Java file.
pub struct JavaType<'a> {
    pub name: &'a str,
    pub is_public: bool,
}

pub fn java_types<'a>(tokens: &[Token<'a>]) -> Vec<JavaType<'a>> {
    let mut types = Vec::new();
    let mut depth = 0_usize;
    let mut is_public = false;
    for run in tokens.windows(2) {
        match run[0].text {
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.saturating_sub(1),
            "public" if depth == 0 => is_public = true,
            word if depth == 0 && TYPE_WORDS.contains(&word) && run[1].kind == TokenKind::Name => {
                types.push(JavaType { name: run[1].text, is_public });
                is_public = false;
            }
            _ => {}
        }
    }
    types
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn comments_and_strings_hide_what_is_in_them() {
        let tokens = tokenize("// #include \"a.h\"\n#include \"b.h\"\n/* main( */ char *s = \"\\\"main(\", c = '\"';");
        assert_eq!(included_files(&tokens), ["b.h"]);
        assert!(!defines_main(&tokens));
        assert_eq!(tokens.last().map(|token| (token.text, token.line)), Some((";", 3)));
    }

    #[test]
    fn only_top_level_types_are_found() {
        let source = "@A(B.class) class One { public class Inner {} }\npublic final class Two<T> {}";
        let found: Vec<_> = java_types(&tokenize(source)).iter().map(|found| (found.name, found.is_public)).collect();
        assert_eq!(found, [("One", false), ("Two", true)]);
    }

    #[test]
    fn the_keywords_are_sorted_for_searching() {
        assert!(KEYWORDS.split(' ').is_sorted());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]
        #[test]
        fn each_token_stands_where_it_says(source in "[aé1/*'\"\\\\\n \u{a0}]{0,60}") {
            let lines: Vec<_> = source.split('\n').collect();
            for token in tokenize(&source) {
                let first_line = token.text.split('\n').next().unwrap_or_default();
                prop_assert!(lines[token.line as usize - 1][token.column..].starts_with(first_line));
            }
        }
    }
}
