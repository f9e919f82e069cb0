//! Reads Blackboard's download: `<assignment>_<username>_attempt_<time>_<file>`.
//!
//! Each attempt also has a receipt, `<assignment>_<username>_attempt_<time>.txt`.

use std::collections::BTreeSet;

use jiff::civil::DateTime;

use super::found::{FoundSubmission, Recognised, group};
use crate::intake::file_names;
use crate::intake::file_tree::Node;
use crate::text;

const TIME_LENGTH: usize = "2026-02-03-21-14-09".len();
const MAX_RECEIPT: u64 = 1 << 20;

struct Part {
    time: DateTime,
    /// None for the receipt.
    file: Option<String>,
}

pub fn recognises(name: &str) -> bool {
    // The word is translated on some sites, but then the receipts give the layout away.
    parse(name).is_some_and(|(owner, part)| name[owner.len()..].starts_with("_attempt_") || part.file.is_none())
}

pub fn read(nodes: Vec<Node>) -> Recognised {
    let (groups, rest) = group(nodes, parse);
    let title_length = shared_title_length(&groups.keys().map(String::as_str).collect::<Vec<_>>());
    Recognised {
        submissions: groups.into_iter().map(|(owner, parts)| submission(&owner, title_length, parts)).collect(),
        rest,
    }
}

/// The latest attempt of `owner`, which is `<assignment>_<username>`.
fn submission(owner: &str, title_length: Option<usize>, mut parts: Vec<(Part, Node)>) -> FoundSubmission {
    let times: BTreeSet<_> = parts.iter().map(|(part, _)| part.time).collect();
    parts.retain(|(part, _)| Some(&part.time) == times.last());
    let receipt = parts.iter().find(|(part, _)| part.file.is_none()).and_then(|(_, node)| node.read(MAX_RECEIPT).ok());
    let receipt = text::decode(&receipt.unwrap_or_default()).text;
    let mut submission = match person(&receipt) {
        Some((name, username)) if owner.ends_with(&format!("_{username}")) => {
            FoundSubmission::from_lms(username, Some(name))
        }
        _ => FoundSubmission::from_lms(guess_username(owner, title_length), None),
    };
    submission.label = owner.to_owned();
    submission.student.submitted = times.last().map(DateTime::to_string);
    submission.note_attempts(times.len());
    for (part, node) in parts {
        if let Some(file) = part.file {
            let original = original_name(&receipt, &node.name).unwrap_or(&file);
            submission.add(node, original);
        }
    }
    submission
}

/// What follows the assignment's title, or else the last underscore.
fn guess_username(owner: &str, title_length: Option<usize>) -> &str {
    let after_last_underscore = owner.rfind('_').map_or(0, |underscore| underscore + 1);
    let username = &owner[title_length.unwrap_or(after_last_underscore)..];
    if username.is_empty() { owner } else { username }
}

/// `<assignment>_<username>`, and the rest. The time is the anchor, since every other part may hold underscores.
fn parse(entry: &str) -> Option<(String, Part)> {
    entry
        .match_indices('_')
        .find_map(|(underscore, _)| parse_around_time(&entry[..underscore], &entry[underscore + 1..]))
}

fn parse_around_time(before_time: &str, from_time: &str) -> Option<(String, Part)> {
    let (time, after_time) = from_time.split_at_checked(TIME_LENGTH).filter(|(time, _)| time.starts_with("20"))?;
    let time = DateTime::strptime("%Y-%m-%d-%H-%M-%S", time).ok()?;
    let file = if after_time == ".txt" { None } else { Some(after_time.strip_prefix('_')?.to_owned()) };
    let (owner, _word_for_attempt) = before_time.rsplit_once('_')?;
    Some((owner.to_owned(), Part { time, file }))
}

/// The length of the assignment's title with its `_`, where several students show it. Usernames may hold `_` too.
fn shared_title_length(owners: &[&str]) -> Option<usize> {
    let [first, _, ..] = owners else { return None };
    let mut ends = first.rmatch_indices('_').map(|(at, _)| at + 1);
    ends.find(|end| owners.iter().all(|owner| owner.starts_with(&first[..*end])))
}

/// The name and the username, from a first line such as `Name: Ada Okoro (aokoro)`.
fn person(receipt: &str) -> Option<(&str, &str)> {
    let (_, value) = receipt.lines().next()?.split_once(':')?;
    let (name, username) = value.trim().strip_suffix(')')?.rsplit_once('(')?;
    (!username.is_empty()).then_some((name.trim(), username))
}

/// Blackboard mangles some names. The receipt gives the original on the line before.
fn original_name<'a>(receipt: &'a str, stored: &str) -> Option<&'a str> {
    let values: Vec<_> =
        receipt.lines().map(|line| line.split_once(':').map_or("", |(_, value)| value.trim())).collect();
    let original = values.windows(2).rfind(|pair| pair[1] == stored)?[0];
    file_names::split(original).1.rsplit('\\').next().filter(|name| !name.is_empty())
}
