//! When a `schedule` fires, by the rules of EventBridge Scheduler.

use jiff::Timestamp;
use jiff::civil::{Date, date};
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::{Deserialize, Serialize};

use super::cron::{Cron, YEAR};
use crate::wording::counted;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    /// Five fields, `cron(…)` or `rate(…)`.
    pub expression: String,
    /// The pipeline's `timezone`, by its IANA name.
    pub zone: String,
}

enum Timing {
    Cron(Cron),
    Rate(u32, Unit),
}

/// Its name and its seconds.
type Unit = (&'static str, i64);
const UNITS: [Unit; 3] = [("minute", 60), ("hour", 3600), ("day", 86_400)];

impl Schedule {
    pub(super) fn new(expression: &str, zone: &str) -> Result<Self, String> {
        let this = Self { expression: expression.split_whitespace().collect::<Vec<_>>().join(" "), zone: zone.into() };
        if let Timing::Cron(cron) = this.timing()? {
            // There is no clock here. Without a year of its own, it is tried under the zone's lasting rules.
            let year = if cron.years.len() == YEAR.range.len() { 2100 } else { *YEAR.range.start() };
            if this.instants(&cron, date(year, 1, 1)).next().is_none() {
                return Err(format!("this schedule never fires: there is no such date and time in {zone}"));
            }
        }
        Ok(this)
    }

    /// The first time that it fires strictly after `after`. A `rate(…)` fires one period after `since`, and so on.
    pub fn next_after(&self, after: Timestamp, since: Timestamp) -> Option<Timestamp> {
        match self.timing().ok()? {
            Timing::Cron(cron) => {
                let today = TimeZone::get(&self.zone).ok()?.to_datetime(after).date();
                self.instants(&cron, today).find(|instant| *instant > after)
            }
            Timing::Rate(count, (_, seconds)) => {
                let period = i64::from(count) * seconds;
                let periods = after.duration_since(since).as_secs().max(0) / period + 1;
                since.checked_add(jiff::SignedDuration::from_secs(periods * period)).ok()
            }
        }
    }

    /// Expressions for EventBridge Scheduler that together fire when it does. Two may fire at one time.
    pub fn for_eventbridge(&self) -> Vec<String> {
        match self.timing() {
            Ok(Timing::Cron(cron)) => cron.for_eventbridge(),
            Ok(Timing::Rate(count, (unit, _))) => {
                vec![format!("rate({})", counted(count.into(), unit).replace(',', ""))]
            }
            Err(_) => Vec::new(),
        }
    }

    fn timing(&self) -> Result<Timing, String> {
        let text = self.expression.to_uppercase();
        let inside = |start| text.strip_prefix(start)?.strip_suffix(')');
        match (inside("CRON("), inside("RATE(")) {
            (Some(fields), _) => Cron::aws(fields).map(Timing::Cron),
            (_, Some(rate)) => parse_rate(rate).ok_or_else(|| {
                "a rate is a whole number of minutes, hours or days, at least 1, as in rate(15 minutes)".into()
            }),
            _ => Cron::unix(&text).map(Timing::Cron),
        }
    }

    /// A time that the clocks skip is left out, and one that they repeat counts the first time.
    fn instants(&self, cron: &Cron, first: Date) -> impl Iterator<Item = Timestamp> {
        let zone = TimeZone::get(&self.zone).unwrap_or(TimeZone::UTC);
        cron.times_from(first).filter_map(move |time| match zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
                offset.to_timestamp(time).ok()
            }
            AmbiguousOffset::Gap { .. } => None,
        })
    }
}

fn parse_rate(text: &str) -> Option<Timing> {
    let (count, unit) = text.trim().split_once(' ')?;
    let unit = UNITS.into_iter().find(|(name, _)| unit.strip_suffix('S').unwrap_or(unit).eq_ignore_ascii_case(name))?;
    Some(Timing::Rate(count.parse().ok().filter(|count| *count > 0)?, unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn firings(expression: &str, zone: &str, from: &str, count: usize) -> Vec<String> {
        let (schedule, since) = (Schedule::new(expression, zone).unwrap(), from.parse().unwrap());
        let all = std::iter::successors(Some(since), |after| schedule.next_after(*after, since));
        all.skip(1).take(count).map(|at| at.strftime("%m-%d %H:%M").to_string()).collect()
    }

    #[test]
    fn it_fires_on_the_days_that_it_names() {
        // A Friday.
        let from = "2024-03-01T00:00Z";
        for (expression, expected) in [
            ("0 0 * * *", ["03-02 00:00", "03-03 00:00", "03-04 00:00"]),
            ("*/25 0 * * *", ["03-01 00:25", "03-01 00:50", "03-02 00:00"]),
            ("0 9 * * sat-sun", ["03-02 09:00", "03-03 09:00", "03-09 09:00"]),
            ("0 9 5 * 7", ["03-03 09:00", "03-05 09:00", "03-10 09:00"]),
            ("cron(0 9 ? * 1 *)", ["03-03 09:00", "03-10 09:00", "03-17 09:00"]),
            ("cron(0 23-1 * * ? *)", ["03-01 01:00", "03-01 23:00", "03-02 00:00"]),
            ("cron(0 9 L * ? *)", ["03-31 09:00", "04-30 09:00", "05-31 09:00"]),
            ("cron(0 9 LW * ? *)", ["03-29 09:00", "04-30 09:00", "05-31 09:00"]),
            ("cron(0 9 1W 5-7 ? *)", ["05-01 09:00", "06-03 09:00", "07-01 09:00"]),
            ("cron(0 9 ? * 6L *)", ["03-29 09:00", "04-26 09:00", "05-31 09:00"]),
            ("cron(0 9 ? * TUE#2 *)", ["03-12 09:00", "04-09 09:00", "05-14 09:00"]),
            ("rate(90 minutes)", ["03-01 01:30", "03-01 03:00", "03-01 04:30"]),
        ] {
            assert_eq!(firings(expression, "UTC", from, 3), expected, "{expression}");
        }
        assert_eq!(firings("cron(0 9 1 4 ? 2024)", "UTC", from, 3), ["04-01 09:00"]);
    }

    #[test]
    fn a_skipped_time_does_not_fire_and_a_repeated_one_fires_once() {
        let in_berlin = |from| firings("30 2 * * *", "Europe/Berlin", from, 2);
        assert_eq!(in_berlin("2024-03-30T00:00Z"), ["03-30 01:30", "04-01 00:30"]);
        assert_eq!(in_berlin("2024-10-27T00:00Z"), ["10-27 00:30", "10-28 01:30"]);
        assert_eq!(in_berlin("2024-10-27T01:10Z"), ["10-28 01:30", "10-29 01:30"]);
    }

    #[test]
    fn eventbridge_gets_expressions_that_mean_the_same() {
        for (expression, expected) in [
            ("0 2 * * *", &["cron(0 2 * * ? *)"][..]),
            ("*/20 8-17 * * 1-5", &["cron(0,20,40 8-17 ? * 2-6 *)"]),
            ("0 0 1,15 jan 0", &["cron(0 0 1,15 1 ? *)", "cron(0 0 ? 1 1 *)"]),
            ("cron(0 20-2 ? * FRI#3 2030)", &["cron(0 0-2,20-23 ? * 6#3 2030)"]),
            ("rate(1 hours)", &["rate(1 hour)"]),
            ("rate(1440 minute)", &["rate(1440 minutes)"]),
        ] {
            assert_eq!(Schedule::new(expression, "UTC").unwrap().for_eventbridge(), expected);
        }
    }

    #[test]
    fn what_is_unclear_or_never_fires_is_refused() {
        for (expression, cause) in [
            ("0 0 2 * * *", "five fields"),
            ("60 * * * *", "the minute is 0 to 59"),
            ("*/90 * * * *", "`rate(…)`"),
            ("0 0 */2 * 1", "crons differ"),
            ("0 0 30 2 *", "never fires"),
            ("cron(30 2 ? 3 1L *)", "never fires"),
            ("cron(0 2 * * * *)", "is `?`"),
            ("cron(0 2 ? * 0 *)", "1 to 7"),
            ("cron(0 2 ? * L *)", "bare `L`"),
            ("rate(0 days)", "at least 1"),
            ("rate(30 seconds)", "at least 1"),
        ] {
            let refusal = Schedule::new(expression, "Europe/Berlin").unwrap_err();
            assert!(refusal.contains(cause), "{expression}: {refusal}");
        }
    }
}
