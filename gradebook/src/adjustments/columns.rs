//! The titles of `adjustments.csv`: which of its columns are sealmark's, and which are the teacher's own.

use sealmark_planner::table::Row;

use crate::wording::short_list;

const KNOWN: [&str; 10] =
    ["student", "extension", "days_late", "excused", "points", "item", "grade", "comment", "file", "line"];
/// Nobody expects these to change a grade, so they are ignored without a word.
const FOR_THE_TEACHER: [&str; 8] = ["name", "out_of", "note", "notes", "reason", "section", "marker", "grader"];

pub enum Column {
    /// One of [`KNOWN`].
    Known(&'static str),
    Ignored,
    Untitled,
}

pub struct Columns {
    columns: Vec<Column>,
    /// The titles of ignored columns that the teacher may have meant to count, such as `score`.
    doubtful: Vec<String>,
}

impl Columns {
    pub fn new(header: &Row) -> Result<Self, String> {
        if !has_student(header) {
            return Err(format!(
                "the first row must name the columns: `student`, and any of {}",
                KNOWN[1..].join(", ")
            ));
        }
        let names: Vec<String> = header.cells.iter().map(|title| column_name(title)).collect();
        let mut found = Self { columns: Vec::new(), doubtful: Vec::new() };
        for (index, name) in names.iter().enumerate() {
            let title = header.cell(index);
            let column = if let Some(known) = KNOWN.into_iter().find(|known| known == name) {
                if names[..index].contains(name) {
                    return Err(format!("two columns mean `{name}`: remove one"));
                }
                Column::Known(known)
            } else if title.is_empty() {
                Column::Untitled
            } else if title.starts_with('#') || FOR_THE_TEACHER.contains(&name.as_str()) {
                Column::Ignored
            } else if let Some(known) = misspelt(name) {
                return Err(format!("unknown column `{title}`: did you mean `{known}`? If not, put # before it"));
            } else {
                found.doubtful.push(format!("`{title}`"));
                Column::Ignored
            };
            found.columns.push(column);
        }
        Ok(found)
    }

    pub fn get(&self, index: usize) -> &Column {
        self.columns.get(index).unwrap_or(&Column::Untitled)
    }

    pub fn warning(&self) -> Option<String> {
        if self.doubtful.is_empty() {
            return None;
        }
        let titles = short_list(&self.doubtful);
        Some(format!("ignored, as your own columns: {titles}. Put # before a title to say that it is one"))
    }
}

pub fn has_student(row: &Row) -> bool {
    row.cells.iter().any(|title| column_name(title) == "student")
}

/// One title is not enough, since a comment may be the word `student`.
pub fn is_header(row: &Row) -> bool {
    has_student(row) && row.cells.iter().filter(|title| KNOWN.contains(&column_name(title).as_str())).count() > 1
}

/// The name in [`KNOWN`] that a title stands for, or else the title in the same style.
fn column_name(title: &str) -> String {
    let title = title.to_lowercase();
    let words: Vec<&str> =
        title.split([' ', '\u{a0}', '\n', '-', '_', '(', ')', '?', ':']).filter(|word| !word.is_empty()).collect();
    match words.join("_").as_str() {
        "id" | "student_id" | "studentid" => "student",
        "excuse" => "excused",
        "extension_days" => "extension",
        "late_days" | "dayslate" => "days_late",
        "comments" => "comment",
        other => other,
    }
    .to_owned()
}

/// The known name that is one slip away. Many words are that near to a short one, and `graded` is no slip.
fn misspelt(name: &str) -> Option<&'static str> {
    let is_slip = |known: &&str| known.len() > 4 && name != "graded" && strsim::damerau_levenshtein(name, known) == 1;
    KNOWN.into_iter().find(is_slip)
}
