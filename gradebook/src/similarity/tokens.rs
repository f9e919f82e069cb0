//! Source code as tokens that renaming, comments and layout do not change. Any text has tokens, valid or not.

use std::hash::{DefaultHasher, Hash, Hasher};

use sealmark_formats::language;
use sealmark_planner::c_family;
use sealmark_planner::python::tokenizer::{self, TokenKind};

/// Built-in functions and methods. A call of one of these cannot be renamed, so its name is worth keeping.
const CALLS: &str = "\
    abs add all any append bool chr clear copy count dict divmod endswith enumerate extend filter find float format \
    get index input insert int isinstance items iter join keys len list lower map max min next open ord pop print \
    range read remove replace reverse reversed round set sort sorted split startswith str strip sum super tuple type \
    update upper values write zip";
/// The same for the libraries of C, C++ and Java.
const C_FAMILY_CALLS: &str = "\
    abs add begin charAt end equals fgets free get getchar getline length main malloc max min next nextInt nextLine \
    pow print printf println push_back put putchar puts scanf size sort sqrt strcmp strcpy strlen substring";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// A hash of the token's text. All strings have the same.
    pub code: u64,
    /// The programmer chose this name, so only where it comes again matters.
    pub chosen: bool,
    /// From 1.
    pub line: u32,
}

/// Reduces the tokens of the planner's tokenizers to what a copy would share with its original.
pub struct Tokenizer {
    calls: Vec<&'static str>,
    c_family_calls: Vec<&'static str>,
}

impl Tokenizer {
    pub fn new() -> Self {
        Self { calls: CALLS.split(' ').collect(), c_family_calls: C_FAMILY_CALLS.split(' ').collect() }
    }

    /// The file's ending tells its language.
    pub fn tokens_of_file(&self, path: &str, source: &str) -> Vec<Token> {
        if !language::is_source(path) || path.ends_with(".py") {
            return self.tokens(source);
        }
        let mut written = c_family::tokenize(source);
        // Braces around a single statement come and go with a copier's taste.
        written.retain(|token| !matches!(token.text, "{" | "}"));
        let next = |index: usize| written.get(index + 1).map(|next| next.text);
        written.iter().enumerate().map(|(index, token)| reduce(token, next(index), &self.c_family_calls)).collect()
    }

    fn tokens(&self, source: &str) -> Vec<Token> {
        let written: Vec<_> = tokenizer::tokenize(source).collect();
        let mut tokens = Vec::new();
        for statement in written.split(|token| token.kind == TokenKind::StatementEnd) {
            // A statement of strings alone is a docstring or serves as a comment.
            if statement.iter().all(|token| token.kind == TokenKind::String) {
                continue;
            }
            for (index, token) in statement.iter().enumerate() {
                let next = statement.get(index + 1).map(|next| next.text);
                let is_trailing_comma = token.text == "," && matches!(next, Some(")" | "]" | "}"));
                if !is_trailing_comma {
                    tokens.push(reduce(token, next, &self.calls));
                }
            }
        }
        tokens
    }
}

fn reduce(token: &tokenizer::Token, next: Option<&str>, calls: &[&str]) -> Token {
    let is_built_in_call = next == Some("(") && calls.binary_search(&token.text).is_ok();
    let text = if token.kind == TokenKind::String { "\"" } else { token.text };
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    Token { code: hasher.finish(), chosen: token.kind == TokenKind::Name && !is_built_in_call, line: token.line }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn codes(source: &str) -> Vec<Option<u64>> {
        Tokenizer::new().tokens(source).iter().map(|token| (!token.chosen).then_some(token.code)).collect()
    }

    #[test]
    fn names_comments_and_layout_leave_no_trace() {
        let plain = "def f(a, b):\n    sum = len(a) + 1\n    return [sum, 'x']\n";
        let dressed = "# mine\ndef go(xs,\n  ys):\n  '''Does # it.'''\n\n  n=len( xs )\\\n+1; return [n, rb\"y\\\"\",]";
        assert_eq!(codes(plain), codes(dressed));
        assert_ne!(codes(plain), codes(&plain.replace("len", "max")));
    }

    #[test]
    fn the_calls_are_sorted_for_searching() {
        assert!(Tokenizer::new().calls.is_sorted());
        assert!(Tokenizer::new().c_family_calls.is_sorted());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]
        #[test]
        fn any_text_has_tokens_on_its_own_lines(source in "[rfé1_'\"\\\\#()\n ,;\u{a0}]{0,60}") {
            let lines = source.split('\n').count() as u32;
            prop_assert!(Tokenizer::new().tokens(&source).iter().all(|token| (1..=lines).contains(&token.line)));
        }
    }
}
