//! The clock, the parts of a date or time, and Unix time.

use jiff::civil::Date;

use super::outcome::{Outcome, in_range};
use super::{DATE, FLOAT, Function, INT, INTERVAL, NUMERIC, Signature, TIME, TIMESTAMP, takes};
use crate::expr::call::Kernel;
use crate::expr::operand::Row;
use crate::value::calendar::{self, HOUR, MINUTE, SECOND};
use crate::value::{Decimal, Fault, Interval, Value};

const MILLISECOND: i64 = SECOND / 1000;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "now",
        aliases: &[],
        about: "When the run started. It is the same in every row, also when a step is tried again.",
        signatures: &[takes(&[], TIMESTAMP, |c| c.cast()).with_clock()],
        examples: &[("now() == run.started_at", "true")],
    },
    Function {
        name: "today",
        aliases: &[],
        about: "The date of `now()` in the pipeline's zone.",
        signatures: &[takes(&[], DATE, |c| c.cast()).with_clock()],
        examples: &[("today() == now():Date", "true")],
    },
    Function {
        name: "year",
        aliases: &[],
        about: "The year, or the whole years of an Interval.",
        signatures: YEAR,
        examples: &[("'2024-03-09':Date|year", "2024"), ("'30 months':Interval|year", "2")],
    },
    Function {
        name: "month",
        aliases: &[],
        about: "The month from 1 to 12, or the months of an Interval beyond its years.",
        signatures: MONTH,
        examples: &[("'2024-03-09':Date|month", "3")],
    },
    Function {
        name: "day",
        aliases: &[],
        about: "The day of the month, or the days of an Interval.",
        signatures: DAY,
        examples: &[("'2024-03-09 23:59':Timestamp|day", "9")],
    },
    Function {
        name: "hour",
        aliases: &[],
        about: "The hour of the day, or the hours of an Interval.",
        signatures: &of_a_time(|c| c.map(|r| Ok(Value::Int(time(r) / HOUR)))),
        examples: &[("'2024-03-09 20:05':Timestamp|hour", "20")],
    },
    Function {
        name: "minute",
        aliases: &[],
        about: "The minute of the hour.",
        signatures: &of_a_time(|c| c.map(|r| Ok(Value::Int(time(r) / MINUTE % 60)))),
        examples: &[("'20:05':Time|minute", "5")],
    },
    Function {
        name: "second",
        aliases: &[],
        about: "The second of the minute, without its fraction.",
        signatures: &of_a_time(|c| c.map(|r| Ok(Value::Int(time(r) / SECOND % 60)))),
        examples: &[("'20:05:07.9':Time|second", "7")],
    },
    Function {
        name: "weekday",
        aliases: &[],
        about: "From 1 for Monday to 7 for Sunday.",
        signatures: &[takes(&[TIMESTAMP], INT, |c| c.map(weekday)), takes(&[DATE], INT, |c| c.map(weekday))],
        examples: &[("'2024-03-10':Date|weekday", "7")],
    },
    Function {
        name: "toUnix",
        aliases: &[],
        about: "The seconds since 1970-01-01T00:00:00Z, rounded down.",
        signatures: &[takes(&[TIMESTAMP], INT, |c| c.map(|r| Ok(Value::Int(r.timestamp(0).div_euclid(SECOND)))))],
        examples: &[("toUnix('2024-03-09T08:05:00.9Z')", "1709971500")],
    },
    Function {
        name: "toUnixMillis",
        aliases: &[],
        about: "As `toUnix`, in milliseconds.",
        signatures: &[takes(&[TIMESTAMP], INT, |c| c.map(|r| Ok(Value::Int(r.timestamp(0).div_euclid(MILLISECOND)))))],
        examples: &[("toUnixMillis('2024-03-09T08:05:00.9Z')", "1709971500900")],
    },
    Function {
        name: "fromUnix",
        aliases: &[],
        about: "The instant so many seconds after 1970-01-01T00:00:00Z.",
        signatures: &of_a_count(|c| c.map(|r| from_unix(r, SECOND))),
        examples: &[("fromUnix(1709971500.25)", r#""2024-03-09T08:05:00.25Z""#), ("fromUnix(1709971500900)", "error")],
    },
    Function {
        name: "fromUnixMillis",
        aliases: &[],
        about: "As `fromUnix`, in milliseconds.",
        signatures: &of_a_count(|c| c.map(|r| from_unix(r, MILLISECOND))),
        examples: &[("fromUnixMillis(1709971500900)", r#""2024-03-09T08:05:00.9Z""#)],
    },
];

pub const YEAR: &[Signature] =
    &of_a_date(|c| c.map(|r| date_part(r, |date| date.year(), |interval| interval.months / 12)));
pub const MONTH: &[Signature] =
    &of_a_date(|c| c.map(|r| date_part(r, |date| date.month().into(), |interval| interval.months % 12)));
pub const DAY: &[Signature] =
    &of_a_date(|c| c.map(|r| date_part(r, |date| date.day().into(), |interval| interval.days)));

/// Timestamp is first, so that Json is read with its time and offset.
const fn of_a_date(kernel: Kernel) -> [Signature; 3] {
    [takes(&[TIMESTAMP], INT, kernel), takes(&[DATE], INT, kernel), takes(&[INTERVAL], INT, kernel)]
}

const fn of_a_time(kernel: Kernel) -> [Signature; 3] {
    [takes(&[TIMESTAMP], INT, kernel), takes(&[TIME], INT, kernel), takes(&[INTERVAL], INT, kernel)]
}

const fn of_a_count(kernel: Kernel) -> [Signature; 2] {
    [takes(&[NUMERIC], TIMESTAMP, kernel), takes(&[FLOAT], TIMESTAMP, kernel)]
}

/// The date and time of day that a Timestamp, Date or Time shows.
pub fn shown(row: Row<'_>, argument: usize) -> (i32, i64) {
    match row.value(argument) {
        Value::Date(days) => (days, 0),
        Value::Time(time) => (0, time),
        _ => calendar::split(row.zone.wall_clock(row.timestamp(argument))),
    }
}

fn date_part(row: Row<'_>, of_date: fn(Date) -> i16, of_interval: fn(Interval) -> i32) -> Outcome {
    Ok(Value::Int(match row.value(0) {
        Value::Interval(interval) => of_interval(interval).into(),
        _ => of_date(calendar::civil(shown(row, 0).0)).into(),
    }))
}

fn time(row: Row<'_>) -> i64 {
    if let Value::Interval(interval) = row.value(0) { interval.micros } else { shown(row, 0).1 }
}

fn weekday(row: Row<'_>) -> Result<Value<'_>, Fault> {
    Ok(Value::Int(calendar::weekday(shown(row, 0).0)))
}

fn from_unix(row: Row<'_>, unit: i64) -> Outcome {
    let micros = match row.value(0) {
        Value::Float(count) => (count.trunc() as i64)
            .checked_mul(unit)
            .and_then(|whole| whole.checked_add((count.fract() * unit as f64).round() as i64)),
        _ => row.numeric(0).times(unit.into()).and_then(|micros| micros.rounded(0)).and_then(Decimal::to_int),
    };
    in_range(row, micros.and_then(|micros| row.zone.checked(micros)).map(Value::Timestamp))
}
