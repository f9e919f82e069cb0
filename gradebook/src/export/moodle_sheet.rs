//! The layout of a Moodle grading worksheet, and whose grade each of its rows gets.

use sealmark_formats::plan::Student;
use sealmark_planner::intake::moodle_worksheet::{
    self as worksheet, can_be_folder_of, is_same_name, participant, participant_rows,
};
use sealmark_planner::table::Row;

use super::lms_sheet::find_column;
use crate::cells::Cell;
use crate::class_results::ClassResults;
use crate::lms_match::{LmsPerson, Matching, PeopleIndex};
use crate::rational;

/// Titles follow the teacher's language, so a column that is not found by title is found by what it holds, or by
/// its place. Only their places tell the empty columns of the grade and the comments apart.
pub struct MoodleSheet<'a> {
    pub header: &'a Row,
    pub student_rows: Vec<&'a Row>,
    pub grade: usize,
    pub maximum: usize,
    pub comments: Option<usize>,
    identifier: usize,
    name: usize,
    /// The columns between the name and this one hold other names of the student, such as an e-mail address.
    status: usize,
    group: Option<usize>,
}

impl<'a> MoodleSheet<'a> {
    /// `None` if there is no column for the grade.
    pub fn new(rows: &'a [Row], grade_title: Option<&str>) -> Option<Self> {
        let by_title = |(index, row)| Some((index, find_column(row, grade_title.unwrap_or("Grade"))?));
        let (header_index, grade) = match rows.iter().enumerate().find_map(by_title) {
            None if grade_title.is_none() => find_by_place(rows)?,
            found => found?,
        };
        let header = &rows[header_index];
        let body = &rows[header_index + 1..];
        let identifier =
            find_column(header, "Identifier").or_else(|| worksheet::identifier_column(header, body)).unwrap_or(0);
        let student_rows = participant_rows(body, identifier);
        let mut possible_maximums = worksheet::columns_of_one_number(&student_rows);
        possible_maximums.retain(|column| *column != grade);
        let likeliest_maximum = if let [only] = possible_maximums[..] { only } else { grade + 1 };
        let maximum = find_column(header, "Maximum Grade").unwrap_or(likeliest_maximum);
        let is_in_order = identifier == 0 && maximum == grade + 1;
        let comments = find_column(header, "Feedback comments")
            .or_else(|| worksheet::comments_column(header, &student_rows, grade).filter(|_| is_in_order));
        Some(Self {
            header,
            student_rows,
            grade,
            maximum,
            comments,
            identifier,
            name: find_column(header, "Full name").or_else(|| worksheet::name_column(header)).unwrap_or(identifier + 1),
            status: find_column(header, "Status").unwrap_or(grade),
            group: find_column(header, "Group"),
        })
    }

    pub fn matching(&self, class: &ClassResults) -> Matching {
        let people: Vec<LmsPerson> = self.student_rows.iter().map(|row| self.person(row)).collect();
        let index = PeopleIndex::new(class, &people);
        Matching::new(class, people.len(), |student| self.recipients(student, index.find(student)))
    }

    /// The rows that get this student's grade. Without a roster, a group is one "student", with the group's number.
    fn recipients(&self, student: &Student, found: Option<usize>) -> Vec<usize> {
        let Some((position, name)) = found.zip(student.name.as_deref()) else {
            return found.map_or_else(|| self.members_of(student), |position| vec![position]);
        };
        let row = self.student_rows[position];
        if is_same_name(name, row.cell(self.name)) {
            return vec![position];
        }
        let members = self.members_of(student);
        if !members.is_empty() {
            return members;
        }
        let (word, number) = participant(row.cell(self.identifier)).unwrap_or_default();
        let is_by_number = student.lms_id.as_deref() == Some(number);
        if is_by_number && !can_be_folder_of(name, row.cell(self.name), word) { Vec::new() } else { vec![position] }
    }

    /// The rows of the one group that has this student's name.
    fn members_of(&self, student: &Student) -> Vec<usize> {
        let name = student.name.as_ref().unwrap_or(&student.id);
        let mut members = Vec::new();
        for (position, row) in self.student_rows.iter().enumerate() {
            let cells = match self.group {
                Some(column) => vec![row.cell(column)],
                None => {
                    worksheet::possible_groups(row, self.grade).filter(|cell| *cell != row.cell(self.name)).collect()
                }
            };
            members.extend(cells.into_iter().find(|cell| is_same_name(cell, name)).map(|group| (position, group)));
        }
        // `Team 1.1` and `Team 11` have the same letters.
        if members.iter().any(|(_, group)| *group != members[0].1) {
            members.retain(|(_, group)| group == name);
        }
        members.into_iter().map(|(position, _)| position).collect()
    }

    fn person(&self, row: &'a Row) -> LmsPerson<'a> {
        let (_, number) = participant(row.cell(self.identifier)).unwrap_or_default();
        LmsPerson {
            lms_id: number.to_owned(),
            aliases: (self.name + 1..self.status).map(|column| row.cell(column)).collect(),
            name: row.cell(self.name).to_owned(),
        }
    }

    /// The row as it came. Moodle compares the grade and the comment with its own, and reads no student's text.
    pub fn copy_row(&self, row: &Row) -> Vec<Cell> {
        let width = self.header.cells.len();
        // A comment that is not given back exactly would be replaced, so the likeliest column is spared in any case.
        let comments = self.comments.unwrap_or(width - 1);
        let mut cells = Vec::new();
        for column in 0..width.max(row.cells.len()) {
            let text = row.cells.get(column).cloned().unwrap_or_default();
            let is_grade = column == self.grade && rational::parse(&text).is_some();
            cells.push(if is_grade || column == comments { Cell::Verbatim(text) } else { Cell::Text(text) });
        }
        cells
    }
}

/// The index of the header, which is above the rows of participants, and the grade's column.
fn find_by_place(rows: &[Row]) -> Option<(usize, usize)> {
    // A title such as `Lab 2` ends in a number too, but stands alone.
    let first = rows.iter().position(|row| !row.cell(1).is_empty() && participant(row.cell(0)).is_some())?;
    let header_index = rows[..first].iter().rposition(|row| !row.cell(0).is_empty())?;
    let grade = worksheet::grade_column(&participant_rows(&rows[first..], 0))?;
    (grade < rows[header_index].cells.len()).then_some((header_index, grade))
}
