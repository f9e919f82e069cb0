//! What one file's source shows about its part in a course: what it mentions, and whether it is a test or a starter.

use super::tokenizer::{Token, TokenKind, tokenize};

/// A longer string is prose or data, and names no file.
const MAX_STRING_BYTES: usize = 300;
/// The functions whose first argument is a module's name.
const IMPORT_FUNCTIONS: [&str; 4] = ["import_module", "__import__", "importorskip", "run_module"];
/// How a starter file tells students where to write, in lower case.
const MARKERS: [&str; 7] =
    ["todo", "your code", "your solution", "your implementation", "code here", "solution here", "implement me"];

#[derive(Debug, Default)]
pub struct Outline {
    /// In the order of the text.
    pub imports: Vec<Import>,
    /// What stands between the quotes of each short string, docstrings apart.
    pub strings: Vec<String>,
    /// The names of its top-level functions and classes.
    pub definitions: Vec<String>,
    pub has_tests: bool,
    /// A function is left for someone to write.
    pub has_stubs: bool,
    /// It says "your code here" or the like. A finished solution often still does.
    pub has_markers: bool,
    pub changes_sys_path: bool,
}

/// `from ..a.b import c, d` has level 2, module `a.b` and names `c` and `d`.
#[derive(Debug, Default, PartialEq)]
pub struct Import {
    pub level: usize,
    pub module: String,
    pub names: Vec<String>,
    /// It is indented, so it may never run.
    pub is_nested: bool,
    /// The file can do without it: it is tried, or is `importorskip`'s.
    pub is_optional: bool,
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let tokens: Vec<_> = tokenize(source).collect();
        let mut statements: Vec<_> = tokens.split(|token| token.kind == TokenKind::StatementEnd).collect();
        statements.retain(|statement| !statement.is_empty());
        let lower_case = source.to_lowercase();
        let mut outline = Self {
            definitions: super::top_level_definitions(source).into_iter().map(str::to_owned).collect(),
            has_markers: MARKERS.iter().any(|marker| has_phrase(&lower_case, marker)),
            changes_sys_path: source.contains("sys.path"),
            ..Self::default()
        };
        // The first token of this statement, and of each one around it.
        let mut openers: Vec<Token> = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            while openers.pop_if(|opener| opener.column >= statement[0].column).is_some() {}
            openers.push(statement[0]);
            let is_optional = openers.iter().rev().take(2).any(|opener| matches!(opener.text, "try" | "except"));
            outline.imports.extend(imports(statement).into_iter().map(|import| Import { is_optional, ..import }));
            outline.add_strings(statement);
            outline.has_tests |= defines_test(statement);
            outline.has_stubs |= is_stub(&statements, index);
        }
        outline
    }

    /// Whether it imports this top-level module or package.
    pub fn imports(&self, package: &str) -> bool {
        self.imports.iter().any(|import| import.level == 0 && import.module.split('.').next() == Some(package))
    }

    fn add_strings(&mut self, statement: &[Token]) {
        if is_docstring(statement) {
            return;
        }
        for (index, token) in statement.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::String) {
            let text = token.text.trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'']);
            let called = match &statement[..index] {
                [.., function, bracket] if bracket.text == "(" => function.text,
                _ => "",
            };
            if is_dotted(text) && (IMPORT_FUNCTIONS.contains(&called) || statement[0].text == "pytest_plugins") {
                let is_nested = statement[0].column > 0;
                let is_optional = called == "importorskip";
                self.imports.push(Import { module: text.to_owned(), is_nested, is_optional, ..Import::default() });
            } else if text.len() <= MAX_STRING_BYTES {
                self.strings.push(text.to_owned());
                // Code for `exec`, such as "from lab import *".
                let modules = super::imported_files(&text.replace("\\n", "\n")).into_iter();
                self.strings.extend(modules.map(|file| file.trim_end_matches(".py").to_owned()));
            }
        }
    }
}

/// Whether the text could follow `import`.
pub fn is_dotted(text: &str) -> bool {
    let is_word = |word: &str| word.chars().all(|c| c.is_alphanumeric() || c == '_');
    text.split('.').all(|word| is_word(word) && word.starts_with(|first: char| !first.is_ascii_digit()))
}

/// Whether the phrase stands there, and not inside a longer name such as `todo_list`.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(phrase)
        .any(|(start, _)| !text[..start].ends_with(is_in_word) && !text[start + phrase.len()..].starts_with(is_in_word))
}

fn imports(statement: &[Token]) -> Vec<Import> {
    let Some(keyword) = statement.iter().position(|token| token.text == "import") else { return Vec::new() };
    let (before, after) = (&statement[..keyword], &statement[keyword + 1..]);
    let is_nested = statement[0].column > 0;
    let listed = after.split(|token| token.text == ",").map(dotted_name).filter(|name| !name.is_empty());
    match before.iter().rposition(|token| token.text == "from") {
        None => listed.map(|module| Import { module, is_nested, ..Import::default() }).collect(),
        Some(from) => {
            let written = dotted_name(&before[from + 1..]);
            let module = written.trim_start_matches('.').to_owned();
            let level = written.len() - module.len();
            vec![Import { level, module, names: listed.collect(), is_nested, ..Import::default() }]
        }
    }
}

/// `a.b` for the tokens of `(a.b as c`.
fn dotted_name(tokens: &[Token]) -> String {
    let named = tokens.iter().take_while(|token| token.text != "as");
    named.filter(|token| token.kind == TokenKind::Name || token.text == ".").map(|token| token.text).collect()
}

fn is_docstring(statement: &[Token]) -> bool {
    statement.iter().all(|token| token.kind == TokenKind::String)
}

fn defines_test(statement: &[Token]) -> bool {
    match function_name(statement) {
        Some(name) => name.starts_with("test") || name == "load_tests",
        None => statement[0].text == "class" && statement.iter().skip(2).any(|token| token.text.ends_with("TestCase")),
    }
}

fn function_name<'a>(statement: &[Token<'a>]) -> Option<&'a str> {
    let mut words = statement.iter().map(|token| token.text).skip_while(|word| *word == "async");
    words.next().filter(|word| *word == "def").and(words.next())
}

/// Whether this statement defines a function that does nothing, or only says that it is not written yet.
fn is_stub(statements: &[&[Token]], index: usize) -> bool {
    let heading = statements[index];
    if function_name(heading).is_none() {
        return false;
    }
    let mut decorators = statements[..index].iter().rev().take_while(|statement| statement[0].text == "@");
    if decorators.any(|line| line.iter().any(|token| token.text.starts_with("abstract") || token.text == "overload")) {
        return false;
    }
    let same_line = heading.rsplit(|token| token.text == ":").next().filter(|rest| !rest.is_empty());
    let below = statements[index + 1..].iter().copied().take_while(|line| line[0].column > heading[0].column);
    same_line.into_iter().chain(below).all(|statement| {
        let words: Vec<_> = statement.iter().map(|token| token.text).collect();
        is_docstring(statement)
            || matches!(words[..], ["pass"] | [".", ".", "."] | ["raise", "NotImplementedError", ..])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_import_is_read() {
        let source =
            "import a.b as c, d\nfrom ..e.f import (g as h,\n i,)\nif x:\n  from . import j\nimport_module('k')";
        let outline = Outline::of(source);
        let read: Vec<_> = outline
            .imports
            .iter()
            .map(|import| (import.level, import.module.as_str(), import.names.join(" "), import.is_nested))
            .collect();
        let expected = [
            (0, "a.b", "", false),
            (0, "d", "", false),
            (2, "e.f", "g i", false),
            (1, "", "j", true),
            (0, "k", "", false),
        ];
        assert_eq!(read, expected.map(|(level, module, names, nested)| (level, module, names.to_owned(), nested)));
    }

    #[test]
    fn strings_are_kept_without_docstrings() {
        let outline = Outline::of("'''doc'''\nload(r'src.x', \"a.py\")\nexec('from lab import *')");
        assert_eq!(outline.strings, ["src.x", "a.py", "from lab import *", "lab"]);
    }

    #[test]
    fn a_stub_has_nothing_in_its_body() {
        for (source, is_stub) in [
            ("def f(x: int) -> int: pass", true),
            ("class A:\n  async def f(self):\n    'doc'\n    raise NotImplementedError('later')\nx = 1", true),
            ("def f():\n  ...", true),
            ("def f():\n  '''doc'''\ndef g(): return 1", true),
            ("def f():\n  try: g()\n  except E: pass", false),
            ("def f(): return 1", false),
            ("class Problem(Exception):\n  pass", false),
            ("class A:\n  @abc.abstractmethod\n  def f(self): pass", false),
        ] {
            assert_eq!(Outline::of(source).has_stubs, is_stub, "{source}");
        }
    }

    #[test]
    fn tests_and_markers_are_told_from_what_resembles_them() {
        assert!(Outline::of("class A(unittest.TestCase, Mixin): pass").has_tests);
        assert!(!Outline::of("test_data = 1\ndef _test(): pass").has_tests);
        assert!(Outline::of("# TODO: write").has_markers);
        assert!(!Outline::of("todo_list = []").has_markers);
    }
}
