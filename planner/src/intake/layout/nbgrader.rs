//! Reads nbgrader's `submitted/` folder: `<id>/<assignment>/`, with the time of handing in in `timestamp.txt`.

use jiff::civil::DateTime;

use super::found::{FoundSubmission, take_metadata};
use crate::intake::file_tree::Node;
use crate::text;

const TIMESTAMP: &str = "timestamp.txt";

/// Anyone's folder for this assignment shows the layout, and so does a timestamp in that of another.
pub fn recognises(nodes: &[Node], assignment: &str) -> bool {
    let mut inner = nodes.iter().filter(|node| node.is_folder()).flat_map(|node| node.children().unwrap_or_default());
    inner.any(|node| node.is_folder() && (node.name == assignment || node.holds(TIMESTAMP)))
}

/// A student who has handed in only other assignments has no submission.
pub fn read(nodes: Vec<Node>, assignment: &str) -> Result<Vec<FoundSubmission>, String> {
    let mut submissions = Vec::new();
    for student in nodes.into_iter().filter(|node| node.is_folder() && node.holds(assignment)) {
        let unreadable = |error| format!("{} {error}", student.name);
        let folders = student.children().map_err(unreadable)?;
        let Some(folder) = folders.into_iter().find(|node| node.name == assignment) else { continue };
        let mut parts = folder.children().map_err(unreadable)?;
        let timestamp = text::decode(&take_metadata(&mut parts, TIMESTAMP).unwrap_or_default()).text;

        let mut submission = FoundSubmission { label: student.name.clone(), ..FoundSubmission::default() };
        submission.student.id = student.name;
        submission.student.submitted = parse_timestamp(&timestamp);
        if submission.student.submitted.is_none() && !timestamp.trim().is_empty() {
            submission.student.notes.push(format!("{TIMESTAMP} holds no time, so lateness is not known"));
        }
        for part in parts {
            let name = part.name.clone();
            submission.add(part, &name);
        }
        submissions.push(submission);
    }
    Ok(submissions)
}

/// `2015-02-01 09:28:58.749302 America/Los_Angeles` in RFC 3339. nbgrader takes a time with no zone to be UTC.
fn parse_timestamp(text: &str) -> Option<String> {
    let mut words = text.split_whitespace();
    let time: DateTime = format!("{}T{}", words.next()?, words.next()?).parse().ok()?;
    Some(match time.in_tz(words.next().unwrap_or("UTC")) {
        Ok(zoned) => zoned.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        // Such as `PST`, which names no one zone.
        Err(_) => time.strftime("%Y-%m-%dT%H:%M:%S").to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_keeps_its_zone() {
        for (written, read) in [
            ("2015-02-01 09:28:58.749302 America/Los_Angeles\n", Some("2015-02-01T09:28:58-08:00")),
            ("2015-02-01 09:28:58 UTC", Some("2015-02-01T09:28:58+00:00")),
            ("2015-02-01 09:28:58 PST", Some("2015-02-01T09:28:58")),
            ("yesterday evening", None),
        ] {
            assert_eq!(parse_timestamp(written).as_deref(), read);
        }
    }
}
