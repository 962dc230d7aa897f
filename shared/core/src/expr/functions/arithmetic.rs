use super::outcome::{Outcome, divided, float, in_range, int, numeric, product};
use super::{DATE, FLOAT, Function, INT, INTERVAL, NUMERIC, Signature, TEXT, TIME, TIMESTAMP, takes};
use crate::expr::operand::Row;
use crate::value::calendar::{self, DAY};
use crate::value::{Decimal, Interval, Value};

pub const OPERATORS: &[Function] = &[
    Function {
        name: "+",
        aliases: &[],
        about: "Adds numbers, joins text, and moves a date or time. Months stop at the month's end.",
        signatures: &[
            takes(&[INT, INT], INT, |c| c.map(|r| int(r, r.int(0).checked_add(r.int(1))))),
            takes(&[NUMERIC, NUMERIC], NUMERIC, |c| c.map(|r| numeric(r, r.numeric(0).plus(r.numeric(1))))),
            takes(&[FLOAT, FLOAT], FLOAT, |c| c.map(|r| float(r, r.float(0) + r.float(1)))),
            takes(&[TEXT, TEXT], TEXT, |c| c.map_written(|r, out| out.extend([r.text(0), r.text(1)]))),
            takes(&[DATE, INT], DATE, |c| c.map(|r| date(r, r.int(1).checked_add(r.date(0).into())))),
            takes(&[INT, DATE], DATE, |c| c.map(|r| date(r, r.int(0).checked_add(r.date(1).into())))),
            takes(&[TIMESTAMP, INTERVAL], TIMESTAMP, |c| c.map(|r| moved(r, r.timestamp(0), Some(r.interval(1))))),
            takes(&[INTERVAL, TIMESTAMP], TIMESTAMP, |c| c.map(|r| moved(r, r.timestamp(1), Some(r.interval(0))))),
            takes(&[INTERVAL, INTERVAL], INTERVAL, |c| c.map(|r| interval(r, r.interval(0).plus(r.interval(1))))),
            takes(&[TIME, INTERVAL], TIME, |c| c.map(|r| time(r.time(0) + r.interval(1).micros % DAY))),
            takes(&[INTERVAL, TIME], TIME, |c| c.map(|r| time(r.time(1) + r.interval(0).micros % DAY))),
            takes(&[DATE, TIME], TIMESTAMP, |c| c.map(|r| joined(r, r.date(0), r.time(1)))),
            takes(&[TIME, DATE], TIMESTAMP, |c| c.map(|r| joined(r, r.date(1), r.time(0)))),
        ],
        examples: &[
            ("0.1 + 0.2", "0.3"),
            ("'a' + 'b'", r#""ab""#),
            ("'2024-02-28':Date + 2", r#""2024-03-01""#),
            ("'2024-01-31':Date + '1 month'", r#""2024-02-29T00:00:00Z""#),
            ("9223372036854775807 + 1", "error"),
        ],
    },
    Function {
        name: "-",
        aliases: &[],
        about: "Subtracts, or negates.",
        signatures: &[
            takes(&[INT, INT], INT, |c| c.map(|r| int(r, r.int(0).checked_sub(r.int(1))))),
            takes(&[NUMERIC, NUMERIC], NUMERIC, |c| c.map(|r| numeric(r, r.numeric(0).plus(r.numeric(1).negated())))),
            takes(&[FLOAT, FLOAT], FLOAT, |c| c.map(|r| float(r, r.float(0) - r.float(1)))),
            takes(&[DATE, DATE], INT, |c| c.map(|r| Ok(Value::Int((r.date(0) - r.date(1)).into())))),
            takes(&[DATE, INT], DATE, |c| c.map(|r| date(r, i64::from(r.date(0)).checked_sub(r.int(1))))),
            takes(&[TIMESTAMP, TIMESTAMP], INTERVAL, |c| c.map(|r| elapsed(r.timestamp(0) - r.timestamp(1)))),
            takes(&[TIMESTAMP, INTERVAL], TIMESTAMP, |c| c.map(|r| moved(r, r.timestamp(0), r.interval(1).negated()))),
            takes(&[INTERVAL, INTERVAL], INTERVAL, |c| {
                c.map(|r| interval(r, r.interval(1).negated().and_then(|less| r.interval(0).plus(less))))
            }),
            takes(&[TIME, TIME], INTERVAL, |c| c.map(|r| elapsed(r.time(0) - r.time(1)))),
            takes(&[TIME, INTERVAL], TIME, |c| c.map(|r| time(r.time(0) - r.interval(1).micros % DAY))),
            takes(&[INT], INT, |c| c.map(|r| int(r, r.int(0).checked_neg()))),
            takes(&[NUMERIC], NUMERIC, |c| c.map(|r| Ok(Value::Numeric(r.numeric(0).negated())))),
            takes(&[FLOAT], FLOAT, |c| c.map(|r| Ok(Value::Float(-r.float(0))))),
            takes(&[INTERVAL], INTERVAL, |c| c.map(|r| interval(r, r.interval(0).negated()))),
        ],
        examples: &[
            ("5 - 7.25", "-2.25"),
            ("'2024-03-01':Date - '2024-02-01'", "29"),
            ("'2024-03-02 03:00':Timestamp - '2024-03-01':Date", r#""P1DT3H""#),
        ],
    },
    Function {
        name: "*",
        aliases: &[],
        about: "Multiplies. A Numeric product is exact, or an error if it needs more than 38 digits.",
        signatures: &[
            takes(&[INT, INT], INT, |c| c.map(|r| int(r, r.int(0).checked_mul(r.int(1))))),
            takes(&[NUMERIC, NUMERIC], NUMERIC, |c| c.map(|r| numeric(r, r.numeric(0).times(r.numeric(1))))),
            takes(&[FLOAT, FLOAT], FLOAT, |c| {
                c.map(|r| product(r, r.float(0) * r.float(1), r.float(0) == 0.0 || r.float(1) == 0.0))
            }),
            takes(&[INTERVAL, NUMERIC], INTERVAL, |c| c.map(|r| multiple(r, 0, 1))),
            takes(&[INTERVAL, FLOAT], INTERVAL, |c| c.map(|r| multiple(r, 0, 1))),
            takes(&[NUMERIC, INTERVAL], INTERVAL, |c| c.map(|r| multiple(r, 1, 0))),
            takes(&[FLOAT, INTERVAL], INTERVAL, |c| c.map(|r| multiple(r, 1, 0))),
        ],
        examples: &[("19.99 * 3", "59.97"), ("'1 day':Interval * 1.5", r#""P1DT12H""#)],
    },
    Function {
        name: "/",
        aliases: &[],
        about: "Divides. Two Ints give a Float. A Numeric quotient has at least 16 decimals where 38 digits allow.",
        signatures: &division(takes(&[INT, INT], FLOAT, |c| {
            c.map(|r| divided(r.int(1) == 0, || float(r, r.int(0) as f64 / r.int(1) as f64)))
        })),
        examples: &[("7 / 2", "3.5"), ("2.0 / 3", "0.6666666666666667"), ("1 / 0", "error"), ("NULL / 0", "null")],
    },
    Function {
        name: "%",
        aliases: &[],
        about: "The remainder, with the sign of the left side.",
        signatures: &[
            takes(&[INT, INT], INT, |c| {
                c.map(|r| divided(r.int(1) == 0, || Ok(Value::Int(r.int(0).wrapping_rem(r.int(1))))))
            }),
            takes(&[NUMERIC, NUMERIC], NUMERIC, |c| {
                c.map(|r| divided(r.numeric(1).is_zero(), || numeric(r, r.numeric(0).modulo(r.numeric(1)))))
            }),
            takes(&[FLOAT, FLOAT], FLOAT, |c| {
                c.map(|r| divided(r.float(1) == 0.0, || float(r, r.float(0) % r.float(1))))
            }),
        ],
        examples: &[("-7 % 3", "-1"), ("7.5 % 2", "1.5")],
    },
];

pub const fn division(of_ints: Signature) -> [Signature; 5] {
    [
        of_ints,
        takes(&[NUMERIC, NUMERIC], NUMERIC, |c| {
            c.map(|r| divided(r.numeric(1).is_zero(), || numeric(r, r.numeric(0).over(r.numeric(1)))))
        }),
        takes(&[FLOAT, FLOAT], FLOAT, |c| {
            c.map(|r| divided(r.float(1) == 0.0, || product(r, r.float(0) / r.float(1), r.float(0) == 0.0)))
        }),
        takes(&[INTERVAL, NUMERIC], INTERVAL, |c| c.map(|r| fraction(r))),
        takes(&[INTERVAL, FLOAT], INTERVAL, |c| c.map(|r| fraction(r))),
    ]
}

fn date(row: Row<'_>, days: Option<i64>) -> Outcome {
    in_range(row, days.and_then(calendar::checked_date).map(Value::Date))
}

fn interval(row: Row<'_>, result: Option<Interval>) -> Outcome {
    in_range(row, result.map(Value::Interval))
}

fn moved(row: Row<'_>, instant: i64, by: Option<Interval>) -> Outcome {
    in_range(row, by.and_then(|by| row.zone.add(instant, by)).map(Value::Timestamp))
}

fn joined(row: Row<'_>, days: i32, time: i64) -> Outcome {
    in_range(row, row.zone.instant(i64::from(days) * DAY + time).map(Value::Timestamp))
}

/// The Numeric or Float that an Interval is multiplied or divided by.
fn factor(row: Row<'_>, argument: usize) -> Option<Decimal> {
    match row.value(argument) {
        Value::Float(value) => Decimal::from_float(value),
        _ => Some(row.numeric(argument)),
    }
}

fn multiple(row: Row<'_>, of: usize, by: usize) -> Outcome {
    interval(row, factor(row, by).and_then(|by| row.interval(of).scaled(by, 1.into())))
}

fn fraction(row: Row<'_>) -> Outcome {
    let by = factor(row, 1);
    divided(by.is_some_and(Decimal::is_zero), || interval(row, by.and_then(|by| row.interval(0).scaled(1.into(), by))))
}

fn time(micros: i64) -> Outcome {
    Ok(Value::Time(micros.rem_euclid(DAY)))
}

fn elapsed(micros: i64) -> Outcome {
    Ok(Value::Interval(Interval::elapsed(micros)))
}
