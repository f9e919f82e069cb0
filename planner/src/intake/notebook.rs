//! Turns the code cells of a Jupyter notebook into plain Python, with one line for each of theirs.

use sealmark_formats::plan::Cell;
use serde::Deserialize;

use crate::python;

/// Cell magics whose body is Python.
const PYTHON_CELLS: [&str; 6] = ["time", "timeit", "capture", "prun", "python", "python3"];

#[derive(Deserialize)]
struct Notebook {
    cells: Option<Vec<NotebookCell>>,
    /// Format 3.
    worksheets: Option<Vec<Notebook>>,
}

#[derive(Deserialize)]
struct NotebookCell {
    #[serde(default)]
    cell_type: String,
    #[serde(alias = "input")]
    source: Option<Text>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

/// The notebook's code, and where each cell starts in it. `name` is the file that the code will stand in for.
pub fn code(json: &str, name: &str) -> Result<(String, Vec<Cell>), serde_json::Error> {
    let notebook: Notebook = serde_json::from_str(json)?;
    let notebook_cells = match (notebook.cells, notebook.worksheets) {
        (Some(cells), _) => cells,
        (None, Some(sheets)) => sheets.into_iter().filter_map(|sheet| sheet.cells).flatten().collect(),
        (None, None) => return Err(serde::de::Error::missing_field("cells")),
    };
    let mut text = String::new();
    let mut cells = Vec::new();
    let mut line = 1;
    for (number, cell) in (1..).zip(notebook_cells).filter(|(_, cell)| cell.cell_type == "code") {
        let source = match cell.source {
            Some(Text::Whole(text)) => text,
            Some(Text::Lines(lines)) => lines.concat(),
            None => continue,
        };
        cells.push(Cell { number, line });
        for code in cell_lines(&source.replace("\r\n", "\n").replace('\r', "\n"), name) {
            text.push_str(&code);
            text.push('\n');
            line += 1;
        }
        text.push('\n');
        line += 1;
    }
    // IPython has `display` as a built-in. Nothing may come before an import from `__future__`.
    if text.contains("display(") && !text.contains("def display(") && !text.contains("__future__") {
        text.insert_str(0, "display = print\n");
        for cell in &mut cells {
            cell.line += 1;
        }
    }
    Ok((text, cells))
}

/// One cell as lines of Python. A cell in another language has none.
fn cell_lines(source: &str, name: &str) -> Vec<String> {
    let first = source.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let (margin, opening) = split_indent(first);
    if opening.strip_prefix("%%").is_some_and(|magic| !is_python_cell(magic, name)) {
        return Vec::new();
    }
    // IPython drops the first line's indentation from every line, and the prompts of a pasted session.
    let has_prompts = opening.starts_with(">>> ");
    let mut lines = Vec::new();
    for line in source.lines() {
        let line = line.strip_prefix(margin).unwrap_or(line);
        lines.push(if has_prompts { without_prompt(line) } else { line });
    }
    without_magics(&lines)
}

/// Whether the body of a cell that starts with `%%` and this text is code of the file `name`.
fn is_python_cell(magic: &str, name: &str) -> bool {
    let words: Vec<_> = magic.split_whitespace().collect();
    match words[..] {
        ["writefile" | "file", .., file] => file == name,
        [command, ..] => PYTHON_CELLS.contains(&command),
        [] => false,
    }
}

fn without_prompt(line: &str) -> &str {
    [">>> ", "... ", ">>>", "..."].iter().find_map(|prompt| line.strip_prefix(prompt)).unwrap_or(line)
}

/// Replaces IPython's own syntax. It counts only where a logical line starts: further on, `%` and `!=` are Python.
fn without_magics(lines: &[&str]) -> Vec<String> {
    let text = lines.join("\n");
    let mut code = Vec::new();
    let mut offset = 0;
    while let rest @ [first, ..] = &lines[code.len()..] {
        let (indent, statement) = split_indent(first);
        let length = match translate(statement) {
            Translation::Python(python) => {
                let length = python::first_logical_line_length(&text[offset..]);
                code.push(format!("{indent}{python}"));
                code.extend(rest[1..length].iter().map(|line| (*line).to_owned()));
                length
            }
            Translation::StandIn(python) => {
                let last = rest.iter().position(|line| !line.ends_with('\\')).unwrap_or(rest.len() - 1);
                code.push(format!("{indent}{python}"));
                code.resize(code.len() + last, String::new());
                last + 1
            }
        };
        offset += rest[..length].iter().map(|line| line.len() + 1).sum::<usize>();
    }
    code
}

fn split_indent(line: &str) -> (&str, &str) {
    line.split_at(line.len() - line.trim_start().len())
}

/// What the first line of a logical line becomes.
enum Translation {
    /// It is Python, once any `%time` is taken off. So are the lines that continue it.
    Python(String),
    /// It is a magic or a shell command, which this replaces. The lines that continue it are left blank.
    StandIn(String),
}

fn translate(statement: &str) -> Translation {
    if let Some(timed) = statement.strip_prefix("%time ") {
        return Translation::Python(timed.trim_start().to_owned());
    }
    let asks_help = statement.trim_end().ends_with('?') && has_only_names_and(statement.trim_end(), "_.*?");
    let installs = ["pip install ", "pip3 install ", "conda install "].iter().any(|start| statement.starts_with(start));
    if statement.starts_with(['%', '!', '?', ',', ';', '/']) || asks_help || installs {
        return Translation::StandIn("pass".to_owned());
    }
    if let Some((target, value)) = statement.split_once('=')
        && has_only_names_and(target, "_., []")
    {
        let value = value.trim_start();
        if let Some(timed) = value.strip_prefix("%time ") {
            return Translation::Python(format!("{target}= {timed}"));
        } else if value.starts_with('!') {
            return Translation::StandIn(format!("{target}= []"));
        } else if value.starts_with('%') {
            return Translation::StandIn(format!("{target}= None"));
        }
    }
    Translation::Python(statement.to_owned())
}

fn has_only_names_and(text: &str, symbols: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || symbols.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(cell: &str) -> String {
        cell_lines(cell, "lab.py").join("\n")
    }

    #[test]
    fn magics_become_python_on_the_same_lines() {
        for (cell, code) in [
            ("%matplotlib inline\nif x:\n    !echo it's (\nlen?", "pass\nif x:\n    pass\npass"),
            ("files = !ls\nt = %timeit -o f()\n%time y = f()", "files = []\nt = None\ny = f()"),
            ("!pip install \\\n  numpy\nx = 1", "pass\n\nx = 1"),
            ("%time y = (a\n  % b)\n!ls", "y = (a\n  % b)\npass"),
            ("%%time\nx = 1", "pass\nx = 1"),
            ("%%writefile lab.py\nx = 1", "pass\nx = 1"),
            ("\n%%bash\nls", ""),
            ("  x = 1\n  y = 2", "x = 1\ny = 2"),
            (">>> if x:\n...     y = 1", "if x:\n    y = 1"),
        ] {
            assert_eq!(python(cell), code);
        }
    }

    #[test]
    fn python_that_resembles_a_magic_stays() {
        for cell in [
            "x = (a\n  % b\n  != c)",
            "s = '''\n%d\n!\n'''",
            "x = a \\\n  % b",
            "x = 1  # why?",
            "x %= 2",
            "s = 'a=%d'",
        ] {
            assert_eq!(python(cell), cell);
        }
    }

    #[test]
    fn cells_keep_their_numbers() {
        let json = r#"{"cells": [{"cell_type": "markdown", "source": "no"},
            {"cell_type": "code", "source": ["a = 1\n", "b = 2"]}, {"cell_type": "code", "source": "c = 3"}]}"#;
        let cells = vec![Cell { number: 2, line: 1 }, Cell { number: 3, line: 4 }];
        assert_eq!(code(json, "lab.py").unwrap(), ("a = 1\nb = 2\n\nc = 3\n\n".to_owned(), cells));
    }
}
