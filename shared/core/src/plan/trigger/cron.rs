//! Both spellings of cron as one set of wall-clock times, so that every host fires at the same ones.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::civil::{Date, DateTime, Weekday};

type Values = BTreeSet<i16>;

pub struct Cron {
    minutes: Values,
    hours: Values,
    /// A day is taken if any of them holds.
    days: Vec<Days>,
    months: Values,
    pub years: Values,
}

/// Weekdays count from Sunday, which is 0.
enum Days {
    OfMonth(Values),
    Last,
    LastWorkday,
    WorkdayNearest(i16),
    OfWeek(Values),
    LastOfWeekday(i16),
    NthOfWeekday(i16, i16),
}

pub struct Field {
    name: &'static str,
    pub range: RangeInclusive<i16>,
    /// For the first values.
    names: &'static [&'static str],
}

const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

const MINUTE: Field = Field { name: "minute", range: 0..=59, names: &[] };
const HOUR: Field = Field { name: "hour", range: 0..=23, names: &[] };
const DAY: Field = Field { name: "day", range: 1..=31, names: &[] };
const MONTH: Field = Field { name: "month", range: 1..=12, names: &MONTHS };
pub const YEAR: Field = Field { name: "year", range: 1970..=2199, names: &[] };
/// Sunday is at both ends.
const UNIX_WEEKDAY: Field = Field { name: "weekday", range: 0..=7, names: &WEEKDAYS };
const AWS_WEEKDAY: Field = Field { name: "weekday", range: 1..=7, names: &WEEKDAYS };

fn number(text: &str) -> Option<i16> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Field {
    fn value(&self, text: &str) -> Result<i16, String> {
        let named = self.range.clone().zip(self.names).find(|(_, name)| **name == text).map(|(value, _)| value);
        named.or_else(|| number(text).filter(|value| self.range.contains(value))).ok_or_else(|| {
            let names =
                if let [first, .., last] = self.names { format!(" or {first} to {last}") } else { String::new() };
            format!("the {} is {} to {}{names}, not `{text}`", self.name, self.range.start(), self.range.end())
        })
    }

    fn values(&self, list: &str) -> Result<Values, String> {
        let items: Result<Vec<_>, _> = list.split(',').map(|item| self.item(item)).collect();
        Ok(items?.into_iter().flatten().collect())
    }

    /// `*`, `5` or `5-20`, each with or without a step.
    fn item(&self, item: &str) -> Result<Vec<i16>, String> {
        let (least, most, name) = (*self.range.start(), *self.range.end(), self.name);
        let (span, step) = item.split_once('/').map_or((item, None), |(span, step)| (span, Some(step)));
        let (from, to) = match span.split_once('-') {
            Some((from, to)) => (self.value(from)?, self.value(to)?),
            None if span == "*" => (least, most),
            None => (self.value(span)?, if step.is_some() { most } else { self.value(span)? }),
        };
        let step = step.map_or(Some(1), number).filter(|step| (1..=most - least).contains(step)).ok_or_else(|| {
            format!("in `{item}`, the step of the {name} is 1 to {}; `rate(…)` takes any period", most - least)
        })?;
        match from <= to {
            true => Ok((from..=to).step_by(step as usize).collect()),
            false if step == 1 && self.range != YEAR.range => Ok((from..=most).chain(least..=to).collect()),
            false => Err(format!("the range `{item}` runs backwards; write it as a list")),
        }
    }

    /// With runs as ranges.
    fn written(&self, values: &Values) -> String {
        if values.len() == self.range.len() {
            return "*".into();
        }
        let values: Vec<_> = values.iter().collect();
        let runs = values.chunk_by(|a, b| **a + 1 == **b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        runs.collect::<Vec<_>>().join(",")
    }
}

impl Cron {
    /// Five fields, in upper case.
    pub fn unix(text: &str) -> Result<Self, String> {
        let [minute, hour, day, month, weekday] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("a schedule is five fields (minute, hour, day, month, weekday), `cron(…)` or `rate(…)`".into());
        };
        let of_month = || DAY.values(day).map(Days::OfMonth);
        let of_week = || UNIX_WEEKDAY.values(weekday).map(|all| Days::OfWeek(all.iter().map(|it| it % 7).collect()));
        let days = match (day, weekday) {
            (_, "*") => vec![of_month()?],
            ("*", _) => vec![of_week()?],
            _ if day.starts_with('*') || weekday.starts_with('*') => {
                return Err("crons differ on what a day and a weekday mean together when one begins with `*`; write \
                            it as a range, such as 1-31/2, and either of the two will do"
                    .into());
            }
            _ => vec![of_month()?, of_week()?],
        };
        Self::new([minute, hour, month, "*"], days)
    }

    /// What is inside `cron(…)`, in upper case.
    pub fn aws(text: &str) -> Result<Self, String> {
        let [minute, hour, day, month, weekday, year] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("`cron(…)` has six fields: minute, hour, day, month, weekday and year".into());
        };
        let days = match (day, weekday) {
            _ if (day == "?") == (weekday == "?") => {
                return Err("in `cron(…)`, either the day or the weekday is `?`, as in cron(0 2 * * ? *)".into());
            }
            (_, "?") => Days::aws_day(day)?,
            _ => Days::aws_weekday(weekday)?,
        };
        Self::new([minute, hour, month, year], vec![days])
    }

    fn new([minute, hour, month, year]: [&str; 4], days: Vec<Days>) -> Result<Self, String> {
        let (minutes, hours) = (MINUTE.values(minute)?, HOUR.values(hour)?);
        Ok(Self { minutes, hours, days, months: MONTH.values(month)?, years: YEAR.values(year)? })
    }

    /// Its times in order, from the start of that day.
    pub fn times_from(&self, first: Date) -> impl Iterator<Item = DateTime> {
        let months = self.years.range(first.year()..).flat_map(|year| self.months.iter().map(|month| (*year, *month)));
        let dates =
            months.flat_map(|(year, month)| (1..=31).filter_map(move |day| Date::new(year, month as i8, day).ok()));
        let dates = dates.filter(move |date| *date >= first && self.days.iter().any(|days| days.has(*date)));
        dates.flat_map(move |date| {
            let minutes_of = move |hour: &i16| {
                let hour = *hour as i8;
                self.minutes.iter().map(move |minute| date.at(hour, *minute as i8, 0, 0))
            };
            self.hours.iter().flat_map(minutes_of)
        })
    }

    /// EventBridge takes a day or a weekday, so both together are two expressions.
    pub fn for_eventbridge(&self) -> Vec<String> {
        let (minute, hour) = (MINUTE.written(&self.minutes), HOUR.written(&self.hours));
        let (month, year) = (MONTH.written(&self.months), YEAR.written(&self.years));
        let expression = |(day, weekday)| format!("cron({minute} {hour} {day} {month} {weekday} {year})");
        self.days.iter().map(Days::for_eventbridge).map(expression).collect()
    }
}

impl Days {
    fn aws_day(text: &str) -> Result<Self, String> {
        match (text, text.strip_suffix('W')) {
            ("L", _) => Ok(Self::Last),
            ("LW", _) => Ok(Self::LastWorkday),
            (_, Some(day)) => DAY.value(day).map(Self::WorkdayNearest),
            (_, None) => DAY.values(text).map(Self::OfMonth),
        }
    }

    fn aws_weekday(text: &str) -> Result<Self, String> {
        let weekday = |text| AWS_WEEKDAY.value(text).map(|weekday| weekday - 1);
        match (text.split_once('#'), text.strip_suffix('L')) {
            (Some((day, nth)), _) => {
                let nth = number(nth).filter(|nth| (1..=5).contains(nth)).ok_or("`#` is followed by 1 to 5")?;
                Ok(Self::NthOfWeekday(weekday(day)?, nth))
            }
            (_, Some("")) => Err("a bare `L` is no weekday; write SAT, or 6L for the month's last Friday".into()),
            (_, Some(day)) => weekday(day).map(Self::LastOfWeekday),
            _ => Ok(Self::OfWeek(AWS_WEEKDAY.values(text)?.iter().map(|weekday| weekday - 1).collect())),
        }
    }

    fn has(&self, date: Date) -> bool {
        let (day, last) = (i16::from(date.day()), i16::from(date.days_in_month()));
        let weekday = i16::from(date.weekday().to_sunday_zero_offset());
        match self {
            Self::OfMonth(days) => days.contains(&day),
            Self::Last => day == last,
            Self::LastWorkday => nearest_workday(date, last) == Some(day),
            Self::WorkdayNearest(wanted) => nearest_workday(date, *wanted) == Some(day),
            Self::OfWeek(weekdays) => weekdays.contains(&weekday),
            Self::LastOfWeekday(wanted) => weekday == *wanted && day + 7 > last,
            Self::NthOfWeekday(wanted, nth) => weekday == *wanted && (day + 6) / 7 == *nth,
        }
    }

    /// The day and the weekday.
    fn for_eventbridge(&self) -> (String, String) {
        let any = || "?".to_owned();
        match self {
            Self::OfMonth(days) => (DAY.written(days), any()),
            Self::Last => ("L".into(), any()),
            Self::LastWorkday => ("LW".into(), any()),
            Self::WorkdayNearest(day) => (format!("{day}W"), any()),
            Self::OfWeek(weekdays) => (any(), AWS_WEEKDAY.written(&weekdays.iter().map(|it| it + 1).collect())),
            Self::LastOfWeekday(weekday) => (any(), format!("{}L", weekday + 1)),
            Self::NthOfWeekday(weekday, nth) => (any(), format!("{}#{nth}", weekday + 1)),
        }
    }
}

/// The Monday to Friday that is nearest to a day of `month`, and still in it.
fn nearest_workday(month: Date, day: i16) -> Option<i16> {
    Some(match Date::new(month.year(), month.month(), day as i8).ok()?.weekday() {
        Weekday::Saturday if day == 1 => day + 2,
        Weekday::Saturday => day - 1,
        Weekday::Sunday if day == i16::from(month.days_in_month()) => day - 2,
        Weekday::Sunday => day + 1,
        _ => day,
    })
}
