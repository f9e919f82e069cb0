//! A notebook's written answers, for the teacher to read. They play no part in how it runs, nor in its digest.

use sealmark_formats::plan::TextCell;
use serde_json::Value as Json;

use super::NotebookCell;
use crate::intake::limits;

/// Every cell of text that is not known to be the teacher's, since a student may answer in a cell of their own.
pub fn of(cells: &[NotebookCell]) -> Vec<TextCell> {
    let mut found = Vec::new();
    let mut room = limits::NOTEBOOK_TEXT;
    for (number, cell) in (1..).zip(cells) {
        let Some(source) = &cell.source else { continue };
        if cell.cell_type == "code" || is_teachers(&cell.metadata) {
            continue;
        }
        let whole = source.whole();
        let label = cell.metadata["nbgrader"]["grade_id"].as_str().map(|id| cut(id, limits::CELL_LABEL));
        // An answer that was left empty is worth knowing of.
        if whole.trim().is_empty() && label.is_none() {
            continue;
        }
        let text = cut(whole.trim_end(), limits::CELL_TEXT);
        let size = text.len() + limits::CELL_LABEL;
        if size > room {
            let text = "[The text from here on is too long to show: open the notebook itself.]".to_owned();
            found.push(TextCell { number, label: None, text });
            break;
        }
        room -= size;
        found.push(TextCell { number, label, text });
    }
    found
}

/// nbgrader and otter lock the cells that hold the questions.
fn is_teachers(metadata: &Json) -> bool {
    metadata["nbgrader"]["solution"] != true
        && (metadata["editable"] == false || metadata["nbgrader"]["locked"] == true)
}

fn cut(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{} [cut: open the notebook for the rest]", &text[..end]),
        None => text.to_owned(),
    }
}
