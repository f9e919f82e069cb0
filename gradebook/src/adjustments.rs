//! `adjustments.csv`: the teacher's decisions about single students. sealmark only ever reads it.

mod row;

use std::path::{Path, PathBuf};

use sealmark_formats::plan;
use sealmark_planner::table::{self, Row};
use tracing::debug;

use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::student_index::{LookupError, StudentIndex};
use crate::wording::suggestion;
pub use row::Adjustment;
use row::AdjustmentRow;

const FILE_NAME: &str = "adjustments.csv";
const COLUMNS: [&str; 9] =
    ["student", "name", "extension", "days_late", "excused", "points", "item", "grade", "comment"];

#[derive(Debug)]
pub struct Adjustments {
    pub path: Option<PathBuf>,
    /// One for each student of the plan, in the same order.
    pub students: Vec<Adjustment>,
    pub warnings: Vec<String>,
}

impl Adjustments {
    /// Reads the chosen file, or else the one in the results folder or beside the policy or the tests folder.
    pub fn find(
        chosen: Option<&Path>,
        results_folder: Option<&Path>,
        policy: &Policy,
        plan: &plan::Header,
    ) -> Result<Self> {
        let path = match chosen {
            Some(path) => Some(path.to_owned()),
            None => locate([results_folder, policy.path.parent(), plan.bundle.parent()].into_iter().flatten())?,
        };
        let students = vec![Adjustment::default(); plan.students.len()];
        let mut adjustments = Self { path: path.clone(), students, warnings: Vec::new() };
        if let Some(path) = path {
            adjustments.read(&path, policy, plan)?;
            debug!(?path, "read the adjustments");
        }
        Ok(adjustments)
    }

    fn read(&mut self, path: &Path, policy: &Policy, plan: &plan::Header) -> Result<()> {
        let rows = table::read(path)?.rows;
        let is_header = |row: &Row| row.cells.iter().any(|cell| column_name(cell) == "student");
        let header_index = rows.iter().position(is_header).unwrap_or(0);
        let Some((header, rows)) = rows[header_index..].split_first() else { return Ok(()) };
        let columns = column_names(header).map_err(|problem| Error::line(path, header.line, problem))?;
        let index = StudentIndex::new(&plan.students);
        for row in rows {
            let mistake = |problem: String| Error::line(path, row.line, problem);
            let cells = AdjustmentRow::new(&columns, row).map_err(mistake)?;
            let name = cells.get("student").ok_or_else(|| mistake("this row names no student".into()))?;
            match index.find(name) {
                Ok(student) => cells.add_to(&mut self.students[student], &plan.items).map_err(mistake)?,
                // A student may have left the class, or be in another section's run.
                Err(error @ LookupError::Nobody { .. }) => {
                    self.warnings.push(mistake(format!("row ignored: {error}")).to_string());
                }
                Err(error @ LookupError::Several { .. }) => return Err(mistake(error.to_string())),
            }
            if policy.late.is_none() && cells.get("days_late").is_some() {
                let problem = "`days_late` has no effect, because the policy has no [late]";
                self.warnings.push(mistake(problem.into()).to_string());
            }
        }
        Ok(())
    }
}

/// Two files that differ are refused: either choice could lose a decision, and both could count one twice.
fn locate<'a>(folders: impl Iterator<Item = &'a Path>) -> Result<Option<PathBuf>> {
    let mut found = folders.map(|folder| folder.join(FILE_NAME)).filter(|path| path.exists());
    let Some(first) = found.next() else { return Ok(None) };
    for other in found.filter(|other| *other != first) {
        if table::read(&other)?.rows != table::read(&first)?.rows {
            let problem = format!("{} differs from this file: keep one, or choose with --adjustments", other.display());
            return Err(Error::file(&first, problem));
        }
    }
    Ok(Some(first))
}

/// The name in [`COLUMNS`] that a title stands for.
fn column_name(title: &str) -> String {
    let title = title.trim().to_lowercase().replace([' ', '-'], "_");
    match title.as_str() {
        "id" | "student_id" => "student".to_owned(),
        "excuse" => "excused".to_owned(),
        "extension_days" => "extension".to_owned(),
        "comments" => "comment".to_owned(),
        _ => title,
    }
}

/// The name of each column. One without a title has an empty name.
fn column_names(header: &Row) -> Result<Vec<String>, String> {
    let columns: Vec<String> = header.cells.iter().map(|title| column_name(title)).collect();
    if !columns.iter().any(|name| name == "student") {
        return Err(format!("the first row must name the columns: `student`, and any of {}", COLUMNS[2..].join(", ")));
    }
    for (index, name) in columns.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if !COLUMNS.contains(&name.as_str()) {
            return Err(format!("unknown column `{}`: {}", header.cells[index], suggestion(name, &COLUMNS)));
        }
        if columns[..index].contains(name) {
            return Err(format!("two columns mean `{name}`: remove one"));
        }
    }
    Ok(columns)
}
