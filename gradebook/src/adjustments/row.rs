//! One row of `adjustments.csv`, and how it adds to what earlier rows said of its student.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::{Signed, ToPrimitive};
use sealmark_planner::table::Row;

use super::columns::{Column, Columns};
use super::comment::Comment;
use crate::policy::ItemPolicy;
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
    /// The items that some row gave 0 points or more. A deduction alone does not mark a manual item.
    pub marked_items: BTreeSet<usize>,
    /// Stands in place of the computed grade, even of a withheld one.
    pub grade: Option<Rational>,
    pub comments: Vec<Comment>,
}

/// The cells of a row that are not empty, by their column's name. Each error is a message for the teacher.
#[derive(PartialEq, Eq, Hash)]
pub struct AdjustmentRow<'a> {
    cells: BTreeMap<&'a str, &'a str>,
}

impl<'a> AdjustmentRow<'a> {
    pub fn new(columns: &Columns, row: &'a Row) -> Result<Self, String> {
        let mut cells = BTreeMap::new();
        for (index, cell) in row.cells.iter().enumerate() {
            let cell = cell.trim();
            if cell.is_empty() {
                continue;
            }
            match columns.get(index) {
                Column::Known(name) => {
                    cells.insert(*name, cell);
                }
                Column::Ignored => {}
                Column::Untitled => {
                    return Err(format!("`{cell}` is under no column: put quotes around a text that has a comma"));
                }
            }
        }
        Ok(Self { cells })
    }

    pub fn get(&self, column: &str) -> Option<&'a str> {
        self.cells.get(column).copied()
    }

    pub fn add_to(&self, adjustment: &mut Adjustment, items: &[ItemPolicy]) -> Result<(), String> {
        let form = "days, a length like 36h, or a date that can mean only one day, like 2026-02-10 or 10 Feb 2026";
        let extension = self.parse("extension", form, parse_extension)?;
        set_once("extension", &mut adjustment.extension, extension)?;

        let days_late = self.parse("days_late", "a whole number of days", parse_days)?;
        set_once("days_late", &mut adjustment.days_late, days_late)?;

        let grade = self.parse("grade", "a number from 0 up", parse_grade)?;
        set_once("grade", &mut adjustment.grade, grade)?;

        let excused = self.parse("excused", "yes or no", parse_yes_or_no)?.unwrap_or(false);
        adjustment.excused |= excused;

        let item = self.get("item").map(|name| item_index(name, items)).transpose()?;
        if item.is_some() {
            self.check_is_about_one_item(excused)?;
        }
        adjustment.comments.extend(self.comment(item.map(|index| &items[index]))?);

        let Some(points) = self.parse("points", "a number like 2.5 or -1", parse_number)? else { return Ok(()) };
        let Some(item) = item else {
            adjustment.points += points;
            return Ok(());
        };
        if !points.is_negative() {
            adjustment.marked_items.insert(item);
        }
        *adjustment.item_points.entry(item).or_default() += points;
        Ok(())
    }

    fn comment(&self, item: Option<&ItemPolicy>) -> Result<Option<Comment>, String> {
        let line = self.parse("line", "the number of one line, from 1", parse_line)?;
        let Some(text) = self.get("comment") else { return Ok(None) };
        let text = match item {
            Some(item) if item.is_manual && line.is_none() => format!("{}: {text}", item.title),
            _ => text.to_owned(),
        };
        Ok(Some(Comment { text, file: self.get("file").map(str::to_owned), line }))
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

fn item_index(name: &str, items: &[ItemPolicy]) -> Result<usize, String> {
    let names: Vec<&str> = items.iter().map(|item| item.id.as_str()).collect();
    let index = names.iter().position(|item| *item == name);
    let index = index.or_else(|| names.iter().position(|item| item.to_lowercase() == name.to_lowercase()));
    let titled: Vec<usize> =
        (0..items.len()).filter(|index| items[*index].title.to_lowercase() == name.to_lowercase()).collect();
    let index = index.or(titled.first().copied().filter(|_| titled.len() == 1));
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

fn parse_number(cell: &str) -> Option<Rational> {
    rational::parse_cell(cell).filter(|number| number.abs() <= integer(MAX_NUMBER))
}

fn parse_extension(cell: &str) -> Option<Extension> {
    match parse_number(cell) {
        Some(days) => Extension::days(days.to_f64()?),
        None => Extension::parse(cell),
    }
}

fn parse_line(cell: &str) -> Option<usize> {
    parse_number(cell).filter(|line| line.is_integer() && line.is_positive())?.to_usize()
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
