//! `adjustments.csv`: the teacher's decisions about single students. sealmark only ever reads it.

mod columns;
mod comment;
mod row;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use sealmark_formats::plan;
use sealmark_planner::table;
use tracing::debug;

use crate::error::{Error, Result};
use crate::policy::Policy;
use crate::student_index::{LookupError, StudentIndex};
use columns::Columns;
pub use comment::Comment;
pub use row::Adjustment;
use row::AdjustmentRow;

const FILE_NAME: &str = "adjustments.csv";
const SHEET_ENDINGS: [&str; 7] = [".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers"];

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
        let folders: Vec<&Path> =
            [results_folder, policy.path.parent(), plan.bundle.parent()].into_iter().flatten().collect();
        let path = match chosen {
            Some(path) => Some(path.to_owned()),
            None => locate(&folders)?,
        };
        let students = vec![Adjustment::default(); plan.students.len()];
        let mut adjustments = Self { path: path.clone(), students, warnings: Vec::new() };
        if chosen.is_none() {
            adjustments.warnings.extend(unread_look_alike(&folders, path.as_deref()));
        }
        if let Some(path) = path {
            adjustments.read(&path, policy, plan)?;
            debug!(?path, "read the adjustments");
        }
        Ok(adjustments)
    }

    fn read(&mut self, path: &Path, policy: &Policy, plan: &plan::Header) -> Result<()> {
        let mut rows = table::read(path)?.rows;
        // Rules and fences, such as `-----`.
        rows.retain(|row| row.cells.iter().any(|cell| cell.contains(char::is_alphanumeric)));
        let first_header =
            rows.iter().position(columns::is_header).or_else(|| rows.iter().position(columns::has_student));
        let index = StudentIndex::new(&plan.students);
        let mut header = None;
        let mut lines_with_points = HashMap::new();
        for row in &rows[first_header.unwrap_or(0)..] {
            let mistake = |problem: String| Error::line(path, row.line, problem);
            let mut warn = |problem: String| self.warnings.push(mistake(problem).to_string());
            // The titles may come again, as when a sheet of marks is pasted below the other rows.
            let Some(columns) = header.as_ref().filter(|_| !columns::is_header(row)) else {
                let columns = Columns::new(row).map_err(mistake)?;
                columns.warning().into_iter().for_each(&mut warn);
                header = Some(columns);
                continue;
            };
            let cells = AdjustmentRow::new(columns, row).map_err(mistake)?;
            let name = cells.get("student").ok_or_else(|| mistake("this row names no student".into()))?;
            match index.find_student_or_group(name) {
                Ok(students) => {
                    for student in students {
                        cells.add_to(&mut self.students[student], &policy.items).map_err(mistake)?;
                    }
                }
                // A student may have left the class, or be in another section's run.
                Err(error @ LookupError::Nobody { .. }) => warn(format!("row ignored: {error}")),
                Err(error @ LookupError::Several { .. }) => return Err(mistake(error.to_string())),
            }
            if policy.late.is_none() && cells.get("days_late").is_some() {
                warn("`days_late` has no effect, because the policy has no [late]".into());
            }
            if cells.get("points").is_some()
                && let Some(earlier) = lines_with_points.insert(cells, row.line)
            {
                warn(format!(
                    "this row repeats line {earlier}, and its points count twice: remove one, or add a comment"
                ));
            }
        }
        Ok(())
    }
}

/// Two files that differ are refused: either choice could lose a decision, and both could count one twice.
fn locate(folders: &[&Path]) -> Result<Option<PathBuf>> {
    let mut found = folders.iter().map(|folder| folder.join(FILE_NAME)).filter(|path| path.exists());
    let Some(first) = found.next() else { return Ok(None) };
    for other in found.filter(|other| *other != first) {
        if table::read(&other)?.rows != table::read(&first)?.rows {
            let problem = format!("{} differs from this file: keep one, or choose with --adjustments", other.display());
            return Err(Error::file(&first, problem));
        }
    }
    Ok(Some(first))
}

/// Warns of a file such as `adjustments.xlsx` or `Adjustments (1).csv` that was saved later than the one that is read.
fn unread_look_alike(folders: &[&Path], in_use: Option<&Path>) -> Option<String> {
    let saved_at = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let looks_alike = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let lower = name.to_lowercase();
        name != FILE_NAME && lower.starts_with("adjustment") && SHEET_ENDINGS.iter().any(|end| lower.ends_with(end))
    };
    // Joining `.` makes the empty parent of a bare file name a folder that can be listed.
    let entries = folders.iter().filter_map(|folder| fs::read_dir(folder.join(".")).ok()).flatten().flatten();
    let latest = entries.filter(looks_alike).map(|entry| entry.path()).max_by_key(|path| saved_at(path))?;
    let is_later = saved_at(&latest) > in_use.and_then(saved_at);
    let shown: PathBuf = latest.components().collect();
    is_later.then(|| format!("{} is not read: save it as {FILE_NAME}, or name it with --adjustments", shown.display()))
}
