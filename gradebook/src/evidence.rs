//! What may be told about one case. Every output that a student can read goes through [`Evidence::for_student`].

use std::borrow::Cow;

use sealmark_formats::record::TraceLine;

use crate::student_results::Outcome;

#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    pub hint: Option<&'a str>,
    pub message: Option<&'a str>,
    pub call: Option<&'a str>,
    pub stdin: Option<&'a str>,
    pub expected: Option<&'a str>,
    pub actual: Option<&'a str>,
    pub stdout: Option<&'a str>,
    pub stderr: Option<&'a str>,
    pub trace: &'a [TraceLine],
}

impl<'a> Evidence<'a> {
    pub fn for_teacher(outcome: &Outcome<'a>) -> Self {
        let detail = &outcome.case.detail;
        let non_empty = |text: &'a Option<String>| text.as_deref().filter(|text| !text.is_empty());
        Self {
            hint: non_empty(&outcome.planned_case.hint).filter(|_| outcome.failed()),
            message: non_empty(&detail.message),
            call: non_empty(&detail.call),
            stdin: non_empty(&detail.stdin),
            expected: detail.expected.as_deref(),
            actual: detail.actual.as_deref(),
            // A script's answer is what it printed, which need not be told twice.
            stdout: non_empty(&detail.stdout).filter(|_| detail.stdout != detail.actual),
            stderr: non_empty(&detail.stderr),
            trace: &detail.trace,
        }
    }

    pub fn for_student(outcome: &Outcome<'a>) -> Self {
        // A fault in the teacher's code or machine is told in their terms, and may quote their files.
        if outcome.is_hidden() || outcome.blames_others() {
            return Self::default();
        }
        let all = Self::for_teacher(outcome);
        // A scenario's steps share a process, so code could keep a hidden step's input and give it out in a later one.
        if outcome.follows_hidden() {
            return Self { hint: all.hint, ..Self::default() };
        }
        all
    }

    /// The message, unless it says no more than the expected and the actual text do.
    pub fn explanation(&self) -> Option<&'a str> {
        let message = self.message?;
        match (self.expected, self.actual) {
            (Some(expected), Some(actual)) if message == format!("expected {expected}, got {actual}") => None,
            _ => Some(message),
        }
    }

    /// Each part that is there, under its label, for the outputs that are plain text.
    pub fn fields(&self) -> Vec<(&'static str, Cow<'a, str>)> {
        let texts = [
            ("hint", self.hint),
            ("message", self.message),
            ("call", self.call),
            ("input", self.stdin),
            ("expected", self.expected),
            ("actual", self.actual),
            ("printed", self.stdout),
            ("stderr", self.stderr),
        ];
        let mut fields = Vec::new();
        for (label, text) in texts {
            if let Some(text) = text {
                fields.push((label, text.into()));
            }
        }
        if let Some(traceback) = self.traceback() {
            fields.push(("where", traceback.into()));
        }
        fields
    }

    pub fn text(&self) -> String {
        self.fields().iter().map(|(label, text)| format!("{label}: {text}\n")).collect()
    }

    /// The student's own lines, outermost first.
    pub fn traceback(&self) -> Option<String> {
        if self.trace.is_empty() {
            return None;
        }
        let entries: Vec<String> = self.trace.iter().map(traceback_entry).collect();
        Some(entries.join("\n"))
    }
}

fn traceback_entry(line: &TraceLine) -> String {
    let mut entry = match &line.cell {
        Some(cell) => format!("{}, {cell}", line.file),
        None => format!("{}, line {}", line.file, line.line),
    };
    if let Some(function) = &line.function {
        entry += &format!(", in {function}");
    }
    if let Some(repeats) = line.repeats {
        entry += &format!(" (and {repeats} more times)");
    }
    if let Some(source) = &line.text {
        entry += &format!("\n    {}", source.trim());
    }
    entry
}
