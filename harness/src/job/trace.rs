//! Tracebacks of the student's own lines. Their text comes from the host's copy, never from the student side.

use std::collections::BTreeMap;

use sealmark_formats::frame::TraceLine;
use sealmark_formats::plan::Cell;
use sealmark_planner::intake::handed_in_name;

use super::outcome::cut;
use crate::process::judge::messages::StackFrame;

const MAX_LINES: usize = 12;
const LINE_CHARS: usize = 200;
/// What Python calls a file's top level.
const TOP_LEVEL: &str = "<module>";
/// How `faulthandler` starts the stack that it prints as the process ends.
const DUMP_START: &[u8] = b"Fatal Python error: ";
const DUMP_BYTES: usize = 1 << 16;

/// The student's source files, by path.
#[derive(Default)]
pub struct Sources(BTreeMap<String, SourceFile>);

struct SourceFile {
    text: String,
    /// For a notebook.
    cells: Vec<Cell>,
    /// What the student called the notebook.
    notebook: Option<String>,
}

impl Sources {
    pub fn insert(&mut self, path: String, text: String, cells: Vec<Cell>) {
        let notebook = handed_in_name(&text).map(|name| cut(&name, LINE_CHARS));
        self.0.insert(path, SourceFile { text, cells, notebook });
    }

    pub fn is_notebook(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|file| file.notebook.is_some())
    }

    /// Puts the name of each notebook in place of the name under which its code runs, which the student never saw.
    pub fn name_notebooks(&self, message: &mut String) {
        for (path, file) in &self.0 {
            if let Some(notebook) = &file.notebook {
                *message = replace_word(message, path, notebook);
            }
        }
    }

    /// Each path with its text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, file)| (path.as_str(), file.text.as_str()))
    }

    /// `None` if the student wrote no such line.
    pub fn line(&self, path: &str, number: u32) -> Option<TraceLine> {
        let file = self.0.get(path)?;
        let text = file.text.split('\n').nth(number.checked_sub(1)? as usize)?;
        let cell = file.cells.iter().rfind(|cell| cell.line <= number);
        Some(TraceLine {
            file: path.to_owned(),
            line: number,
            cell: cell.map(|cell| format!("cell {}, line {}", cell.number, number - cell.line + 1)),
            notebook: file.notebook.clone(),
            text: Some(cut(text.trim(), LINE_CHARS)),
            ..TraceLine::default()
        })
    }

    /// The innermost of the student's own lines in a stack, outermost first.
    pub fn trace(&self, stack: &[StackFrame]) -> Vec<TraceLine> {
        let mut lines: Vec<_> = stack.iter().rev().filter_map(|frame| self.line_of(frame)).take(MAX_LINES).collect();
        lines.reverse();
        lines
    }

    fn line_of(&self, frame: &StackFrame) -> Option<TraceLine> {
        let line = self.line(&frame.path, frame.line)?;
        let function = (frame.function != TOP_LEVEL).then(|| cut(&frame.function, LINE_CHARS));
        let repeats = (frame.repeats > 0).then_some(frame.repeats);
        Some(TraceLine { function, repeats, ..line })
    }
}

fn replace_word(text: &str, old: &str, new: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(old) {
        let end = start + old.len();
        if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            replaced.push_str(&text[copied..start]);
            replaced.push_str(new);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

/// Words to put after a message, such as ` (lab.py, line 3)`.
pub fn place(line: Option<&TraceLine>) -> String {
    match line {
        Some(TraceLine { file, cell: Some(cell), .. }) => format!(" ({file}, {cell})"),
        Some(TraceLine { file, line, .. }) => format!(" ({file}, line {line})"),
        None => String::new(),
    }
}

/// Removes the stack that Python printed as it was ended, and returns it outermost first, with recursion folded.
pub fn take_dumped_stack(stderr: &mut Vec<u8>) -> Vec<StackFrame> {
    let Some(start) = stderr.windows(DUMP_START.len()).rposition(|window| window == DUMP_START) else {
        return Vec::new();
    };
    let mut dump = stderr.split_off(start);
    dump.truncate(DUMP_BYTES);

    let mut stack: Vec<StackFrame> = Vec::new();
    for frame in String::from_utf8_lossy(&dump).lines().rev().filter_map(read_dumped_frame) {
        let is_same = |other: &&mut StackFrame| {
            other.path == frame.path && other.line == frame.line && other.function == frame.function
        };
        match stack.iter_mut().find(is_same) {
            Some(earlier) => earlier.repeats += 1,
            None => stack.push(frame),
        }
    }
    stack
}

/// Reads `  File "lab.py", line 3 in search`.
fn read_dumped_frame(text: &str) -> Option<StackFrame> {
    let (path, rest) = text.strip_prefix("  File \"")?.rsplit_once("\", line ")?;
    let (line, function) = rest.split_once(" in ")?;
    Some(StackFrame { path: path.to_owned(), line: line.parse().ok()?, function: function.to_owned(), repeats: 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_is_taken_off_stderr_and_its_recursion_folded() {
        let recursion = "  File \"lab.py\", line 2 in down\n".repeat(3);
        let dump = format!("Fatal Python error: Aborted\n\n{recursion}  File \"/lib/session.py\", line 9 in call\n");
        let mut stderr = format!("mine\n{dump}").into_bytes();
        let mut sources = Sources::default();
        sources.insert("lab.py".to_owned(), "def down():\n    down()\n".to_owned(), Vec::new());

        let trace = sources.trace(&take_dumped_stack(&mut stderr));

        assert_eq!(stderr, b"mine\n");
        let [line] = trace.as_slice() else { panic!("{trace:?}") };
        assert_eq!((line.text.as_deref(), line.repeats), (Some("down()"), Some(2)));
        assert_eq!(place(Some(line)), " (lab.py, line 2)");
    }

    #[test]
    fn a_line_of_a_notebook_is_placed_in_its_cell() {
        let mut sources = Sources::default();
        let cells = vec![Cell { number: 1, line: 1 }, Cell { number: 4, line: 2 }];
        sources.insert("lab.py".to_owned(), "a\nb\nc".to_owned(), cells);
        assert_eq!(place(sources.line("lab.py", 3).as_ref()), " (lab.py, cell 4, line 2)");
        assert!(sources.line("lab.py", 0).is_none());
        assert!(sources.line("lab.py", 4).is_none());
    }
}
