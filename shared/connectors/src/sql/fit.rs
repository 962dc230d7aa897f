//! Converts rows to a table's types before the database sees them. Databases cut, round and coerce each in
//! their own way, and refuse a whole batch for one value; here only that row is rejected, and nothing is cut.

use weir_core::rows::{Batch, Column, Faults, Field};
use weir_core::value::{Decimal, Fault, Type, Value, Zone, cast};
use weir_core::{Error, Result};

use super::dialect::{Bound, Insert, TableColumn};
use crate::Notes;

pub fn fit(batch: &Batch, insert: &Insert, zone: &Zone, notes: &mut Notes) -> Result<(Batch, Faults)> {
    let (mut fitted, mut faults) = (Batch { len: batch.len, ..Batch::default() }, Faults::new());
    for (index, target) in insert.columns.iter().enumerate() {
        let (from, name) = (batch.fields[index].ty, &target.name);
        let to = target.ty.filter(|ty| *ty != Type::Null && from != Type::Null).unwrap_or(from);
        if !from.casts_to(to) {
            return Err(Error::fail(format!(
                "the column `{name}` is {}, and {from} cannot be cast to that",
                target.declared
            )));
        }
        let mut rounded = 0;
        let (column, mut new) = convert(&batch.columns[index], (from, to), target, insert.is_ours, zone, &mut rounded);
        if insert.key.contains(&index) {
            for row in (!&column.present()).set_indices() {
                new.entry(row).or_insert_with(|| "the key is NULL".into());
            }
        }
        for (row, fault) in new {
            faults.entry(row).or_insert_with(|| format!("`{name}`: {fault}"));
        }
        if rounded > 0 {
            *notes.rounded.entry(format!("`{name}` of {}", insert.table)).or_default() += rounded;
        }
        fitted.fields.push(Field::new(name, to));
        fitted.columns.push(column);
    }
    Ok((fitted, faults))
}

fn convert(
    column: &Column,
    (from, to): (Type, Type),
    target: &TableColumn,
    is_ours: bool,
    zone: &Zone,
    rounded: &mut u64,
) -> (Column, Faults) {
    let is_in_bounds = match (target.bound, column) {
        (Bound::None, _) => true,
        (Bound::Chars(None), Column::Text(text)) => memchr::memchr(0, text.value_data()).is_none(),
        _ => false,
    };
    if from == Type::Null || (from.is_a(to) && is_in_bounds) {
        return (column.clone(), Faults::new());
    }
    column.cast(to, zone, |before, after| {
        let is_rounded = is_rounded(before, after, from, zone);
        let fault = match after {
            Value::Int(_) if is_rounded => Some("has a fraction".into()),
            Value::Date(_) if is_rounded && is_ours => Some("has a time of day".into()),
            _ if is_ours && is_another_kind(before, to) => Some("would not be stored as it is written".into()),
            _ => out_of_bounds(after, target.bound, zone),
        };
        *rounded += u64::from(fault.is_none() && (is_rounded || is_too_fine(after, target.bound)));
        fault.map_or(Ok(()), |why| Err(format!("{} {why}, and the column is {}", before.quoted(zone), target.declared)))
    })
}

/// Whether the conversion changed what the value means.
fn is_rounded(before: Value<'_>, after: Value<'_>, from: Type, zone: &Zone) -> bool {
    let common = match after {
        Value::Int(_) | Value::Numeric(_) => Type::NUMERIC,
        Value::Float(_) if from != Type::Float => Type::NUMERIC,
        Value::Date(_) => Type::Timestamp,
        _ => return false,
    };
    match (cast(before, common, zone, &mut String::new()), cast(after, common, zone, &mut String::new())) {
        (Ok(before), Ok(after)) => before.compare(after).is_some_and(|order| order.is_ne()),
        // A Float too small for any Numeric has become zero.
        (Err(_), Ok(_)) => from == Type::Float,
        _ => false,
    }
}

/// In weir's own table, a column's type may come from nothing but an earlier run's values. A `007` after
/// those shows that they were codes, and must not be taken for 7.
fn is_another_kind(value: Value<'_>, column: Type) -> bool {
    let is_code = |text: &str| {
        matches!(text.trim().as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..]) || text.contains(['e', 'E'])
    };
    match (value, column) {
        (Value::Int(number), Type::Bool) => !matches!(number, 0 | 1),
        (Value::Text(_), Type::Json) => true,
        (Value::Text(text), _) => column.is_number() && is_code(text),
        (Value::Json(text), _) => column.is_number() && text.strip_prefix('"').is_some_and(is_code),
        _ => false,
    }
}

/// Whether the database will round it.
fn is_too_fine(value: Value<'_>, bound: Bound) -> bool {
    match (value, bound) {
        (Value::Time(micros) | Value::Timestamp(micros), Bound::Micros(step)) => micros % step != 0,
        (Value::Interval(interval), Bound::Micros(step)) => interval.micros % step != 0,
        (Value::Float(float), Bound::Float32) => (float as f32).to_string().parse() != Ok(float),
        _ => false,
    }
}

fn out_of_bounds(value: Value<'_>, bound: Bound, zone: &Zone) -> Option<Fault> {
    const OUT_OF_RANGE: &str = "is out of range";
    let why = match (value, bound) {
        (Value::Int(int), Bound::Bits(bits)) if !matches!(int >> (bits - 1), 0 | -1) => OUT_OF_RANGE,
        (Value::Float(float), Bound::Float32)
            if (float as f32).is_infinite() || (float as f32 == 0.0 && float != 0.0) =>
        {
            OUT_OF_RANGE
        }
        (Value::Text(text), Bound::Chars(_)) if text.contains('\0') => "has a NUL character",
        (Value::Text(text), Bound::Chars(Some(most))) if text.len() > most && text.chars().count() > most => {
            "is too long"
        }
        (Value::Numeric(number), Bound::NumericAffinity)
            if number.to_int().is_none() && as_exact_float(number).is_none() =>
        {
            "would lose digits"
        }
        (Value::Text(text) | Value::Json(text), Bound::NumericAffinity) if !survives_as_number(text, zone) => {
            "would be stored as another number"
        }
        _ => return None,
    };
    Some(why.into())
}

/// The Float that reads back as this number, if there is one.
pub fn as_exact_float(number: Decimal) -> Option<f64> {
    let has_few_digits = number.units().unsigned_abs() < 10_u128.pow(f64::DIGITS);
    Some(number.to_float()).filter(|float| has_few_digits || Decimal::from_float(*float) == Some(number))
}

fn survives_as_number(text: &str, zone: &Zone) -> bool {
    let number = match (text.trim().parse(), text.trim().parse::<f64>()) {
        (Ok(int), _) => Value::Int(int),
        (_, Ok(float)) if text.contains(|c: char| c.is_ascii_digit()) => Value::Float(float),
        _ => return true,
    };
    number.to_text(zone).is_ok_and(|stored| stored == text)
}
