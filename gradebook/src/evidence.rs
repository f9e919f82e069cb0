//! What may be told about one case. Every output that a student can read goes through [`Evidence::for_student`].

use std::borrow::Cow;

use sealmark_formats::plan::{self, Target, UnitKind};
use sealmark_formats::record::{Cause, TraceLine, TranscriptPart};

use crate::call_text;
use crate::student_results::Outcome;
use crate::wording::count;

/// How the messages of `judge/expectations.py` start. The record says in no other way which expectation was missed.
const OUTPUT_MESSAGE: &str = "expected the output ";
const ARGUMENTS_MESSAGE: &str = "expected the arguments ";
/// How many of the steps before a failure are told.
const MAX_STEPS_BEFORE: usize = 40;

/// What a failure's expected and actual text are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compared {
    /// What the call returned.
    #[default]
    Result,
    Output,
    /// The call's arguments, as it left them.
    Arguments,
    File,
    /// The exception that the call was to raise, and what it returned instead.
    Exception,
}

#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    pub hint: Option<&'a str>,
    pub message: Option<&'a str>,
    /// The unit's setup calls and earlier cases, which ran before this one in the same process.
    pub earlier: (&'a [plan::Call], &'a [plan::Case]),
    pub call: Option<&'a str>,
    pub stdin: Option<&'a str>,
    pub transcript: &'a [TranscriptPart],
    pub expected: Option<&'a str>,
    pub actual: Option<&'a str>,
    pub compared: Compared,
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
            earlier: earlier_steps(outcome),
            call: non_empty(&detail.call),
            stdin: non_empty(&detail.stdin),
            transcript: &detail.transcript,
            expected: detail.expected.as_deref(),
            actual: detail.actual.as_deref(),
            compared: Compared::of(outcome),
            // A script's answer is what it printed, which need not be told twice.
            stdout: non_empty(&detail.stdout).filter(|_| detail.stdout != detail.actual),
            stderr: non_empty(&detail.stderr),
            trace: &detail.trace,
        }
    }

    pub fn for_student(outcome: &Outcome<'a>) -> Self {
        // A build is given nothing of any case, so it can give nothing of a hidden one away.
        if outcome.is_build_error() && !outcome.item.hidden {
            let Self { message, stderr, .. } = Self::for_teacher(outcome);
            let hint = outcome.planned_case.hint.as_deref().filter(|_| !outcome.is_hidden());
            return Self { hint, message, stderr, ..Self::default() };
        }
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
        let (Some(expected), Some(actual)) = (self.expected, self.actual) else { return Some(message) };
        let is_repeat = match self.compared {
            Compared::Result => quotes_both(message, expected, actual),
            Compared::Output => message.starts_with(OUTPUT_MESSAGE),
            Compared::Arguments | Compared::Exception => true,
            Compared::File => false,
        };
        (!is_repeat).then_some(message)
    }

    /// The calls that led up to the failed one, a line each.
    pub fn steps_before(&self) -> Option<String> {
        let (setup, cases) = self.earlier;
        let calls = setup.iter().chain(cases.iter().filter_map(|case| case.call.as_ref()));
        let left_out = (setup.len() + cases.len()).saturating_sub(MAX_STEPS_BEFORE);
        let mut lines = Vec::new();
        if left_out > 0 {
            lines.push(format!("# after {}", count(left_out, "other step")));
        }
        lines.extend(calls.skip(left_out).map(call_text::statement));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// The transcript in runs, of which every second one was typed.
    pub fn transcript_runs(&self) -> Vec<&'a str> {
        let mut runs = Vec::new();
        for part in self.transcript {
            let (text, is_typed) = match part {
                TranscriptPart::Printed(text) => (text, false),
                TranscriptPart::Typed(text) => (text, true),
            };
            if is_typed == runs.len().is_multiple_of(2) {
                runs.push("");
            }
            runs.push(text);
        }
        runs
    }

    /// Each part that is there, under its label, for the outputs that are plain text.
    pub fn fields(&self) -> Vec<(&'static str, Cow<'a, str>)> {
        let texts = [
            ("hint", self.hint.map(Cow::from)),
            ("message", self.message.map(Cow::from)),
            ("before", self.steps_before().map(Cow::from)),
            ("call", self.call.map(Cow::from)),
            ("input", self.stdin.map(Cow::from)),
            ("dialogue", (!self.transcript.is_empty()).then(|| self.transcript_runs().concat().into())),
            ("expected", self.expected.map(Cow::from)),
            ("actual", self.actual.map(Cow::from)),
            ("printed", self.stdout.map(Cow::from)),
            ("stderr", self.stderr.map(Cow::from)),
            ("where", self.traceback().map(Cow::from)),
        ];
        texts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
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

impl Compared {
    fn of(outcome: &Outcome) -> Self {
        let expect = &outcome.planned_case.expect;
        let message = outcome.case.detail.message.as_deref().unwrap_or_default();
        let is_script = outcome.planned_case.call.as_ref().is_some_and(|call| call.target == Target::Script);
        let is_about = |subject: &String| message.starts_with(&format!("expected {subject}"));
        // pytest and unittest say so in these words.
        let suite_missed_exception = matches!(outcome.planned_unit.kind, UnitKind::Test { .. })
            && (message.contains("DID NOT RAISE") || message.contains(" not raised"));
        if expect.error.as_ref().is_some_and(is_about) || suite_missed_exception {
            Self::Exception
        } else if expect.args.is_some() && message.starts_with(ARGUMENTS_MESSAGE) {
            Self::Arguments
        } else if expect.files.keys().any(is_about) {
            Self::File
        } else if is_script || message.starts_with(OUTPUT_MESSAGE) {
            Self::Output
        } else {
            Self::Result
        }
    }
}

/// They matter only to a failure in the case's own call.
fn earlier_steps<'a>(outcome: &Outcome<'a>) -> (&'a [plan::Call], &'a [plan::Case]) {
    let was_reached = !matches!(outcome.case.cause, Some(Cause::NotRun | Cause::Dependency));
    if outcome.failed() && outcome.planned_case.call.is_some() && was_reached && !outcome.never_started() {
        (&outcome.planned_unit.setup, &outcome.planned_unit.cases[..outcome.step])
    } else {
        (&[], &[])
    }
}

/// The message is `expected A, got B`, where a long value ends early in `...`.
fn quotes_both(message: &str, expected: &str, actual: &str) -> bool {
    let is_quote = |quote: &str, text: &str| {
        quote == text || quote.strip_suffix("...").is_some_and(|start| text.starts_with(start))
    };
    let quotes = message.strip_prefix("expected ").and_then(|rest| rest.split_once(", got "));
    quotes.is_some_and(|(first, second)| is_quote(first, expected) && is_quote(second, actual))
}

fn traceback_entry(line: &TraceLine) -> String {
    let mut entry = match &line.cell {
        Some(cell) => format!("{}, {cell}", line.notebook.as_ref().unwrap_or(&line.file)),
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
