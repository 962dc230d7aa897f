//! The values of MongoDB that plain JSON has no type for. A record keeps them wrapped, as in `{"$date":…}`, so that
//! any path into it finds their types, also in a replay. A column has them without the wrapper.

use base64::Engine;

use super::Kind;
use crate::json::{self, Part, Scanner};
use crate::value::{Type, Value, Zone, cast};

/// Compact JSON has these bytes only at the start of an object.
const OPENING: &str = "{\"$";

#[derive(Clone, Copy)]
enum Wrapper {
    Text,
    Date,
    Decimal,
    /// NaN or an infinity.
    Double,
    Binary,
}

/// The wrapper, and the JSON in it.
#[inline]
fn open(cell: &str) -> Option<(Wrapper, &str)> {
    let (key, inner) = cell.strip_prefix(OPENING)?.strip_suffix('}')?.split_once("\":")?;
    let wrapper = match key {
        "oid" | "uuid" => Wrapper::Text,
        "date" => Wrapper::Date,
        "numberDecimal" => Wrapper::Decimal,
        "numberDouble" => Wrapper::Double,
        "binary" => Wrapper::Binary,
        _ => return None,
    };
    Some((wrapper, inner))
}

/// A value that its type cannot hold has that type all the same, so it costs its row and not the column's type.
pub fn kind(cell: &str) -> Option<Kind> {
    Some(match open(cell)?.0 {
        Wrapper::Text => Kind::Text,
        Wrapper::Date => Kind::Timestamp,
        Wrapper::Decimal => Kind::Numeric,
        Wrapper::Double => Kind::Float,
        Wrapper::Binary => Kind::Blob,
    })
}

#[derive(Default)]
pub struct Unwrapper {
    json: String,
    bytes: Vec<u8>,
}

impl Unwrapper {
    pub fn value<'a>(&'a mut self, cell: &'a str, zone: &Zone) -> Value<'a> {
        if cell.starts_with(OPENING) {
            return unwrapped(cell, zone, &mut self.bytes).unwrap_or(Value::Json(cell));
        }
        if !cell.starts_with(['{', '[']) || !cell.contains(OPENING) {
            return Value::Json(cell);
        }
        self.json.clear();
        let mut rest = cell;
        while let Some(at) = rest.find(OPENING)
            && let Ok(wrapped) = Scanner::at(rest, at).value()
        {
            self.json.push_str(&rest[..at]);
            unwrapped(wrapped, zone, &mut self.bytes).unwrap_or(Value::Json(wrapped)).write_json(zone, &mut self.json);
            rest = &rest[at + wrapped.len()..];
        }
        self.json.push_str(rest);
        Value::Json(&self.json)
    }
}

/// `None` for what only Extended JSON can spell, such as a regular expression or a date after the year 9999.
fn unwrapped<'a>(cell: &'a str, zone: &Zone, bytes: &'a mut Vec<u8>) -> Option<Value<'a>> {
    let (wrapper, inner) = open(cell)?;
    match wrapper {
        Wrapper::Text | Wrapper::Double => Some(Value::Json(inner)),
        Wrapper::Decimal => Some(Value::Json(json::validate(inner.trim_matches('"')).unwrap_or(inner))),
        Wrapper::Date => match cast(Value::Text(inner.trim_matches('"')), Type::Timestamp, zone, &mut String::new()) {
            Ok(Value::Timestamp(instant)) => Some(Value::Timestamp(instant)),
            _ => None,
        },
        Wrapper::Binary => {
            bytes.clear();
            let text = Part::member(inner, "base64")?.trim_matches('"');
            base64::engine::general_purpose::STANDARD.decode_vec(text, bytes).ok()?;
            Some(Value::Blob(bytes))
        }
    }
}
