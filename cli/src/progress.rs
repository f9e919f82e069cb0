//! Follows the record as it passes: the progress bar, and what is said at the end.

use std::collections::HashSet;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use sealmark_recorder::record::{Fault, Header};
use serde::Deserialize;

pub(crate) struct Tally {
    bar: ProgressBar,
    reusable: HashSet<String>,
    has_header: bool,
    pub reused: u64,
    /// Some case is the teacher's or the environment's fault, or some student's work needs review.
    pub has_fault: bool,
}

/// What the tally needs of a unit's line.
#[derive(Deserialize)]
struct Unit {
    key: String,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    fault: Option<Fault>,
}

impl Tally {
    /// The bar counts the units, and shows only on a terminal.
    pub fn new(reusable: HashSet<String>) -> (Self, ProgressBar) {
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        if let Ok(style) = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} units, {elapsed}") {
            bar.set_style(style);
        }
        (Self { bar: bar.clone(), reusable, has_header: false, reused: 0, has_fault: false }, bar)
    }

    pub fn see(&mut self, line: &[u8]) {
        if !std::mem::replace(&mut self.has_header, true) {
            self.start(line);
        } else if let Ok(unit) = serde_json::from_slice::<Unit>(line) {
            self.reused += u64::from(self.reusable.contains(&unit.key));
            self.has_fault |= unit.cases.iter().any(|case| case.fault.is_some_and(|fault| fault != Fault::Student));
            self.bar.inc(1);
        }
    }

    fn start(&mut self, line: &[u8]) {
        let Ok(header) = serde_json::from_slice::<Header>(line) else { return };
        self.has_fault |= header.plan.students.iter().any(|student| student.needs_review());
        if !self.bar.is_hidden() {
            self.bar.set_length(header.plan.members().map(|(_, student)| student.units as u64).sum());
            self.bar.enable_steady_tick(Duration::from_millis(500));
        }
    }
}
