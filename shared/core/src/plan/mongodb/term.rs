//! The values of a filter, in MongoDB's own types.

use std::str::FromStr;

use base64::Engine;

use crate::json::{self, Part};
use crate::value::{EXACT_IN_FLOAT, Type, Value, Zone, cast, parse_float};
use crate::wording::excerpt;

type Parse = fn(&str, &Zone) -> Option<Term>;

/// The keys of Extended JSON, each with what it takes and how that JSON is read.
const TYPES: [(&str, &str, Parse); 12] = [
    ("$oid", "24 hexadecimal digits", |json, _| Some(Term::ObjectId(from_hex(&json::unquoted(json))?))),
    ("$date", "a date, a time such as 2024-03-09T08:05:00Z, or milliseconds since 1970", date),
    ("$numberInt", "a whole number of 32 bits", |json, _| parsed::<i32>(json).map(|int| Term::Int(int.into()))),
    ("$numberLong", "a whole number of 64 bits", |json, _| parsed(json).map(Term::Int)),
    ("$numberDouble", "a number", |json, _| parsed(json).map(Term::Double)),
    ("$numberDecimal", "a number", |json, _| parsed::<f64>(json).map(|_| Term::Decimal(json::unquoted(json).into()))),
    ("$uuid", "a UUID", uuid),
    ("$binary", "`base64`, and `subType` in hexadecimal", binary),
    ("$regularExpression", "`pattern` and `options`", regex),
    ("$timestamp", "the whole numbers `t` and `i`", timestamp),
    ("$minKey", "1", |json, _| (json == "1").then_some(Term::MinKey)),
    ("$maxKey", "1", |json, _| (json == "1").then_some(Term::MaxKey)),
];

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    Decimal(String),
    Text(String),
    /// Microseconds since 1970, which is finer than MongoDB's dates are.
    Date(i128),
    ObjectId([u8; 12]),
    Binary {
        subtype: u8,
        bytes: Vec<u8>,
    },
    Regex {
        pattern: String,
        options: String,
    },
    Timestamp {
        time: u32,
        increment: u32,
    },
    MinKey,
    MaxKey,
    List(Vec<Term>),
    Document(Vec<(String, Term)>),
}

impl Term {
    pub(super) fn names_type(key: &str) -> bool {
        TYPES.iter().any(|(name, ..)| *name == key)
    }

    /// `{key: json}` in Extended JSON. `None` if `key` names no type.
    pub(super) fn typed(key: &str, json: &str, zone: &Zone) -> Option<Result<Self, String>> {
        let (_, takes, parse) = TYPES.iter().find(|(name, ..)| *name == key)?;
        let term = if json == "null" { Some(Self::Null) } else { parse(json, zone) };
        Some(term.ok_or_else(|| format!("`{key}` takes {takes}, not {}", excerpt(json, 100))))
    }

    /// It is never an operator, nor anything that MongoDB would take for one.
    pub(super) fn of(value: Value<'_>, zone: &Zone) -> Result<Self, String> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Int(value) => Self::Int(value),
            Value::Float(value) => Self::Double(value),
            Value::Numeric(_) => Self::Decimal(value.to_text(zone)?),
            Value::Blob(bytes) => Self::Binary { subtype: 0, bytes: bytes.into() },
            Value::Date(_) => Self::of(cast(value, Type::Timestamp, zone, &mut String::new())?, zone)?,
            Value::Timestamp(instant) => Self::Date(instant.into()),
            Value::Text(_) | Value::Time(_) | Value::Interval(_) => Self::Text(value.to_text(zone)?),
            Value::Json(text) => Self::of_json(text, zone)?,
        })
    }

    /// A watermark has the digits that a double is written with, and MongoDB compares them with the double's exact
    /// value, which may be less. This is below both. `incremental` drops what more it lets through.
    pub(super) fn lowered(self) -> Self {
        match self {
            Self::Decimal(text) if let Ok(nearest) = text.parse::<f64>() => Self::Double(nearest.next_down()),
            Self::Int(int) if int.unsigned_abs() > EXACT_IN_FLOAT => Self::Double((int as f64).next_down()),
            Self::List(terms) => Self::List(terms.into_iter().map(Self::lowered).collect()),
            Self::Document(members) => {
                Self::Document(members.into_iter().map(|(key, it)| (key, it.lowered())).collect())
            }
            other => other,
        }
    }

    fn of_json(text: &str, zone: &Zone) -> Result<Self, String> {
        Ok(match text.as_bytes() {
            b"null" => Self::Null,
            b"true" | b"false" => Self::Bool(text == "true"),
            [b'"', ..] => Self::Text(json::unquoted(text).into()),
            [b'[', ..] => {
                Self::List(json::elements(text).iter().map(|it| Self::of_json(it, zone)).collect::<Result<_, _>>()?)
            }
            [b'{', ..] => Self::of_object(json::members(text), zone)?,
            _ if let Ok(int) = text.parse() => Self::Int(int),
            _ if let Some(float) = parse_float(text).filter(|_| text.contains(['.', 'e', 'E'])) => Self::Double(float),
            _ => Self::Decimal(text.into()),
        })
    }

    fn of_object(members: Vec<(String, &str)>, zone: &Zone) -> Result<Self, String> {
        if let [(key, json)] = &members[..]
            && key != "$regularExpression"
            && let Some(typed) = Self::typed(key, json, zone)
        {
            return typed;
        }
        let member = |(key, json): (String, &str)| match key.starts_with('$') {
            true => Err(format!("this value has the key `{}`, and a value cannot be an operator", excerpt(&key, 100))),
            false => Ok((key, Self::of_json(json, zone)?)),
        };
        members.into_iter().map(member).collect::<Result<_, _>>().map(Self::Document)
    }
}

fn parsed<T: FromStr>(json: &str) -> Option<T> {
    json::unquoted(json).parse().ok()
}

fn from_hex<const BYTES: usize>(text: &str) -> Option<[u8; BYTES]> {
    hex::decode(text).ok()?.try_into().ok()
}

fn date(json: &str, zone: &Zone) -> Option<Term> {
    if let Some(millis) = Part::member(json, "$numberLong").map_or_else(|| json.parse::<i64>().ok(), parsed) {
        return Some(Term::Date(i128::from(millis) * 1000));
    }
    match cast(Value::Json(json), Type::Timestamp, zone, &mut String::new()) {
        Ok(Value::Timestamp(instant)) => Some(Term::Date(instant.into())),
        _ => None,
    }
}

fn uuid(json: &str, _: &Zone) -> Option<Term> {
    Some(Term::Binary { subtype: 4, bytes: from_hex::<16>(&json::unquoted(json).replace('-', ""))?.into() })
}

fn binary(json: &str, _: &Zone) -> Option<Term> {
    let part = |name| Part::member(json, name).map(json::unquoted);
    Some(Term::Binary {
        subtype: u8::from_str_radix(&part("subType")?, 16).ok()?,
        bytes: base64::engine::general_purpose::STANDARD.decode(&*part("base64")?).ok()?,
    })
}

fn regex(json: &str, _: &Zone) -> Option<Term> {
    let part = |name| Part::member(json, name).filter(|it| *it != "null").map(|it| json::unquoted(it).into_owned());
    Some(Term::Regex { pattern: part("pattern")?, options: part("options").unwrap_or_default() })
}

fn timestamp(json: &str, _: &Zone) -> Option<Term> {
    Some(Term::Timestamp { time: parsed(Part::member(json, "t")?)?, increment: parsed(Part::member(json, "i")?)? })
}
