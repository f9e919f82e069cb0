//! Reads Gradescope's export: `submission_<id>/` folders, and `submission_metadata.yml` to say whose each is.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use jiff::Timestamp;
use sealmark_formats::plan::Group;
use yaml_rust2::parser::{Event, Parser};

use super::found::{FoundSubmission, Recognised, take_metadata};
use crate::intake::file_tree::Node;
use crate::text;

const METADATA: &str = "submission_metadata.yml";

#[derive(Default)]
struct Details {
    /// Each submitter's `name`, `sid` and `email`, by position.
    submitters: BTreeMap<usize, HashMap<String, String>>,
    created: Option<Timestamp>,
}

pub fn recognises(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| node.name == METADATA)
        && nodes.iter().any(|node| node.name.starts_with("submission_") && node.is_folder())
}

pub fn read(mut nodes: Vec<Node>) -> Result<Recognised, String> {
    let yaml = text::decode(&take_metadata(&mut nodes, METADATA)?).text;
    let mut details_by_folder =
        parse(&yaml).map_err(|error| format!("{METADATA} is not valid YAML ({error}): export it again"))?;
    let mut attempts_by_person = BTreeMap::<_, Vec<_>>::new();
    let mut rest = Vec::new();
    for node in nodes {
        let Some(details) = details_by_folder.remove(&node.name).filter(|details| !details.submitters.is_empty())
        else {
            rest.push(node);
            continue;
        };
        for submitter in details.submitters.values() {
            let attempt = submission(submitter, &details, &node);
            let person = (attempt.student.id.clone(), attempt.student.aliases.clone(), attempt.student.name.clone());
            attempts_by_person.entry(person).or_default().push((details.created, attempt));
        }
    }
    let mut submissions = Vec::new();
    for attempts in attempts_by_person.into_values() {
        let count = attempts.len();
        let latest = attempts.iter().filter_map(|(time, _)| *time).max();
        // Attempts that cannot be ordered all stay, and are reported as duplicates.
        for (_, mut attempt) in attempts.into_iter().filter(|(time, _)| time.is_none() || *time == latest) {
            attempt.note_attempts(count);
            submissions.push(attempt);
        }
    }
    Ok(Recognised { submissions, rest })
}

fn submission(person: &HashMap<String, String>, details: &Details, folder: &Node) -> FoundSubmission {
    let email = person.get("email");
    let name = person.get("name");
    let id = person.get("sid").or(email).or(name).unwrap_or(&folder.name);
    let mut submission = FoundSubmission::from_lms(id, name.map(String::as_str));
    submission.student.aliases.extend(email.filter(|email| *email != id).cloned());
    submission.student.submitted = details.created.map(|time| time.to_string());
    if details.submitters.len() > 1 {
        submission.student.group = Some(Group { name: folder.name.clone(), ..Group::default() });
        submission.student.notes.push(format!(
            "{} is the work of a group of {}",
            folder.name,
            details.submitters.len()
        ));
    }
    submission.add(folder.clone(), "");
    submission
}

/// Where the parser is in one mapping or list.
enum Place {
    Key,
    Value(String),
    Index(usize),
}

/// Reads events, not a document: ids keep their zeros, and the results, which are most of the file, are not kept.
fn parse(yaml: &str) -> Result<HashMap<String, Details>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    let mut found = HashMap::new();
    // The parser's place in each mapping or list that it is inside, outermost first.
    let mut trail = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => return Ok(found),
            Event::MappingStart(..) => trail.push(Place::Key),
            Event::SequenceStart(..) => trail.push(Place::Index(0)),
            Event::MappingEnd | Event::SequenceEnd => {
                trail.pop();
                step_past(&mut trail, "");
            }
            Event::Scalar(mut text, _, _, tag) => {
                // Ruby writes some names that are not ASCII in base64.
                if tag.is_some_and(|tag| tag.suffix == "binary")
                    && let Ok(bytes) = base64::prelude::BASE64_STANDARD.decode(text.replace('\n', ""))
                {
                    text = text::decode(&bytes).text;
                }
                keep(&mut found, &trail, text.trim());
                step_past(&mut trail, &text);
            }
            _ => step_past(&mut trail, ""),
        }
    }
}

/// Moves on in the innermost mapping or list, after an element with this text. Ruby writes its keys as `:name`.
fn step_past(trail: &mut [Place], text: &str) {
    if let Some(place) = trail.last_mut() {
        *place = match place {
            Place::Key => Place::Value(text.trim_start_matches(':').to_owned()),
            Place::Value(_) => Place::Key,
            Place::Index(index) => Place::Index(*index + 1),
        };
    }
}

/// Keeps the value if its place is one of the few that matter.
fn keep(found: &mut HashMap<String, Details>, trail: &[Place], value: &str) {
    use Place::{Index, Value};
    match trail {
        _ if matches!(value, "" | "~" | "null") => {}
        [Value(folder), Value(key)] if key == "created_at" => {
            let compact = value.replacen(' ', "T", 1).replace(' ', "").replace("UTC", "Z");
            found.entry(folder.clone()).or_default().created =
                compact.parse().or_else(|_| value.replace(" Z", "Z").parse()).ok();
        }
        [Value(folder), Value(key), Index(index), Value(field)] if key == "submitters" => {
            let person = found.entry(folder.clone()).or_default().submitters.entry(*index).or_default();
            person.insert(field.clone(), value.to_owned());
        }
        _ => {}
    }
}
