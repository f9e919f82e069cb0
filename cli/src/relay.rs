//! Passes the record from the recorder to where it is wanted, line by line, and tallies it on the way.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};

use sealmark_formats::record::{Fault, Header, Status};
use serde::Deserialize;

use crate::earlier_class::EarlierClass;
use crate::error::Error;
use crate::progress::Progress;
use crate::results_folder::DraftRecord;

const BUFFER_BYTES: usize = 64 << 10;
/// Nobody minds waiting for less than this.
const NOTICEABLE_SECONDS: f64 = 2.5;

/// Somewhere that the record goes.
pub(crate) enum Sink {
    /// Takes only the header, and stops the run if that lacks some of these students.
    Guard(Option<EarlierClass>),
    Stdout,
    Draft(DraftRecord),
    Gradebook(PipeWriter),
}

/// What the record held.
#[derive(Default)]
pub(crate) struct Tally {
    pub reused_units: u64,
    /// Some case is the teacher's or the environment's fault, or some student's work needs review.
    pub has_fault: bool,
    /// The items whose limits are numbers of seconds.
    fixed_limits: HashSet<String>,
    /// The students' CPU seconds in the units that were run, and in those of them that ran out of a fixed time.
    all_seconds: f64,
    timeout_seconds: f64,
}

/// What the tally needs of a unit's line.
#[derive(Deserialize)]
struct UnitSummary {
    key: String,
    item: String,
    #[serde(default)]
    cpu_ms: f64,
    cases: Vec<CaseSummary>,
}

#[derive(Deserialize)]
struct CaseSummary {
    status: Status,
    fault: Option<Fault>,
}

/// Copies the whole record to each sink. A unit counts as reused if its key is in `reusable_keys`.
pub(crate) fn relay(
    record: PipeReader,
    mut sinks: Vec<Sink>,
    reusable_keys: &HashSet<String>,
    progress: &Progress,
) -> Result<Tally, Error> {
    let mut record = BufReader::with_capacity(BUFFER_BYTES, record);
    let mut tally = Tally::default();
    let mut line = Vec::new();
    let mut is_first_line = true;
    while record.read_until(b'\n', &mut line)? > 0 {
        if is_first_line {
            tally.add_header(&line, progress);
        } else {
            tally.add_unit(&line, reusable_keys, progress);
        }
        for sink in &mut sinks {
            sink.write(&line)?;
        }
        is_first_line = false;
        line.clear();
    }
    for sink in sinks {
        if let Sink::Draft(draft) = sink {
            draft.sync()?;
        }
    }
    Ok(tally)
}

impl Sink {
    fn write(&mut self, line: &[u8]) -> Result<(), Error> {
        match self {
            Self::Guard(earlier) => match earlier.take() {
                Some(earlier) => earlier.check(&serde_json::from_slice(line).map_err(io::Error::from)?),
                None => Ok(()),
            },
            Self::Stdout => io::stdout().write_all(line).map_err(Error::Stdout),
            Self::Draft(draft) => draft.write(line),
            Self::Gradebook(input) => input.write_all(line).map_err(Error::Pipe),
        }
    }
}

impl Tally {
    pub fn advice_on_timeouts(&self) -> Option<String> {
        let is_most = self.timeout_seconds >= NOTICEABLE_SECONDS && 2.0 * self.timeout_seconds > self.all_seconds;
        is_most.then(|| {
            format!(
                "Most of this run, {:.0} s of CPU time, went on code that ran out of time. With a `solution` and \
                 `timeout = \"auto\"` in [meta], such code is stopped far sooner.",
                self.timeout_seconds
            )
        })
    }

    fn add_header(&mut self, line: &[u8], progress: &Progress) {
        let Ok(header) = serde_json::from_slice::<Header>(line) else { return };
        self.has_fault |= header.plan.students.iter().any(|student| student.needs_review());
        let fixed = header.plan.items.iter().filter(|item| !item.has_auto_timeout());
        self.fixed_limits = fixed.map(|item| item.name.clone()).collect();
        progress.start(&header);
    }

    /// Passes over the closing line, which is no unit.
    fn add_unit(&mut self, line: &[u8], reusable_keys: &HashSet<String>, progress: &Progress) {
        let Ok(unit) = serde_json::from_slice::<UnitSummary>(line) else { return };
        if reusable_keys.contains(&unit.key) {
            self.reused_units += 1;
        } else {
            self.all_seconds += unit.cpu_ms / 1000.0;
            let ran_out = unit.cases.iter().any(|case| case.status == Status::Timeout);
            if ran_out && self.fixed_limits.contains(&unit.item) {
                self.timeout_seconds += unit.cpu_ms / 1000.0;
            }
        }
        self.has_fault |= unit.cases.iter().any(|case| matches!(case.fault, Some(Fault::Teacher | Fault::Environment)));
        progress.count_unit();
    }
}
