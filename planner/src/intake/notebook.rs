//! Turns the code cells of a Jupyter notebook into the text of one Python file, which keeps the cells apart.
//!
//! ```text
//! # The code cells of the notebook "Lab 1.ipynb"
//! # %% cell 2
//! import math
//!
//! # %% cell 5 {"grade_id":"area"}
//! def area(r): ...
//! ```
//!
//! `analysis/notebook.py` reads this. All that decides how a notebook runs is in the text, so its digest covers it.

pub mod magics;
mod text_cells;

use sealmark_formats::plan::{Cell, TextCell};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

const HEADING: &str = "# The code cells of the notebook ";
/// IPython has these as built-ins, which a linter does not know.
const BUILTINS: [&str; 2] = ["display", "get_ipython"];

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
    #[serde(default)]
    metadata: Json,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

impl Text {
    fn whole(&self) -> String {
        let text = match self {
            Self::Whole(text) => text.clone(),
            Self::Lines(lines) => lines.concat(),
        };
        text.replace("\r\n", "\n").replace('\r', "\n")
    }
}

pub struct Contents {
    pub code: String,
    /// Where each code cell starts in `code`.
    pub cells: Vec<Cell>,
    pub text_cells: Vec<TextCell>,
}

/// `name` is the file that the code will stand in for, and `handed_in` what the student called the notebook.
pub fn read(json: &str, name: &str, handed_in: &str) -> Result<Contents, serde_json::Error> {
    let notebook: Notebook = serde_json::from_str(json)?;
    let notebook_cells = match (notebook.cells, notebook.worksheets) {
        (Some(cells), _) => cells,
        (None, Some(sheets)) => sheets.into_iter().filter_map(|sheet| sheet.cells).flatten().collect(),
        (None, None) => return Err(serde::de::Error::missing_field("cells")),
    };
    let mut lines = Vec::new();
    let mut cells = Vec::new();
    for (number, cell) in (1..).zip(&notebook_cells).filter(|(_, cell)| cell.cell_type == "code") {
        let Some(source) = &cell.source else { continue };
        lines.push(format!("# %% cell {number}{}", labels(&cell.metadata)));
        cells.push(Cell { number, line: lines.len() as u32 + 1 });
        lines.extend(magics::cell_lines(&source.whole(), name));
        lines.push(String::new());
    }
    let body = lines.join("\n");
    let heading = heading(handed_in, &body);
    for cell in &mut cells {
        cell.line += heading.len() as u32;
    }
    let code = format!("{}\n{body}\n", heading.join("\n"));
    Ok(Contents { code, cells, text_cells: text_cells::of(&notebook_cells) })
}

/// The text of a notebook of the teacher's, which lies at `path`.
pub fn own_code(json: &str, path: &str) -> Result<String, serde_json::Error> {
    let name = format!("{}.py", path.trim_end_matches(".ipynb"));
    Ok(read(json, &name, path)?.code)
}

/// What the student called the notebook, if this is the text of one.
pub fn handed_in_name(text: &str) -> Option<String> {
    serde_json::from_str(text.strip_prefix(HEADING)?.lines().next()?).ok()
}

/// The lines before the first cell. They are never run.
fn heading(handed_in: &str, body: &str) -> Vec<String> {
    let mut lines = vec![format!("{HEADING}{}", Json::from(handed_in))];
    // Nothing may come before an import from `__future__`.
    if !body.contains("__future__") {
        let is_needed = |name: &&str| body.contains(&format!("{name}(")) && !body.contains(&format!("def {name}("));
        lines.extend(BUILTINS.into_iter().filter(is_needed).map(|name| format!("{name} = print")));
    }
    lines
}

/// What nbgrader and otter need of a cell's metadata, as JSON after a space.
fn labels(metadata: &Json) -> String {
    let mut labels = Map::new();
    if let Some(id) = metadata["nbgrader"]["grade_id"].as_str() {
        labels.insert("grade_id".to_owned(), id.into());
    }
    let has_tag = metadata["tags"].as_array().is_some_and(|tags| tags.iter().any(|tag| tag == "otter_ignore"));
    if has_tag || metadata["otter"]["ignore"] == true {
        labels.insert("otter_ignore".to_owned(), true.into());
    }
    if let Some(tests) = metadata["otter"]["tests"].as_array() {
        labels.insert("otter_tests".to_owned(), tests.iter().filter_map(Json::as_str).collect());
    }
    if labels.is_empty() { String::new() } else { format!(" {}", Json::Object(labels)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_their_numbers_and_labels() {
        let json = r#"{"cells": [{"cell_type": "markdown", "source": "no"},
            {"cell_type": "code", "source": ["a = 1\n", "b = 2"]},
            {"cell_type": "code", "source": "display(a)", "metadata": {"nbgrader": {"grade_id": "x\n"}}}]}"#;
        let Contents { code: text, cells, .. } = read(json, "lab.py", "my \"lab\".ipynb").unwrap();
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(cells, [Cell { number: 2, line: 4 }, Cell { number: 3, line: 8 }]);
        assert_eq!((lines[3], lines[7]), ("a = 1", "display(a)"));
        assert_eq!(lines[6], r#"# %% cell 3 {"grade_id":"x\n"}"#);
        assert_eq!(handed_in_name(&text).unwrap(), "my \"lab\".ipynb");
        assert_eq!(handed_in_name("x = 1"), None);
    }
}
