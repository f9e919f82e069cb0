//! One row of `adjustments.csv`, and how it adds to what earlier rows said of its student.

use std::collections::BTreeMap;

use num_traits::{Signed, ToPrimitive};
use sealmark_formats::plan;
use sealmark_planner::table::Row;

use crate::policy::late::Extension;
use crate::rational::{self, Rational, integer};
use crate::wording::suggestion;

const MAX_NUMBER: i64 = 1_000_000;

/// All that the teacher has decided about one student.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Adjustment {
    pub extension: Option<Extension>,
    pub days_late: Option<u32>,
    pub excused: bool,
    /// Added to the grade, on its scale.
    pub points: Rational,
    /// Added to the points of the item with that index.
    pub item_points: BTreeMap<usize, Rational>,
    /// Stands in place of the computed grade, even of a withheld one.
    pub grade: Option<Rational>,
    pub comments: Vec<String>,
}

/// The cells of a row that are not empty, by their column's name. Each error is a message for the teacher.
pub struct AdjustmentRow<'a> {
    cells: BTreeMap<&'a str, &'a str>,
}

impl<'a> AdjustmentRow<'a> {
    pub fn new(columns: &'a [String], row: &'a Row) -> Result<Self, String> {
        let mut cells = BTreeMap::new();
        for (index, cell) in row.cells.iter().enumerate() {
            let cell = cell.trim();
            if cell.is_empty() {
                continue;
            }
            let Some(column) = columns.get(index).filter(|name| !name.is_empty()) else {
                return Err(format!("`{cell}` is under no column: put quotes around a text that has a comma"));
            };
            cells.insert(column.as_str(), cell);
        }
        Ok(Self { cells })
    }

    pub fn get(&self, column: &str) -> Option<&'a str> {
        self.cells.get(column).copied()
    }

    pub fn add_to(&self, adjustment: &mut Adjustment, items: &[plan::Item]) -> Result<(), String> {
        let extension =
            self.parse("extension", "days, a length like 36h, or a date like 2026-02-10", Extension::parse)?;
        set_once("extension", &mut adjustment.extension, extension)?;

        let days_late = self.parse("days_late", "a whole number of days", parse_days)?;
        set_once("days_late", &mut adjustment.days_late, days_late)?;

        let grade = self.parse("grade", "a number from 0 up", parse_grade)?;
        set_once("grade", &mut adjustment.grade, grade)?;

        let excused = self.parse("excused", "yes or no", parse_yes_or_no)?.unwrap_or(false);
        adjustment.excused |= excused;

        if let Some(comment) = self.get("comment") {
            adjustment.comments.push(comment.to_owned());
        }

        let points = self.parse("points", "a number like 2.5 or -1", parse_number)?.unwrap_or_default();
        match self.get("item") {
            None => adjustment.points += points,
            Some(name) => {
                self.check_is_about_one_item(excused)?;
                *adjustment.item_points.entry(item_index(name, items)?).or_default() += points;
            }
        }
        Ok(())
    }

    /// The column's value, if it has one. `form` tells the teacher what to write there.
    fn parse<T>(&self, column: &str, form: &str, parser: fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        let Some(cell) = self.get(column) else { return Ok(None) };
        match parser(cell) {
            Some(value) => Ok(Some(value)),
            None => Err(format!("`{column}` is `{cell}`: write {form}")),
        }
    }

    fn check_is_about_one_item(&self, excused: bool) -> Result<(), String> {
        let filled = ["extension", "days_late", "grade"].into_iter().find(|column| self.get(column).is_some());
        match filled.or(excused.then_some("excused")) {
            Some(column) => Err(format!("`{column}` is for the whole assignment: give it a row without `item`")),
            None => Ok(()),
        }
    }
}

fn item_index(name: &str, items: &[plan::Item]) -> Result<usize, String> {
    let names: Vec<&str> = items.iter().map(|item| item.name.as_str()).collect();
    let index = names.iter().position(|item| *item == name);
    index.ok_or_else(|| format!("no item is named `{name}`: {}", suggestion(name, &names)))
}

fn set_once<T: PartialEq>(column: &str, slot: &mut Option<T>, value: Option<T>) -> Result<(), String> {
    let Some(value) = value else { return Ok(()) };
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(format!("an earlier row gives this student another `{column}`: keep one"));
    }
    *slot = Some(value);
    Ok(())
}

/// A spreadsheet may write a true minus sign.
fn parse_number(cell: &str) -> Option<Rational> {
    rational::parse(&cell.replace('−', "-")).filter(|number| number.abs() <= integer(MAX_NUMBER))
}

fn parse_days(cell: &str) -> Option<u32> {
    parse_number(cell).filter(Rational::is_integer)?.to_u32()
}

fn parse_grade(cell: &str) -> Option<Rational> {
    parse_number(cell).filter(|grade| !grade.is_negative())
}

fn parse_yes_or_no(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" | "x" | "ex" | "excused" => Some(true),
        "no" | "n" | "false" | "0" => Some(false),
        _ => None,
    }
}
