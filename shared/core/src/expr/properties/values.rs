//! Random values, many of them at the edge of their type.

use fastrand::Rng;

use super::pick;
use crate::expr::Constant;
use crate::rows::{Batch, Builder, Field};
use crate::value::calendar::DAY;
use crate::value::{Decimal, Interval, Type, Value};

/// Between them they are a value of each type, a format, a unit, an encoding and a pattern.
pub const TEXTS: [&str; 22] = [
    "",
    " ",
    "a",
    "a,b,,c",
    "汉😀É",
    "7",
    "-1.50",
    "1e400",
    "yes",
    "2024-02-29",
    "2024-10-27 02:30",
    "24:00",
    "P1M-3D",
    "[1, {\"a\": null}]",
    "dd/MM/yyyy hh:mm a",
    "week",
    "gbk",
    "hex",
    "(a)|b*",
    "%a_\\",
    "$1$",
    "6162",
];
const JSON: [&str; 10] =
    ["null", "true", "7", "1.50", "1e400", "\"a\"", "\"2024-02-29\"", "[]", "[1,null,\"a\"]", "{\"a\":{\"a\":[7]}}"];
const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;

/// A column of each type, named after it, with NULL in some rows.
pub fn batch(rng: &mut Rng, len: usize) -> Batch {
    let types = || Type::ALL.into_iter().chain([Type::Null]);
    let column = |ty| {
        let mut column = Builder::new(ty, len);
        for _ in 0..len {
            let kind = if rng.u8(..8) == 0 { Type::Null } else { ty };
            column.push(value(rng, kind).value());
        }
        column.finish()
    };
    Batch { columns: types().map(column).collect(), fields: types().map(|ty| Field::new(ty.name(), ty)).collect(), len }
}

pub fn value(rng: &mut Rng, ty: Type) -> Constant {
    let value = match ty {
        Type::Null => Value::Null,
        Type::Bool => Value::Bool(rng.bool()),
        Type::Int => Value::Int(int(rng)),
        Type::Numeric(_) => Value::Numeric(decimal(rng)),
        Type::Float => Value::Float(float(rng)),
        Type::Text => Value::Text(pick(rng, &TEXTS)),
        Type::Blob => Value::Blob(if rng.bool() { pick(rng, &TEXTS).as_bytes() } else { b"\xd6\xd0" }),
        Type::Date => Value::Date(day(rng, 0)),
        Type::Time => Value::Time(int(rng).rem_euclid(DAY + 1)),
        // It has a date in every zone.
        Type::Timestamp => Value::Timestamp(i64::from(day(rng, 1)) * DAY + int(rng).rem_euclid(DAY)),
        Type::Interval => {
            let [months, days] = [(); 2].map(|()| int(rng).clamp(i32::MIN.into(), i32::MAX.into()) as i32);
            Value::Interval(Interval { months, days, micros: int(rng) })
        }
        Type::Json => Value::Json(pick(rng, &JSON)),
    };
    Constant::new(ty, value)
}

/// Small, or so large that text of that length is refused: a length in between would only be slow.
fn int(rng: &mut Rng) -> i64 {
    match rng.u8(..8) {
        0 => pick(rng, &[i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into()]),
        1 => rng.i64(..),
        _ => rng.i64(-3..10),
    }
}

pub fn decimal(rng: &mut Rng) -> Decimal {
    let most = pick(rng, &[3, 3, 20, 38]);
    let digits: String = (0..rng.usize(1..=most)).map(|_| pick(rng, &['0', '1', '5', '9', '9'])).collect();
    Decimal::parse(&format!("{}{digits}e-{}", pick(rng, &["", "-"]), rng.usize(..=most))).unwrap()
}

fn float(rng: &mut Rng) -> f64 {
    match rng.u8(..4) {
        0 => pick(rng, &[0.0, -0.0, f64::MAX, f64::MIN, 5e-324, 1e15, 1e-4]),
        1 => Some(f64::from_bits(rng.u64(..))).filter(|value| value.is_finite()).unwrap_or(1.0),
        _ => f64::from(rng.i8(..)) / 10.0,
    }
}

fn day(rng: &mut Rng, margin: i32) -> i32 {
    let (first, last) = (FIRST_DAY + margin, LAST_DAY - margin);
    match rng.u8(..4) {
        0 => pick(rng, &[first, last]),
        1 => rng.i32(first..=last),
        _ => rng.i32(15_000..20_000),
    }
}
