//! Deadlines, extensions and days late. A day is one on the course's wall clock, so it may have 23 or 25 hours.

use jiff::tz::TimeZone;
use jiff::{RoundMode, Span, SpanRelativeTo, Unit, ZonedDateTimeDifference};

use super::moment::Moment;
use crate::rational::Rational;

/// A larger number is a date that a spreadsheet has turned into one.
const MAX_EXTENSION_DAYS: f64 = 1000.0;
const MINUTES_IN_A_DAY: f64 = 24.0 * 60.0;

/// The policy's `[late]` table.
#[derive(Debug)]
pub struct LatePolicy {
    pub due: Moment,
    /// The course's. A time without a zone is in this one.
    pub zone: TimeZone,
    pub grace: Span,
    /// The share of the scale that each day late costs.
    pub per_day: Rational,
}

#[derive(Clone, Debug)]
pub enum Extension {
    By(Span),
    Until(Moment),
}

/// Reads a length of time such as `15m` or `2 days`. It is never negative, and has no months.
pub fn parse_length(text: &str) -> Option<Span> {
    let length: Span = text.trim().parse().ok()?;
    let duration = length.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    (!duration.is_negative()).then_some(length)
}

/// This many minutes, if that is a length of time.
pub fn minutes(number: f64) -> Option<Span> {
    Span::new().try_seconds((number * 60.0).round() as i64).ok().filter(|_| number >= 0.0)
}

impl Extension {
    pub fn days(number: f64) -> Option<Self> {
        if !(0.0..=MAX_EXTENSION_DAYS).contains(&number) {
            return None;
        }
        minutes(number.fract() * MINUTES_IN_A_DAY)?.try_days(number as i64).ok().map(Self::By)
    }

    /// Reads a length of time, or a new deadline.
    pub fn parse(text: &str) -> Option<Self> {
        parse_length(text).map(Self::By).or_else(|| Moment::parse(text).map(Self::Until))
    }
}

impl PartialEq for Extension {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::By(one), Self::By(other)) => {
                one.compare((other, SpanRelativeTo::days_are_24_hours())).is_ok_and(|order| order.is_eq())
            }
            (Self::Until(one), Self::Until(other)) => one == other,
            _ => false,
        }
    }
}

impl LatePolicy {
    /// How many days were begun after the deadline and its grace. `own_due` is one that the LMS has for this student.
    pub fn days_late(
        &self,
        submitted: &Moment,
        own_due: Option<&Moment>,
        extension: Option<&Extension>,
    ) -> Option<u32> {
        let due = own_due.unwrap_or(&self.due).in_zone(&self.zone)?;
        let extended = match extension {
            Some(Extension::Until(moment)) => moment.in_zone(&self.zone)?,
            Some(Extension::By(length)) => due.saturating_add(*length),
            None => due,
        };
        let deadline = extended.saturating_add(self.grace);
        let submitted = submitted.in_zone(&self.zone)?;
        // A deadline lasts for the whole of its second.
        if submitted.timestamp().as_second() <= deadline.timestamp().as_second() {
            return Some(0);
        }
        let in_days_begun = ZonedDateTimeDifference::new(&submitted).smallest(Unit::Day).mode(RoundMode::Ceil);
        deadline.until(in_days_begun).ok()?.get_days().try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(zone: &str, due: &str, submitted: &str, extension: Option<Extension>) -> u32 {
        let late = LatePolicy {
            due: Moment::parse(due).unwrap(),
            zone: TimeZone::posix(zone).unwrap(),
            grace: parse_length("15m").unwrap(),
            per_day: Rational::default(),
        };
        late.days_late(&Moment::parse(submitted).unwrap(), None, extension.as_ref()).unwrap()
    }

    #[test]
    fn a_day_begins_when_the_grace_ends() {
        let at = |submitted| days("PST8", "2026-02-03T12:00:00-08:00", submitted, None);
        assert_eq!(["2026-02-03T20:15:00.9Z", "2026-02-03T20:15:01Z"].map(at), [0, 1]);
        assert_eq!(["2026-02-04T12:15:00", "2026-02-04T12:16:00", "2026-04-04T12:00:00"].map(at), [1, 2, 60]);
        assert_eq!(days("PST8", "2026-02-03", "2026-02-03T23:59:00", None), 0);
    }

    #[test]
    fn an_extension_is_days_or_a_length_or_a_date() {
        let with = |extension| days("UTC0", "2026-02-03T12:00:00Z", "2026-02-06T11:00:00Z", extension);
        assert_eq!([0.0, 1.0, 1.5, 1.96].map(Extension::days).map(with), [3, 2, 2, 1]);
        assert_eq!(["48h", "1 week", "2026-02-05"].map(Extension::parse).map(with), [1, 0, 1]);
        assert_eq!([-1.0, f64::NAN, 46063.0].map(Extension::days), [None, None, None]);
        assert_eq!(["-1h", "soon", "2026-02-30", "1 month"].map(Extension::parse), [None, None, None, None]);
    }

    #[test]
    fn a_day_on_which_the_clocks_change_is_one_day() {
        let new_york = "EST5EDT,M3.2.0,M11.1.0";
        assert_eq!(days(new_york, "2026-10-31", "2026-11-02T04:59:00Z", None), 1);
        assert_eq!(days(new_york, "2026-10-31", "2026-11-02T04:59:00Z", Extension::days(1.0)), 0);
        assert_eq!(days(new_york, "2026-03-07", "2026-03-09T00:30:00", None), 2);
        assert_eq!(days(new_york, "2026-03-07", "2026-03-09T04:30:00Z", Extension::parse("2026-03-08")), 1);
    }
}
