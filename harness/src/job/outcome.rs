//! What running a unit gives. This is where a failure's facts are turned into a verdict, by `blame`.

use std::time::Duration;

use sealmark_formats::blame::{Event, Fact, Origin, blame};
use sealmark_formats::figure::Figure;
use sealmark_formats::frame::{self, Cause, Detail, Finding, Verdict};
use sealmark_formats::plan::Unit;

use super::cells::StoppedStatement;
use super::requests::ReferenceAnswers;
use super::suite::TestFindings;
use crate::process::ProcessError;
use crate::process::student::{Output, Spent};

/// The most characters of any one text in a verdict.
pub const TEXT_CHARS: usize = 4000;
/// Nobody needs much of what a passing case printed.
pub const PASSED_OUTPUT_CHARS: usize = 1000;
/// Room for the words that say how much was cut, so that no text is cut twice.
const CUT_NOTICE_CHARS: usize = 50;
const NOTE_CHARS: usize = 500;
const TRACE_LINES: usize = 20;

/// A case did not pass.
#[derive(Clone, Debug)]
pub struct Failure {
    pub fact: Fact,
    pub detail: Box<Detail>,
}

#[derive(Clone, Debug)]
pub enum Judgement {
    Passed,
    /// The teacher's own test asked to be skipped.
    Skipped,
    Failed(Fact),
    /// The unit ended at an earlier case, whose fault this one shares.
    NotRun,
}

#[derive(Clone, Debug)]
pub struct CaseOutcome {
    pub judgement: Judgement,
    pub detail: Detail,
}

/// One attempt at a unit.
#[derive(Clone, Default)]
pub struct UnitReport {
    /// In the order of the unit's cases. They stop short where the student side was stopped, or at an error.
    pub outcomes: Vec<CaseOutcome>,
    /// The student side's CPU time for each case that was reached. The first includes loading the file, and setup.
    pub cpu_by_case: Vec<Duration>,
    /// The CPU time of the file's top level, which is none of its cases'.
    pub cpu_to_load: Duration,
    pub notes: Vec<String>,
    pub figures: Vec<Figure>,
    /// What a reference did, for each case that it passed.
    pub answers: Vec<ReferenceAnswers>,
    pub spent: Spent,
    /// Student code had started.
    pub student_ran: bool,
    /// The student side was lost in this statement of a notebook.
    pub stopped_statement: Option<StoppedStatement>,
    pub error: Option<ProcessError>,
    pub findings: TestFindings,
}

impl Failure {
    pub fn new(fact: Fact, message: impl Into<String>) -> Self {
        Self { fact, detail: Box::new(Detail { message: Some(message.into()), ..Detail::default() }) }
    }

    pub fn of(event: Event, origin: Origin, message: impl Into<String>) -> Self {
        Self::new(Fact::new(event, origin), message)
    }

    pub fn message(&mut self) -> &mut String {
        self.detail.message.get_or_insert_default()
    }
}

impl From<Failure> for CaseOutcome {
    fn from(failure: Failure) -> Self {
        Self { judgement: Judgement::Failed(failure.fact), detail: *failure.detail }
    }
}

impl CaseOutcome {
    pub fn passed() -> Self {
        Self { judgement: Judgement::Passed, detail: Detail::default() }
    }

    pub fn is_failure(&self) -> bool {
        matches!(self.judgement, Judgement::Failed(_) | Judgement::NotRun)
    }

    /// Shows the first `limit` characters of each stream.
    pub fn show_output(&mut self, output: &Output, limit: usize) {
        let shown = |bytes: &[u8]| (!bytes.is_empty()).then(|| cut_bytes(bytes, limit));
        self.detail.stdout = shown(&output.stdout);
        self.detail.stderr = shown(&output.stderr);
    }

    /// The verdict for the unit's case with this index.
    pub fn into_verdict(self, case: usize) -> Verdict {
        let mut detail = self.detail;
        cut_long_texts(&mut detail);
        let finding = match self.judgement {
            Judgement::Passed => Finding::Passed,
            Judgement::Skipped => Finding::Skipped,
            Judgement::NotRun => Finding::Failed(Cause::NotRun),
            Judgement::Failed(fact) => {
                let blame = blame(fact);
                detail.by_teacher = blame.needs_by_teacher();
                Finding::Failed(blame.cause)
            }
        };
        Verdict { case, finding, detail }
    }
}

/// Whatever made the texts, the verdict then fits in a frame. What was printed has been cut as bytes.
fn cut_long_texts(detail: &mut Detail) {
    detail.trace.truncate(TRACE_LINES);
    let Detail { message, call, stdin, expected, actual, checker, .. } = detail;
    for text in [message, call, stdin, expected, actual, checker].into_iter().flatten() {
        if text.chars().count() > TEXT_CHARS + CUT_NOTICE_CHARS {
            *text = cut(text, TEXT_CHARS);
        }
    }
}

impl UnitReport {
    /// Ends the unit at the last case that has an outcome.
    pub fn leave_rest_unrun(&mut self, unit: &Unit) {
        let Some(last) = unit.cases.iter().take(self.outcomes.len()).next_back() else { return };
        let message = Some(format!("not run, because \"{}\" could not finish", last.name));
        let unrun = CaseOutcome { judgement: Judgement::NotRun, detail: Detail { message, ..Detail::default() } };
        self.outcomes.resize(unit.cases.len(), unrun);
    }

    pub fn note(&mut self, text: &str) {
        let note = cut(text, NOTE_CHARS);
        if self.notes.len() < frame::MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl From<ProcessError> for UnitReport {
    fn from(error: ProcessError) -> Self {
        Self { error: Some(error), ..Self::default() }
    }
}

/// The first `limit` characters of a text, and how many were left out.
pub fn cut(text: &str, limit: usize) -> String {
    cut_bytes(text.as_bytes(), limit)
}

/// Like [`cut`]. A byte that is not UTF-8 counts as one character, and is written as `\xNN`.
pub fn cut_bytes(bytes: &[u8], limit: usize) -> String {
    let mut shown = String::new();
    let mut count = 0;
    for chunk in bytes.utf8_chunks() {
        shown.extend(chunk.valid().chars().take(limit.saturating_sub(count)));
        count += chunk.valid().chars().count();
        for byte in chunk.invalid().iter().take(limit.saturating_sub(count)) {
            shown.push_str(&format!("\\x{byte:02x}"));
        }
        count += chunk.invalid().len();
    }
    match count.saturating_sub(limit) {
        0 => shown,
        1 => format!("{shown}... (1 more character)"),
        left_out => format!("{shown}... ({} more characters)", with_commas(left_out)),
    }
}

fn with_commas(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_commas(thousands), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_with_the_longest_texts_fits_in_a_frame() {
        let long = || Some("\u{1}".repeat(1 << 20));
        let mut outcome = CaseOutcome::from(Failure::of(Event::SaidNo, Origin::Checker, ""));
        outcome.detail = Detail { message: long(), call: long(), stdin: long(), ..Detail::default() };
        outcome.detail = Detail { expected: long(), actual: long(), checker: long(), ..outcome.detail };
        outcome.show_output(&Output { stdout: vec![1; 1 << 20], stderr: vec![1; 1 << 20] }, TEXT_CHARS);
        assert!(serde_json::to_vec(&outcome.into_verdict(0)).unwrap().len() < frame::MAX_RESULT_BYTES);
    }

    #[test]
    fn a_text_is_cut_between_characters() {
        assert_eq!(cut("été", 3), "été");
        assert_eq!(cut("étés", 3), "été... (1 more character)");
        assert_eq!(cut(&"é".repeat(1_000_003), 1), "é... (1,000,002 more characters)");
        assert_eq!(cut_bytes(b"a\xff\xfeb", 2), "a\\xff... (2 more characters)");
    }
}
