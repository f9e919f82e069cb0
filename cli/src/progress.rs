//! The progress bar, which counts a record's units as they pass.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use sealmark_formats::record::Header;
use tracing::level_filters::LevelFilter;

const TEMPLATE: &str = "{wide_bar} {human_pos}/{human_len} units, {elapsed}";
/// The clock moves on even while no unit finishes.
const REDRAW_INTERVAL: Duration = Duration::from_millis(500);

/// Counts units, and shows the count if stderr is a terminal. Clones share one count.
#[derive(Clone)]
pub(crate) struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub fn new() -> Self {
        // Every stage writes its log straight to stderr, which would tear the bar apart.
        let is_logging = LevelFilter::current() != LevelFilter::OFF;
        let target = if is_logging { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let bar = ProgressBar::with_draw_target(None, target);
        if let Ok(style) = ProgressStyle::with_template(TEMPLATE) {
            bar.set_style(style);
        }
        Self { bar }
    }

    /// Shows the bar, with the number of units that this record will have.
    pub fn start(&self, header: &Header) {
        if self.bar.is_hidden() {
            return;
        }
        let total = header.plan.members().map(|(_, student)| student.units as u64).sum();
        self.bar.set_length(total);
        self.bar.enable_steady_tick(REDRAW_INTERVAL);
    }

    pub fn count_unit(&self) {
        self.bar.inc(1);
    }

    /// Takes the bar off the screen, and returns how many units were counted.
    pub fn finish(self) -> u64 {
        let units = self.bar.position();
        self.bar.finish_and_clear();
        units
    }
}
