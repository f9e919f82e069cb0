//! Deadlines, extensions and days late.

use jiff::civil::DateTime;
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::rational::Rational;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// A larger number is a date that a spreadsheet has turned into one.
const MAX_EXTENSION_DAYS: f64 = 1000.0;

/// The policy's `[late]` table.
#[derive(Debug)]
pub struct LatePolicy {
    pub due: Moment,
    pub grace: SignedDuration,
    /// The share of the scale that each day late costs.
    pub per_day: Rational,
}

/// A time as it was written, with or without its zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    clock: DateTime,
    zone: Option<TimeZone>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Extension {
    By(SignedDuration),
    Until(Moment),
}

impl Moment {
    /// Reads an ISO 8601 time. A date alone means the end of that day.
    pub fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let clock = match pieces.time() {
            Some(time) => pieces.date().to_datetime(time),
            None => pieces.date().at(23, 59, 59, 0),
        };
        let named_zone = pieces.to_time_zone().ok()?;
        let offset = pieces.offset().as_ref().map(PiecesOffset::to_numeric_offset).map(TimeZone::fixed);
        Some(Self { clock, zone: named_zone.or(offset) })
    }

    fn timestamp(&self, default_zone: &TimeZone) -> Option<Timestamp> {
        self.zone.as_ref().unwrap_or(default_zone).to_timestamp(self.clock).ok()
    }
}

/// Reads a length of time such as `15m` or `2 days`. It is never negative.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.trim().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok().filter(|length| !length.is_negative())
}

/// `number` times a unit, if that is a length of time.
pub fn multiple(number: f64, unit: SignedDuration) -> Option<SignedDuration> {
    SignedDuration::try_from_secs_f64(number * unit.as_secs_f64()).ok().filter(|length| !length.is_negative())
}

impl Extension {
    /// Reads a number of days, a length of time, or a new deadline.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(days) = text.replace(',', ".").parse::<f64>() {
            return if days <= MAX_EXTENSION_DAYS { multiple(days, DAY).map(Self::By) } else { None };
        }
        match parse_duration(text) {
            Some(length) => Some(Self::By(length)),
            None => Moment::parse(text).map(Self::Until),
        }
    }
}

impl LatePolicy {
    /// How many days were begun after the deadline and its grace. A time without a zone is in the deadline's.
    pub fn days_late(&self, submitted: &Moment, extension: Option<&Extension>) -> Option<u32> {
        let zone = self.due.zone.clone().unwrap_or_else(TimeZone::system);
        let (due, extra) = match extension {
            Some(Extension::Until(moment)) => (moment, SignedDuration::ZERO),
            Some(Extension::By(extra)) => (&self.due, *extra),
            None => (&self.due, SignedDuration::ZERO),
        };
        let after_due = submitted.timestamp(&zone)?.duration_since(due.timestamp(&zone)?);
        let seconds = after_due.saturating_sub(extra).saturating_sub(self.grace).as_secs().max(0);
        u32::try_from(seconds.unsigned_abs().div_ceil(DAY.as_secs().unsigned_abs())).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(due: &str, submitted: &str, extension: &str) -> u32 {
        let late = LatePolicy {
            due: Moment::parse(due).unwrap(),
            grace: parse_duration("15m").unwrap(),
            per_day: Rational::default(),
        };
        late.days_late(&Moment::parse(submitted).unwrap(), Extension::parse(extension).as_ref()).unwrap()
    }

    #[test]
    fn a_day_begins_when_the_grace_ends() {
        let due = "2026-02-03T12:00:00-08:00";
        assert_eq!(days(due, "2026-02-03T20:15:00Z", ""), 0);
        assert_eq!(days(due, "2026-02-03T20:15:01Z", ""), 1);
        assert_eq!(days(due, "2026-02-04T12:15:00", ""), 1);
        assert_eq!(days(due, "2026-02-04T12:16:00", ""), 2);
        assert_eq!(days("2026-02-03", "2026-02-03T23:59:00", ""), 0);
    }

    #[test]
    fn an_extension_is_days_or_a_length_or_a_date() {
        let with = |extension| days("2026-02-03T12:00:00Z", "2026-02-06T11:00:00Z", extension);
        assert_eq!(["", "1", "1,5", "48h", "1 week", "2026-02-05"].map(with), [3, 2, 2, 1, 0, 1]);
        for text in ["-1", "nan", "1e300", "46063", "soon", "2026-02-30", "1 month"] {
            assert_eq!(Extension::parse(text), None, "{text}");
        }
    }
}
