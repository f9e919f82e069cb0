//! Turns IPython's own syntax into Python, with one line for each of its lines.
//!
//! A magic that changes what later cells see becomes the call that nbconvert would write, which `runner/ipython.py`
//! serves. Every other magic, and every shell command, does nothing.

use serde_json::Value as Json;

use crate::python;

/// Cell magics whose body is Python that leaves its names behind.
const PYTHON_CELLS: [&str; 5] = ["time", "capture", "prun", "python", "python3"];
const WITH_EFFECT: [&str; 7] = ["cd", "env", "set_env", "mkdir", "pwd", "pylab", "run"];
/// The others that students use. IPython takes any of them without its `%` in a cell of one line.
const WITHOUT_EFFECT: [&str; 22] = [
    "autoreload",
    "autosave",
    "cat",
    "clear",
    "conda",
    "config",
    "cp",
    "history",
    "load_ext",
    "ls",
    "lsmagic",
    "matplotlib",
    "mv",
    "pip",
    "pip3",
    "precision",
    "reload_ext",
    "reset",
    "rm",
    "timeit",
    "who",
    "whos",
];

/// One cell as lines of Python. `name` is the file that the notebook stands in for.
pub fn cell_lines(source: &str, name: &str) -> Vec<String> {
    let blank_lines = source.lines().take_while(|line| line.trim().is_empty()).count();
    let (margin, opening) = split_indent(source.lines().nth(blank_lines).unwrap_or_default());
    if let Some(magic) = opening.strip_prefix("%%") {
        let (command, arguments) = first_word(magic);
        let is_writing = matches!(command, "writefile" | "file");
        if is_writing && arguments.split_whitespace().last() != Some(name) {
            return written_file(arguments, source.lines().skip(blank_lines + 1));
        } else if !is_writing && !PYTHON_CELLS.contains(&command) {
            return Vec::new();
        }
    }
    if source.trim() == opening.trim_end() && is_bare_magic(opening) {
        return vec![line_magic(opening)];
    }
    // IPython drops the first line's indentation from every line, and the prompts of a pasted session.
    let has_prompts = opening.starts_with(">>> ");
    let mut lines = Vec::new();
    for line in source.lines() {
        let line = line.strip_prefix(margin).unwrap_or(line);
        lines.push(if has_prompts { without_prompt(line) } else { line });
    }
    translate_lines(&lines, in_cell)
}

/// A Python file without the magics and shell commands that saving it from a notebook left in, if it has any.
pub fn script_without_magics(text: &str) -> Option<String> {
    if !text.lines().any(|line| is_plainly_ipython(line.trim_start())) {
        return None;
    }
    let lines: Vec<_> = text.split('\n').collect();
    Some(translate_lines(&lines, in_script).join("\n")).filter(|translated| translated != text)
}

/// The call takes one line. Those of the file stay free, so that `[rules]` can name them.
fn written_file<'a>(arguments: &str, body: impl Iterator<Item = &'a str>) -> Vec<String> {
    let content: String = body.map(|line| format!("{line}\n")).collect();
    let call = format!("get_ipython().run_cell_magic(\"writefile\", {}, {})", literal(arguments), literal(&content));
    let mut lines = vec![call];
    lines.extend(content.lines().map(|line| format!("# {line}").trim_end().to_owned()));
    lines
}

/// JSON's spelling of a string is Python's too.
fn literal(text: &str) -> String {
    Json::from(text).to_string()
}

fn without_prompt(line: &str) -> &str {
    [">>> ", "... ", ">>>", "..."].iter().find_map(|prompt| line.strip_prefix(prompt)).unwrap_or(line)
}

/// IPython's syntax counts only where a logical line starts: further on, `%` and `!=` are Python.
fn translate_lines(lines: &[&str], translate: fn(&str) -> Translation) -> Vec<String> {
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

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

/// What the first line of a logical line becomes.
enum Translation {
    /// It is Python, once any `%time` is taken off. So are the lines that continue it.
    Python(String),
    /// It is a magic or a shell command, which this replaces. The lines that continue it are left blank.
    StandIn(String),
}

fn in_cell(statement: &str) -> Translation {
    if let Some(timed) = statement.strip_prefix("%time ") {
        return Translation::Python(timed.trim_start().to_owned());
    }
    // A shell's `cd` or `env` would change only that shell, but the folder that it makes stays.
    if let Some(magic) =
        statement.strip_prefix('%').or(statement.strip_prefix('!').filter(|it| it.starts_with("mkdir")))
    {
        return Translation::StandIn(line_magic(magic));
    }
    let asks_help = statement.trim_end().ends_with('?') && has_only_names_and(statement.trim_end(), "_.*?");
    let installs = ["pip install ", "pip3 install ", "conda install "].iter().any(|start| statement.starts_with(start));
    if statement.starts_with(['!', '?', ',', ';', '/']) || asks_help || installs {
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
        } else if let Some(magic) = value.strip_prefix('%') {
            return Translation::StandIn(format!("{target}= {}", call_of(magic).as_deref().unwrap_or("None")));
        }
    }
    Translation::Python(statement.to_owned())
}

/// A line that only resembles IPython's is a mistake in the Python, and stays one.
fn in_script(statement: &str) -> Translation {
    if !is_plainly_ipython(statement) {
        return Translation::Python(statement.to_owned());
    }
    match in_cell(statement) {
        Translation::StandIn(python) => Translation::StandIn(format!("{python}  # IPython: {statement}")),
        python => python,
    }
}

fn is_plainly_ipython(statement: &str) -> bool {
    let is_command = statement.strip_prefix('!').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()));
    let magic = statement.strip_prefix('%').map(|rest| first_word(rest.trim_start_matches('%')).0);
    is_command || magic.is_some_and(|name| is_known(name) || PYTHON_CELLS.contains(&name))
}

fn is_known(magic: &str) -> bool {
    WITH_EFFECT.contains(&magic) || WITHOUT_EFFECT.contains(&magic)
}

/// Such as `ls` or `cd data`, but not `cd = 3`, `run (x)` or a variable called `cd` alone.
fn is_bare_magic(line: &str) -> bool {
    let (command, arguments) = first_word(line.trim_end());
    if arguments.is_empty() {
        return WITHOUT_EFFECT.contains(&command) || command == "pwd";
    }
    let is_option = arguments.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c: char| c.is_alphabetic()));
    let is_path = arguments.starts_with(|c: char| c.is_alphanumeric() || "./~'\"$".contains(c));
    is_known(command) && (is_option || is_path) && !arguments.starts_with("/=")
}

fn line_magic(magic: &str) -> String {
    call_of(magic).unwrap_or_else(|| "pass".to_owned())
}

fn call_of(magic: &str) -> Option<String> {
    let (command, arguments) = first_word(magic);
    let call = format!("get_ipython().run_line_magic(\"{command}\", {})", literal(arguments));
    WITH_EFFECT.contains(&command).then_some(call)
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
            ("%%timeit\nx = 1", ""),
            ("%%writefile lab.py\nx = 1", "pass\nx = 1"),
            ("%%writefile a.py\nx = 1", "get_ipython().run_cell_magic(\"writefile\", \"a.py\", \"x = 1\\n\")\n# x = 1"),
            ("\n%%bash\nls", ""),
            ("ls -l\n", "pass"),
            ("cd data", "get_ipython().run_line_magic(\"cd\", \"data\")"),
            ("here = %pwd", "here = get_ipython().run_line_magic(\"pwd\", \"\")"),
            ("  x = 1\n  y = 2", "x = 1\ny = 2"),
            (">>> if x:\n...     y = 1", "if x:\n    y = 1"),
        ] {
            assert_eq!(python(cell), code);
        }
    }

    #[test]
    fn python_that_resembles_a_magic_stays() {
        let cells = ["x = (a\n  % b\n  != c)", "s = '''\n%d\n!\n'''", "x = a \\\n  % b", "x = 1  # why?", "x %= 2"];
        for cell in cells.into_iter().chain(["s = 'a=%d'", "cd = 3", "cd -= 1", "cat /= 2", "run (x)", "env"]) {
            assert_eq!(python(cell), cell);
        }
    }

    #[test]
    fn a_script_loses_only_what_is_plainly_ipythons() {
        let saved = "!pip install x\n%matplotlib inline\nx = 1\n";
        let expected = "pass  # IPython: !pip install x\npass  # IPython: %matplotlib inline\nx = 1\n";
        assert_eq!(script_without_magics(saved).unwrap(), expected);
        for script in ["x = 5\n%y\n", "s = '''\n!important\n'''\n", "x = (a\n%time)\n", "!= 3\n"] {
            assert_eq!(script_without_magics(script), None);
        }
    }
}
