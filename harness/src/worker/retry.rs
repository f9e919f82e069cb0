//! The one place that decides whether a unit is run again.

use crate::context::limits;
use crate::job::outcome::UnitReport;
use crate::process::ProcessError;

/// Enough for two deaths of the fork server on each side, and then a cold start.
const MAX_ATTEMPTS: usize = 6;

/// How one attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It gave its verdicts.
    Finished,
    /// A side could not be started, or its fork server died.
    NotStarted,
    /// The student side ended before it had run any student code.
    DiedIdle,
    /// A side died in a way that either its own code or something outside may have caused.
    Doubtful,
    /// A statement of a notebook passed a limit, or ended the process.
    StoppedInCell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The last attempt stands.
    Keep,
    Retry,
    /// A library that the submission imports may be what ends the process. If so, the student's own line should.
    RetryWithoutPreloading,
    /// The notebook's other cells are still to be graded.
    RetryWithoutStatement,
}

impl Ending {
    pub fn of_report(report: &UnitReport) -> Self {
        match Self::of(report.error.as_ref(), report.spent.killed_from_outside) {
            Self::Finished if report.stopped_statement.is_some() => Self::StoppedInCell,
            ending => ending,
        }
    }

    pub fn of(error: Option<&ProcessError>, killed_from_outside: bool) -> Self {
        match error {
            Some(ProcessError::NotStarted(_)) => Self::NotStarted,
            Some(ProcessError::DiedIdle(_)) => Self::DiedIdle,
            Some(ProcessError::JudgeLost(_)) => Self::Doubtful,
            None if killed_from_outside => Self::Doubtful,
            None => Self::Finished,
        }
    }
}

/// `endings` has one for each attempt so far, oldest first.
pub fn decide(endings: &[Ending]) -> Decision {
    let Some((last, earlier)) = endings.split_last() else {
        return Decision::Retry;
    };
    let stopped_cells = endings.iter().filter(|ending| **ending == Ending::StoppedInCell).count();
    if endings.len() - stopped_cells >= MAX_ATTEMPTS || stopped_cells > limits::STOPPED_CELLS {
        return Decision::Keep;
    }
    match last {
        Ending::Finished => Decision::Keep,
        Ending::StoppedInCell => Decision::RetryWithoutStatement,
        Ending::NotStarted => Decision::Retry,
        Ending::DiedIdle if earlier.is_empty() => Decision::Retry,
        Ending::DiedIdle => Decision::RetryWithoutPreloading,
        // A process that is killed from outside is not killed twice. One that ends itself is.
        Ending::Doubtful if earlier.contains(&Ending::Doubtful) => Decision::Keep,
        Ending::Doubtful => Decision::Retry,
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::*;
    use super::Ending::*;
    use super::*;

    #[test]
    fn each_history_has_its_decision() {
        let table: [(&[Ending], Decision); 14] = [
            (&[StoppedInCell], RetryWithoutStatement),
            (&[StoppedInCell; limits::STOPPED_CELLS], RetryWithoutStatement),
            (&[StoppedInCell; limits::STOPPED_CELLS + 1], Keep),
            (&[Finished], Keep),
            (&[NotStarted], Retry),
            (&[NotStarted, Finished], Keep),
            (&[NotStarted; 5], Retry),
            (&[NotStarted; 6], Keep),
            (&[DiedIdle], Retry),
            (&[DiedIdle, DiedIdle], RetryWithoutPreloading),
            (&[DiedIdle; 6], Keep),
            (&[Doubtful], Retry),
            (&[NotStarted, Doubtful], Retry),
            (&[Doubtful, NotStarted, Doubtful], Keep),
        ];
        for (endings, decision) in table {
            assert_eq!(decide(endings), decision, "{endings:?}");
        }
    }

    #[test]
    fn only_a_kill_from_outside_puts_verdicts_in_doubt() {
        assert_eq!(Ending::of(None, false), Finished);
        assert_eq!(Ending::of(None, true), Doubtful);
    }
}
