//! Finds columns and reads numbers in a sheet that the teacher downloaded from an LMS.

use num_traits::Signed;
use sealmark_planner::table::Row;

use crate::rational::{self, Rational};

/// The column with this title, in any letter case.
pub fn find_column(header: &Row, title: &str) -> Option<usize> {
    header.cells.iter().position(|cell| cell.trim().to_lowercase() == title.to_lowercase())
}

/// An assignment's points, if they are above 0.
///
/// In any locale, the last point or comma is the decimal mark, and the others group digits.
pub fn parse_maximum(cell: &str) -> Option<Rational> {
    let (whole_part, decimals) = cell.rsplit_once(['.', ',']).unwrap_or((cell, ""));
    let whole_part = whole_part.replace(['.', ',', ' ', '\u{a0}', '\u{202f}'], "");
    rational::parse_cell(&format!("{whole_part}.{decimals}")).filter(Signed::is_positive)
}
