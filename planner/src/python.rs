//! What can be learnt about Python source without running Python: its imports, definitions and calls.
//!
//! All of it is read from the tokens of one [`tokenizer`], so a comment or a string is never taken for code.

pub(crate) mod outline;
pub mod tokenizer;

use tokenizer::{Token, TokenKind, tokenize};

/// The file name of each top-level module that the source imports: `a.py` for `import a.b`.
pub(crate) fn imported_files(source: &str) -> Vec<String> {
    let mut files = Vec::new();
    for statement in import_statements(source) {
        let is_from_import = statement[0].text == "from";
        for (before, token) in statement.iter().zip(&statement[1..]) {
            let starts_a_module = match before.text {
                "from" => true,
                "import" | "," => !is_from_import,
                _ => false,
            };
            if starts_a_module && token.kind == TokenKind::Name {
                files.push(format!("{}.py", token.text));
            }
        }
    }
    files
}

/// Every name in the source's import statements. Any of them may be a module: `a`, `b` and `c` in `from a.b import c`.
pub(crate) fn names_in_imports(source: &str) -> Vec<&str> {
    let tokens = import_statements(source).into_iter().flatten();
    tokens.filter(|token| token.kind == TokenKind::Name).map(|token| token.text).collect()
}

/// The tokens of each import statement, from its first keyword.
fn import_statements(source: &str) -> Vec<Vec<Token<'_>>> {
    let mut statements = Vec::new();
    let mut tokens = tokenize(source);
    while let Some(first) = tokens.find(|token| matches!(token.text, "import" | "from")) {
        let mut statement = vec![first];
        statement.extend(tokens.by_ref().take_while(|token| token.kind != TokenKind::StatementEnd));
        // `yield from` and `raise ... from` start the same way.
        if statement.iter().any(|token| token.text == "import") {
            statements.push(statement);
        }
    }
    statements
}

/// The names of the functions and classes that are defined without indentation, even after a syntax error.
pub(crate) fn top_level_definitions(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut tokens = tokenize(source);
    while let Some(token) = tokens.next() {
        if matches!(token.text, "def" | "class")
            && token.column == 0
            && let Some(name) = tokens.next()
        {
            names.push(name.text);
        }
    }
    names
}

/// The names of the functions and methods that the code calls, also inside its f-strings.
pub(crate) fn called_names(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut tokens = tokenize(code).peekable();
    while let Some(token) = tokens.next() {
        if let Some(template) = token.f_string_template() {
            names.extend(called_names(template));
        } else if token.kind == TokenKind::Name && tokens.peek().is_some_and(|next| next.text == "(") {
            names.push(token.text);
        }
    }
    names
}

/// How many lines the source's first logical line takes. Brackets, strings and backslashes carry it on.
pub(crate) fn first_logical_line_length(source: &str) -> usize {
    match tokenize(source).find(|token| token.text == "\n") {
        Some(line_end) => line_end.line as usize,
        None => source.split('\n').count(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_import_names_its_top_module() {
        let source = "import a.b as c, d  # import e\nfrom f.g import h, i\nfrom . import j\ntry: import k; x = 1\n";
        assert_eq!(imported_files(source), ["a.py", "d.py", "f.py", "k.py"]);
    }

    #[test]
    fn an_import_may_take_several_lines() {
        let source = "import a, \\\n  b\nfrom c import (\n  d,\n)";
        assert_eq!(imported_files(source), ["a.py", "b.py", "c.py"]);
        assert_eq!(names_in_imports(source), ["a", "b", "c", "d"]);
    }

    #[test]
    fn what_only_resembles_an_import_is_none() {
        let source = "'''\nimport a\n'''\n# import b\nyield from c\nraise d from e\nimportant = f\n";
        assert!(imported_files(source).is_empty());
        assert!(names_in_imports(source).is_empty());
    }

    #[test]
    fn definitions_are_found_after_a_syntax_error_and_not_in_strings() {
        let source = "print(('a\ndef f():\n  def inner(): pass\n'''\ndef quoted(): pass\n'''\nclass\tC: pass";
        assert_eq!(top_level_definitions(source), ["f", "C"]);
    }

    #[test]
    fn calls_are_found_in_code_alone() {
        assert_eq!(called_names("not (a(b).c('d(1)') in (f'{e(2)}', g))"), ["a", "c", "e"]);
    }

    #[test]
    fn a_logical_line_runs_on_through_brackets_strings_and_backslashes() {
        for (source, length) in [("a; b\nc", 1), ("(\n)\nc", 2), ("'''\n\n'''\nc", 3), ("a \\\nb\nc", 2), ("(\na\n", 3)]
        {
            assert_eq!(first_logical_line_length(source), length, "{source}");
        }
    }
}
