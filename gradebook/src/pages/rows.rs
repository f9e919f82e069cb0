//! What is known of a failure, as the labelled rows that the feedback and the report both show.

use serde::Serialize;

use super::{diff, excerpt};
use crate::evidence::{Compared, Evidence};

/// A limit under which no text is cut.
pub const WHOLE: usize = usize::MAX;

/// A label, a CSS class, and a text in runs of which every second one is marked as a difference.
#[derive(Debug, Serialize)]
pub struct Row(&'static str, &'static str, Vec<String>);

/// Each text is cut to `limit`, as [`excerpt::size`] measures it.
pub fn of(evidence: &Evidence, limit: usize) -> Vec<Row> {
    let row = |label, class, text: Option<&str>| Some(Row(label, class, vec![excerpt::ends(text?, limit).into()]));
    let (expected_label, actual_label) = match evidence.compared {
        Compared::Result | Compared::File => ("Expected", "Got"),
        Compared::Output => ("Expected output", "Got output"),
        Compared::Arguments => ("Expected arguments", "Got arguments"),
        Compared::Exception => ("Expected error", "Returned"),
    };
    let [expected, actual] = match (evidence.expected, evidence.actual) {
        (Some(expected), Some(actual)) if evidence.compared != Compared::Exception => {
            let [expected, actual] = excerpt::around_difference([expected, actual], limit);
            let [expected, actual] = diff::compare(&expected, &actual).map(owned);
            [Some(Row(expected_label, "expected", expected)), Some(Row(actual_label, "actual", actual))]
        }
        (expected, actual) => [row(expected_label, "expected", expected), row(actual_label, "actual", actual)],
    };
    let rows = [
        row("Steps before", "steps", evidence.steps_before().as_deref()),
        row("The test ran", "call", evidence.call),
        row("It typed in", "input", evidence.stdin),
        transcript(evidence, limit),
        expected,
        actual,
        row("Message", "message", evidence.explanation()),
        row("Where", "where", evidence.traceback().as_deref()),
        row("Printed", "printed", evidence.stdout),
        row("Error output", "printed", evidence.stderr),
    ];
    rows.into_iter().flatten().collect()
}

/// What was typed is marked.
fn transcript(evidence: &Evidence, limit: usize) -> Option<Row> {
    let runs = evidence.transcript_runs();
    let share = limit.checked_div(runs.len())?;
    Some(Row("The dialogue", "dialogue", runs.into_iter().map(|run| excerpt::ends(run, share).into()).collect()))
}

fn owned(runs: diff::Runs) -> Vec<String> {
    runs.into_iter().map(str::to_owned).collect()
}
