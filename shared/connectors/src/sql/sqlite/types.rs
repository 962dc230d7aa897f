//! weir's types in SQLite, which has five of its own and converts by the letters in a column's declared type.

use rusqlite::types::ValueRef;
use weir_core::expr::parse_type;
use weir_core::value::{Digits, Type, Value, Zone};

use super::spelling::Spelling;
use crate::sql::bound::{Bound, as_exact_float};
use crate::sql::dialect::TableColumn;

/// The type of a column that weir creates.
///
/// A plain NUMERIC column would round a long number to a float. With BLOB in its name it converts nothing, so it
/// can hold numbers as numbers where that is exact, and as text where it is not. TEXT does the same for JSON.
pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Null => "",
        Type::Bool => "BOOLEAN",
        Type::Int => "INTEGER",
        Type::Numeric(Some(Digits { precision, scale })) => {
            let name = if u32::from(precision) <= f64::DIGITS { "NUMERIC" } else { "NUMERIC_BLOB" };
            return format!("{name}({precision},{scale})");
        }
        Type::Numeric(None) => "NUMERIC_BLOB",
        Type::Float => "REAL",
        Type::Text => "TEXT",
        Type::Blob => "BLOB",
        Type::Date => "DATE",
        Type::Time => "TIME",
        Type::Timestamp => "TIMESTAMP",
        Type::Interval => "INTERVAL",
        Type::Json => "JSON_TEXT",
    }
    .into()
}

/// A column by its declared type: first by the names that mean something, then by SQLite's rules of affinity.
pub fn column(name: String, declared: String, is_ours: bool) -> TableColumn {
    let upper = declared.to_uppercase();
    let (word, size) = upper.split_at(upper.find('(').unwrap_or(upper.len()));
    let numeric = || parse_type(format!("Numeric{size}").as_str().into()).unwrap_or(Type::NUMERIC);
    let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
    let (ty, bound) = match word.trim() {
        "" if is_ours => (Some(Type::Null), None),
        "BOOLEAN" | "BOOL" => (Some(Type::Bool), None),
        "NUMERIC_BLOB" => (Some(numeric()), None),
        "NUMERIC" | "DECIMAL" => (Some(numeric()), Some(Bound::NumericAffinity)),
        "DATE" => (Some(Type::Date), None),
        "TIME" => (Some(Type::Time), None),
        "TIMESTAMP" | "TIMESTAMPTZ" | "DATETIME" => (Some(Type::Timestamp), None),
        "INTERVAL" => (Some(Type::Interval), None),
        "JSON_TEXT" => (Some(Type::Json), None),
        _ if has(&["INT"]) => (Some(Type::Int), None),
        _ if has(&["CHAR", "CLOB", "TEXT"]) => (Some(Type::Text), None),
        _ if has(&["BLOB"]) || word.is_empty() => (None, None),
        _ if has(&["REAL", "FLOA", "DOUB"]) => (Some(Type::Float), None),
        _ => (None, Some(Bound::NumericAffinity)),
    };
    TableColumn { name, base: word.into(), declared, ty, bounds: bound.into_iter().collect(), is_generated: false }
}

pub fn bind<'a>(value: Value<'a>, spelling: Spelling, zone: &Zone, scratch: &'a mut String) -> ValueRef<'a> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Bool(value) => ValueRef::Integer(value.into()),
        Value::Int(value) => ValueRef::Integer(value),
        Value::Float(value) => ValueRef::Real(value),
        Value::Numeric(value) if let Some(int) = value.to_int() => ValueRef::Integer(int),
        Value::Numeric(value) if let Some(float) = as_exact_float(value).filter(|float| float.fract() != 0.0) => {
            ValueRef::Real(float)
        }
        Value::Text(text) | Value::Json(text) => ValueRef::Text(text.as_bytes()),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
        _ => {
            scratch.clear();
            match value {
                Value::Timestamp(instant) => spelling.write(instant, zone, scratch),
                // Only a Blob can fail to be text.
                _ => drop(value.write_text(zone, scratch)),
            }
            ValueRef::Text(scratch.as_bytes())
        }
    }
}
