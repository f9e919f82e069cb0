//! Cuts Python source into tokens. Any text has tokens, valid or not, since students hand in code that does not parse.
//!
//! Comments, spaces and indentation give no tokens. An operator of several characters gives one for each.

const KEYWORDS: [&str; 35] = [
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del",
    "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal",
    "not", "or", "pass", "raise", "return", "try", "while", "with", "yield",
];
const QUOTES: [char; 2] = ['"', '\''];
/// One or two of these may stand before a string's quote, as in `rb"..."`.
const STRING_PREFIX_LETTERS: &str = "rbuftRBUFT";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Keyword,
    Name,
    /// A word that starts with a digit.
    Number,
    /// With its prefix and its quotes.
    String,
    /// Any other character.
    Symbol,
    /// A line end or a `;`, outside brackets.
    StatementEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The line where it starts, from 1.
    pub line: u32,
    /// How many bytes of that line come before it.
    pub column: usize,
}

impl<'a> Token<'a> {
    /// What stands between the quotes, if this is an f-string.
    pub fn f_string_template(&self) -> Option<&'a str> {
        let (prefix, quoted) = self.text.split_at(self.text.find(QUOTES)?);
        prefix.contains(['f', 'F']).then(|| quoted.trim_matches(QUOTES))
    }
}

/// The tokens of source that has `\n` line ends, as [`crate::text`] gives it.
pub fn tokenize(source: &str) -> impl Iterator<Item = Token<'_>> {
    Tokens { rest: source, line: 1, column: 0, open_brackets: 0 }
}

/// What is left of the source, and the place where it starts.
struct Tokens<'a> {
    rest: &'a str,
    line: u32,
    column: usize,
    open_brackets: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let first = self.rest.chars().next()?;
            match first {
                '\n' | ';' if self.open_brackets == 0 => return Some(self.take(TokenKind::StatementEnd, 1)),
                '#' => self.skip(self.rest.find('\n').unwrap_or(self.rest.len())),
                '\\' if self.rest.starts_with("\\\n") => self.skip(2),
                _ if first.is_whitespace() => self.skip(first.len_utf8()),
                _ if is_word_character(first) || QUOTES.contains(&first) => return Some(self.word_or_string()),
                _ => return Some(self.symbol(first)),
            }
        }
    }
}

impl<'a> Tokens<'a> {
    fn word_or_string(&mut self) -> Token<'a> {
        let word_length = self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len());
        let (word, after) = self.rest.split_at(word_length);
        let is_string_prefix = word.len() <= 2 && word.chars().all(|letter| STRING_PREFIX_LETTERS.contains(letter));
        if is_string_prefix && after.starts_with(QUOTES) {
            self.take(TokenKind::String, word.len() + string_length(after))
        } else if word.starts_with(|first: char| first.is_ascii_digit()) {
            self.take(TokenKind::Number, word.len())
        } else if KEYWORDS.contains(&word) {
            self.take(TokenKind::Keyword, word.len())
        } else {
            self.take(TokenKind::Name, word.len())
        }
    }

    fn symbol(&mut self, symbol: char) -> Token<'a> {
        match symbol {
            '(' | '[' | '{' => self.open_brackets += 1,
            ')' | ']' | '}' => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        self.take(TokenKind::Symbol, symbol.len_utf8())
    }

    fn take(&mut self, kind: TokenKind, length: usize) -> Token<'a> {
        let token = Token { kind, text: &self.rest[..length], line: self.line, column: self.column };
        self.skip(length);
        token
    }

    fn skip(&mut self, length: usize) {
        for byte in self.rest[..length].bytes() {
            if byte == b'\n' {
                self.line += 1;
                self.column = 0;
            } else {
                self.column += 1;
            }
        }
        self.rest = &self.rest[length..];
    }
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// From the opening quote to the closing one. A string that is never closed ends with its line, or the file.
fn string_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_triple = bytes.starts_with(&[bytes[0]; 3]);
    let quote = if is_triple { &bytes[..3] } else { &bytes[..1] };
    let mut index = quote.len();
    while index < bytes.len() {
        match bytes[index] {
            b'\\' => index += 2,
            b'\n' if !is_triple => return index,
            _ if bytes[index..].starts_with(quote) => return index + quote.len(),
            _ => index += 1,
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::TokenKind::*;
    use super::*;

    #[test]
    fn each_kind_is_told_apart() {
        let tokens: Vec<_> = tokenize("if é(1x,\n rb'#\\''); # no\n").map(|token| (token.kind, token.text)).collect();
        let expected = [
            (Keyword, "if"),
            (Name, "é"),
            (Symbol, "("),
            (Number, "1x"),
            (Symbol, ","),
            (String, "rb'#\\''"),
            (Symbol, ")"),
            (StatementEnd, ";"),
            (StatementEnd, "\n"),
        ];
        assert_eq!(tokens, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_has_tokens_that_stand_where_they_say(source in "[rfé1_'\"\\\\#()\n ,;\u{a0}]{0,60}") {
            let lines: Vec<_> = source.split_inclusive('\n').collect();
            for token in tokenize(&source) {
                let from_its_line = lines[token.line as usize - 1..].concat();
                prop_assert!(!token.text.is_empty());
                prop_assert!(from_its_line[token.column..].starts_with(token.text));
            }
        }
    }
}
