//! A student's code with notes beside its lines, for the feedback and the report.

use std::collections::BTreeMap;

use sealmark_formats::record::GradedFile;
use serde::Serialize;

use crate::detailed_student::DetailedStudent;
use crate::evidence::Evidence;
use crate::student_results::{Outcome, distinct};
use crate::wording::short_list;

#[derive(Serialize)]
pub struct Listing<'a> {
    path: &'a str,
    lines: Vec<&'a str>,
    /// By line, from 1.
    notes: BTreeMap<u32, Vec<Note>>,
}

#[derive(Serialize)]
struct Note {
    /// A CSS class.
    kind: &'static str,
    text: String,
}

/// `evidence_of` decides what the reader may know: the line where a hidden case failed is part of its secret.
pub fn listings<'a>(student: &'a DetailedStudent, evidence_of: fn(&Outcome<'a>) -> Evidence<'a>) -> Vec<Listing<'a>> {
    let mut listings: Vec<Listing> = student.results.sources().into_iter().map(Listing::new).collect();
    for ((file, line), cases) in failing_lines(student, evidence_of) {
        let text = format!("Fails here: {}", short_list(&distinct(cases)));
        add_note(&mut listings, file, line, Note { kind: "failure", text });
    }
    let sources = student.results.sources();
    for comment in &student.adjustment.comments {
        if let Some((file, line)) = comment.place_in(&sources) {
            add_note(&mut listings, &file.path, line as u32, Note { kind: "comment", text: comment.text.clone() });
        }
    }
    listings
}

/// The teacher's comments that stand beside no line of the listings.
pub fn other_comments(student: &DetailedStudent) -> Vec<String> {
    let sources = student.results.sources();
    let comments = student.adjustment.comments.iter();
    comments.filter(|comment| comment.place_in(&sources).is_none()).map(ToString::to_string).collect()
}

impl<'a> Listing<'a> {
    fn new(file: &'a GradedFile) -> Self {
        Self { path: &file.path, lines: file.text.lines().collect(), notes: BTreeMap::new() }
    }
}

/// The names of the cases that failed at each file and line.
fn failing_lines<'a>(
    student: &'a DetailedStudent,
    evidence_of: fn(&Outcome<'a>) -> Evidence<'a>,
) -> BTreeMap<(&'a str, u32), Vec<&'a str>> {
    let mut cases: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for outcome in student.outcomes() {
        let trace = evidence_of(&outcome).trace;
        // A rule or a linter lists every line at fault. A traceback only ends at it.
        let skipped = if outcome.is_rules() || outcome.is_lint() { 0 } else { trace.len().saturating_sub(1) };
        for place in &trace[skipped..] {
            cases.entry((place.file.as_str(), place.line)).or_default().push(&outcome.case.name);
        }
    }
    cases
}

/// `file` may lack the folders at the start of a listing's path.
fn add_note(listings: &mut [Listing], file: &str, line: u32, note: Note) {
    let ending = format!("/{file}");
    let named = listings.iter_mut().filter(|listing| listing.path == file || listing.path.ends_with(&ending));
    if let Some(listing) = named.min_by_key(|listing| listing.path.len()) {
        listing.notes.entry(line).or_default().push(note);
    }
}
