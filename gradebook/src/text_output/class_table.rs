//! The table of the class's grades that ends a run.

use std::io::{self, Write};

use crate::class_results::{ClassResults, ScoredStudent, Tally};
use crate::remarks;
use crate::terminal::{Align, write_table};
use crate::wording::{count, shorten};

/// With more items than this, a column for each would not fit a terminal.
const MAX_ITEM_COLUMNS: usize = 6;
const MAX_NAME_CHARS: usize = 30;
const MAX_NOTE_CHARS: usize = 160;

pub fn write(class: &ClassResults, output: &mut dyn Write) -> io::Result<()> {
    let has_item_columns = (2..=MAX_ITEM_COLUMNS).contains(&class.policy.items.len());
    let items = if has_item_columns { class.policy.items.as_slice() } else { &[] };
    let mut columns = vec![("Student", Align::Left), ("Name", Align::Left)];
    columns.extend(items.iter().map(|item| (item.id.as_str(), Align::Right)));
    columns.extend([("Passed", Align::Right), ("Grade", Align::Right), ("Note", Align::Left)]);
    write_table(&columns, || class.students().map(|student| row(student, items.len())), output)?;

    let students = class.students().len();
    let withheld = class.students().filter(|student| student.withheld().is_some()).count();
    let graded = students - withheld;
    write!(output, "\n{}: {graded} graded, {withheld} withheld.", count(students, "student"))?;
    if let Some((mean, median)) = class.mean_and_median() {
        write!(output, " Mean {mean}, median {median}, out of {}.", class.policy.full_marks())?;
    }
    writeln!(output)?;
    if let Some(notice) = class.unisolated_notice() {
        writeln!(output, "{notice}")?;
    }
    Ok(())
}

fn row(student: ScoredStudent, item_columns: usize) -> Vec<String> {
    let name = student.info.name.as_deref().unwrap_or_default();
    let mut row = vec![student.info.id.clone(), shorten(name, MAX_NAME_CHARS)];
    for item in 0..item_columns {
        row.push(student.item_points(item).map(|points| points.to_string()).unwrap_or_default());
    }
    row.push(match student.tally() {
        Tally { counted: 0, .. } => String::new(),
        Tally { passed, counted } => format!("{passed}/{counted}"),
    });
    let decimals = student.policy().decimals;
    row.push(match student.grade() {
        Some(grade) => format!("{grade:.decimals$}"),
        None => "withheld".to_owned(),
    });
    row.push(note(student));
    row
}

fn note(student: ScoredStudent) -> String {
    let mut parts = match student.withheld() {
        Some(withheld) => vec![withheld.reason.clone()],
        None => remarks::on_grade(student),
    };
    if student.info.unlisted {
        parts.push("not on the roster".to_owned());
    }
    parts.extend(student.guesses().iter().cloned());
    shorten(&parts.join("; "), MAX_NOTE_CHARS)
}
