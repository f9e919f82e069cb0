//! Reads Brightspace's download: `<user>-<folder> - <name> - Feb 3, 2026 914 PM`, as a folder or before ` - <file>`.

mod uploads;

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use sealmark_formats::plan::Absence;

use super::found::{FoundSubmission, Recognised, group, is_number};
use crate::intake::file_names::listed;
use crate::intake::file_tree::Node;
use crate::intake::name_match::words;
use uploads::Upload;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

struct Part {
    /// The name, after a student number on some sites.
    fields: Vec<String>,
    date: String,
    file: String,
}

pub fn recognises(name: &str) -> bool {
    parse(name).is_some()
}

pub fn read(nodes: Vec<Node>) -> Recognised {
    let (groups, mut rest) = group(nodes, parse);
    rest.retain(|node| node.name != "index.html");
    Recognised { submissions: groups.into_iter().map(|((user, _), parts)| submission(&user, parts)).collect(), rest }
}

fn submission(user: &str, parts: Vec<(Part, Node)>) -> FoundSubmission {
    let attempts: BTreeSet<_> = parts.iter().map(|(part, _)| (time(&part.date), part.date.clone())).collect();
    let mut submission = FoundSubmission::from_lms(user, None);
    if attempts.len() > 1 && attempts.iter().any(|(time, _)| time.is_none()) {
        let dates = listed(attempts.iter().map(|(_, date)| date));
        submission.student.absence =
            Some(Absence::Review(format!("cannot tell the latest of the attempts {dates}: keep one")));
    } else {
        submission.note_attempts(attempts.len());
    }
    let mut uploads = Vec::new();
    for (time, date) in attempts.iter().rev() {
        let mut nodes = Vec::new();
        for (part, node) in parts.iter().filter(|(part, _)| part.date == *date) {
            let (numbers, names): (Vec<_>, Vec<_>) =
                part.fields.iter().cloned().partition(|field| field.contains(|c: char| c.is_ascii_digit()));
            submission.student.name = Some(names.join(" - ")).filter(|name| !name.is_empty());
            submission.student.aliases = numbers;
            nodes.push((part.file.clone(), node.clone()));
        }
        uploads.push(Upload { time: *time, nodes });
    }
    uploads::add_up(&mut submission, uploads);
    submission
}

/// The user's and the assignment's numbers, and the rest.
fn parse(entry: &str) -> Option<((String, String), Part)> {
    let fields: Vec<_> = entry.split("- ").collect();
    let (user, folder) =
        fields[0].trim().split_once('-').filter(|(user, folder)| is_number(user) && is_number(folder))?;
    let is_date = |field: &&str| words(field).len() >= 4 && words(field).iter().any(|word| is_year(word));
    let date_position = 2 + fields.get(2..)?.iter().position(is_date)?;
    let names = fields[1..date_position].iter().map(|field| field.trim().to_owned()).collect();
    let part = Part {
        fields: names,
        date: fields[date_position].trim().to_owned(),
        file: fields[date_position + 1..].join("- "),
    };
    Some(((user.to_owned(), folder.to_owned()), part))
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.starts_with("20") && is_number(word)
}

/// Reads a date with an English month, in either order of day and month. The time has lost its colon.
fn time(date: &str) -> Option<DateTime> {
    let words = words(date);
    let month = words.iter().find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)))? + 1;
    let numbers: Vec<i16> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let (day, year, hour, minute) = match numbers[..] {
        [day, year, clock] => (day, year, clock / 100, clock % 100),
        [day, year, hour, minute] => (day, year, hour, minute),
        _ => return None,
    };
    let hour = match words.last()?.as_str() {
        "am" => hour % 12,
        "pm" => hour % 12 + 12,
        _ => hour,
    };
    DateTime::new(year, month as i8, day.try_into().ok()?, hour.try_into().ok()?, minute.try_into().ok()?, 0, 0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_no_colon() {
        for (date, iso) in [
            ("Feb 3, 2026 914 PM", "2026-02-03T21:14:00"),
            ("Feb 3, 2026 1205 AM", "2026-02-03T00:05:00"),
            ("13 October 2026 2026", "2026-10-13T20:26:00"),
        ] {
            assert_eq!(time(date).unwrap().to_string(), iso);
        }
    }
}
