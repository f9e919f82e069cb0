//! What is known of Moodle's grading worksheet in any language. It is read as a roster, and filled in as an export.
//!
//! The titles are translated, but the order is fixed. Brackets mark what a worksheet may lack:
//! identifier, (name, e-mail and the like), status, (group), (marker), grade, maximum, (workflow), whether the grade can
//! be changed, time of the submission, (online text), time of the grade, (comments).

use std::collections::HashSet;

use super::name_match::{squashed, words};
pub use super::roster::name_column;
use crate::spreadsheet::Row;

/// The word and the number of `Participant 7731`.
pub fn participant(identifier: &str) -> Option<(&str, &str)> {
    let word = identifier.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((word.trim(), &identifier[word.len()..])).filter(|(_, number)| !number.is_empty())
}

/// The rows that are a participant's, without any that a teacher added, such as one of totals.
pub fn participant_rows(rows: &[Row], identifier_column: usize) -> Vec<&Row> {
    rows.iter().filter(|row| participant(row.cell(identifier_column)).is_some()).collect()
}

/// The first column in which most rows have one word and a number of their own.
pub fn identifier_column(header: &Row, body: &[Row]) -> Option<usize> {
    (0..header.cells.len()).find(|column| {
        let found: HashSet<(&str, &str)> = body.iter().filter_map(|row| participant(row.cell(*column))).collect();
        let words: HashSet<&str> = found.iter().map(|(word, _)| *word).collect();
        let is_word = |word: &&str| !word.is_empty() && !word.contains(|letter: char| letter.is_ascii_digit());
        found.len() * 2 > body.len() && words.len() == 1 && words.iter().all(is_word)
    })
}

/// The columns that have one and the same number in every row. The maximum is the last, in Moodle's order.
pub fn columns_of_one_number(body: &[&Row]) -> Vec<usize> {
    let Some(first) = body.first() else { return Vec::new() };
    let is_same_in_all = |column: &usize| body.iter().all(|row| row.cell(*column) == first.cell(*column));
    (0..first.cells.len()).filter(|column| is_number(first.cell(*column))).filter(is_same_in_all).collect()
}

/// The column before the maximum.
pub fn grade_column(body: &[&Row]) -> Option<usize> {
    let grade = columns_of_one_number(body).pop().filter(|maximum| *maximum >= 2)? - 1;
    body.iter().all(|row| row.cell(grade).is_empty() || is_number(row.cell(grade))).then_some(grade)
}

/// What tells a worksheet from a teacher's own list, in any language and any order of its columns.
pub fn has_both_times(header: &Row, body: &[&Row]) -> bool {
    (0..header.cells.len()).filter(|column| holds_times(body, *column)).count() >= 2
}

fn is_number(cell: &str) -> bool {
    cell.replace(',', ".").parse::<f64>().is_ok()
}

/// Moodle writes `-` for a time that has not come, and never nothing.
fn holds_times(body: &[&Row], column: usize) -> bool {
    let is_time = |cell: &str| cell.ends_with('-') && cell.len() <= 2 || cell.contains(':') && cell.contains("20");
    body.iter().all(|row| is_time(row.cell(column)))
}

/// The column after the time of the grade.
pub fn comments_column(header: &Row, body: &[&Row], grade_column: usize) -> Option<usize> {
    let after_times = (grade_column + 2..header.cells.len()).rfind(|column| holds_times(body, *column))? + 1;
    (!header.cell(after_times).is_empty()).then_some(after_times)
}

/// The cells of a row of which one is the student's group, if the assignment is for groups.
pub fn possible_groups(row: &Row, grade_column: usize) -> impl Iterator<Item = &str> {
    (grade_column.saturating_sub(2).max(1)..grade_column).map(|column| row.cell(column))
}

/// Whether two texts are one name. A download has lost the letters that a file's name cannot have.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let one = squashed(one);
    !one.is_empty() && one == squashed(other)
}

/// Whether a folder of the download can be this participant's, given that it has their number.
///
/// A group's folder has the group's number, which may be anyone's as well. So the names must have a word in common,
/// unless marking is blind and the folder has the `identifier_word` for a name.
pub fn can_be_folder_of(folder_name: &str, participant_name: &str, identifier_word: &str) -> bool {
    let is_blind = !identifier_word.is_empty() && squashed(folder_name).contains(&squashed(identifier_word));
    let own_words = words(participant_name);
    let shares_a_word = words(folder_name).iter().any(|word| own_words.contains(word));
    is_blind || shares_a_word || is_same_name(folder_name, participant_name)
}
