//! Dates and times, as LMSs, teachers and their spreadsheets write them.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

const END_OF_DAY: Time = Time::constant(23, 59, 59, 0);
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A time as it was written, with or without its zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    clock: DateTime,
    zone: Option<TimeZone>,
}

impl Moment {
    /// Reads ISO 8601, or a date such as `10 Feb 2026` that can mean only one day. A date alone means its end.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let mut moment = Self::parse_iso(text).or_else(|| Self::parse_everyday(text))?;
        // A spreadsheet saves a date alone as `2026-02-10 00:00:00`.
        let is_bare_date = moment.clock.time() == Time::midnight() && text.ends_with(":00") && text.contains(' ');
        if is_bare_date && moment.zone.is_none() {
            moment.clock = moment.clock.date().to_datetime(END_OF_DAY);
        }
        Some(moment)
    }

    fn parse_iso(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let clock = pieces.date().to_datetime(pieces.time().unwrap_or(END_OF_DAY));
        let named_zone = pieces.to_time_zone().ok()?;
        let offset = pieces.offset().as_ref().map(PiecesOffset::to_numeric_offset).map(TimeZone::fixed);
        Some(Self { clock, zone: named_zone.or(offset) })
    }

    fn parse_everyday(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (date, time) = match text.split_once(':') {
            Some((before_colon, _)) => {
                let (date, time) = text.split_at(before_colon.rfind(' ')?);
                (date, parse_time(time)?)
            }
            None => (text.as_str(), END_OF_DAY),
        };
        Some(Self { clock: parse_date(date)?.to_datetime(time), zone: None })
    }

    /// The zone whose wall clock this time was probably read from.
    ///
    /// An offset says nothing of when the clocks change, so this machine's zone is taken if it has that offset then.
    pub fn likeliest_zone(&self) -> TimeZone {
        let local = TimeZone::system();
        let Some(zone) = &self.zone else { return local };
        match zone.to_fixed_offset() {
            Ok(offset) if self.timestamp(&local).is_some_and(|time| local.to_offset(time) == offset) => local,
            _ => zone.clone(),
        }
    }

    /// This moment on the wall clock of `zone`. If it has no zone of its own, it was read from that clock.
    pub fn in_zone(&self, zone: &TimeZone) -> Option<ZonedDateTime> {
        Some(self.timestamp(zone)?.to_zoned_datetime(zone.clone()))
    }

    fn timestamp(&self, default_zone: &TimeZone) -> Option<Timestamp> {
        self.zone.as_ref().unwrap_or(default_zone).to_timestamp(self.clock).ok()
    }
}

fn parse_time(text: &str) -> Option<Time> {
    let text: String = text.split_whitespace().collect();
    ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p"].iter().find_map(|form| Time::strptime(form, &text).ok())
}

/// `text` is in lower case.
fn parse_date(text: &str) -> Option<Date> {
    let mut named_month = None;
    let mut numbers = Vec::new();
    for word in text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let abbreviates = |name: &&str| word.len() >= 3 && name.starts_with(word);
        if let Some(index) = MONTHS.iter().position(abbreviates) {
            named_month = Some(index as i16 + 1);
        } else if !WEEKDAYS.iter().any(abbreviates) {
            let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
            numbers.push(digits.parse::<i16>().ok()?);
        }
    }
    let (year, month, day) = match (named_month, &numbers[..]) {
        (Some(month), &[year @ 1000..=9999, day] | &[day, year]) => (year, month, day),
        (None, &[year @ 1000..=9999, month, day]) => (year, month, day),
        // Those who write a date with points put the day first. With other marks, only the numbers can tell.
        (None, &[day, month, year]) if text.contains('.') || day > 12 || day == month => (year, month, day),
        (None, &[month, day @ 13..=31, year]) => (year, month, day),
        _ => return None,
    };
    // In `26/02/10`, either end could be the year.
    let year = match year {
        1000.. => year,
        0..100 if named_month.is_some() => 2000 + year,
        _ => return None,
    };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_if_it_can_mean_only_one_day() {
        for text in [
            "13 Feb 2026",
            "13-Feb-26",
            "Friday, February 13th, 2026",
            "2026/02/13",
            "2026-2-13",
            "13.02.2026",
            "13/2/2026",
            "2/13/2026",
            "2026-02-13 00:00:00",
            "2/13/2026 11:59:59 PM",
        ] {
            assert_eq!(Moment::parse(text), Moment::parse("2026-02-13T23:59:59"), "{text}");
        }
        assert_eq!(Moment::parse("13 Feb 2026 9:30"), Moment::parse("2026-02-13T09:30:00"));
        for text in ["02/10/2026", "26/02/10", "13 Feb", "30 Feb 2026", "13 Feb 2026 25:00", "Friday", "1:2"] {
            assert_eq!(Moment::parse(text), None, "{text}");
        }
    }
}
