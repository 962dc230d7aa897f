//! A document as a record, in the Extended JSON that `Syntax::Extended` reads.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{RawBinaryRef, RawBsonRef, RawDocument};
use weir_core::json;
use weir_core::limits::NESTING_DEPTH;
use weir_core::value::{Fault, Value, Zone};

use super::query::ID;

/// Appends the record. That of a document which cannot be read has its `_id`, and all its bytes.
pub fn write(document: &RawDocument, out: &mut String) -> Result<(), Fault> {
    let start = out.len();
    write_value(RawBsonRef::Document(document), 0, out).map_err(|fault| {
        out.truncate(start);
        let mut id = String::new();
        let has_id = document.get(ID).ok().flatten().is_some_and(|value| write_value(value, 1, &mut id).is_ok());
        let id = if has_id { &id } else { "null" };
        let _ = write!(out, r#"{{"{ID}":{id},"bson":"{}"}}"#, STANDARD.encode(document.as_bytes()));
        format!("the document cannot be read: {fault}")
    })
}

fn write_value(value: RawBsonRef<'_>, depth: usize, out: &mut String) -> Result<(), Fault> {
    if depth > NESTING_DEPTH {
        return Err(format!("it is nested more than {NESTING_DEPTH} levels deep"));
    }
    match value {
        RawBsonRef::Document(document) => {
            out.push('{');
            for (index, member) in document.iter().enumerate() {
                let (key, value) = member.map_err(|error| error.to_string())?;
                out.push_str(if index > 0 { "," } else { "" });
                write_key(key.as_str(), out);
                write_value(value, depth + 1, out)?;
            }
            out.push('}');
        }
        RawBsonRef::Array(array) => {
            out.push('[');
            for (index, element) in array.into_iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_value(element.map_err(|error| error.to_string())?, depth + 1, out)?;
            }
            out.push(']');
        }
        RawBsonRef::JavaScriptCodeWithScope(script) => {
            let _ = write!(out, r#"{{"$code":{},"$scope":"#, json::string(script.code));
            write_value(RawBsonRef::Document(script.scope), depth + 1, out)?;
            out.push('}');
        }
        RawBsonRef::String(text) | RawBsonRef::Symbol(text) => json::write_string(text, out),
        RawBsonRef::Null | RawBsonRef::Undefined => out.push_str("null"),
        RawBsonRef::Boolean(value) => Value::Bool(value).write_json(&Zone::UTC, out),
        RawBsonRef::Int32(value) => Value::Int(value.into()).write_json(&Zone::UTC, out),
        RawBsonRef::Int64(value) => Value::Int(value).write_json(&Zone::UTC, out),
        RawBsonRef::Double(value) => write_double(value, out),
        RawBsonRef::Decimal128(value) => wrap("$numberDecimal", &value.to_string(), out),
        RawBsonRef::ObjectId(id) => wrap("$oid", &id.to_hex(), out),
        RawBsonRef::DateTime(date) => write_date(date.timestamp_millis(), out),
        RawBsonRef::Binary(binary) => write_binary(binary, out),
        RawBsonRef::RegularExpression(_)
        | RawBsonRef::JavaScriptCode(_)
        | RawBsonRef::Timestamp(_)
        | RawBsonRef::MinKey
        | RawBsonRef::MaxKey
        | RawBsonRef::DbPointer(_) => out.push_str(&serde_json::to_string(&value).map_err(|error| error.to_string())?),
    }
    Ok(())
}

/// A field that is itself named `$date` must not be taken for a date.
fn write_key(key: &str, out: &mut String) {
    let start = out.len();
    json::write_string(key, out);
    if key.starts_with('$') {
        out.replace_range(start + 1..start + 2, "\\u0024");
    }
    out.push(':');
}

fn wrap(key: &str, text: &str, out: &mut String) {
    out.extend(["{\"", key, "\":\"", text, "\"}"]);
}

/// With a point or an exponent, so that a whole one is a Float too.
fn write_double(value: f64, out: &mut String) {
    match value {
        f64::INFINITY => wrap("$numberDouble", "Infinity", out),
        f64::NEG_INFINITY => wrap("$numberDouble", "-Infinity", out),
        _ if value.is_nan() => wrap("$numberDouble", "NaN", out),
        _ => drop(write!(out, "{value:?}")),
    }
}

fn write_date(millis: i64, out: &mut String) {
    out.push_str("{\"$date\":");
    match millis.checked_mul(1000).and_then(|micros| Zone::UTC.checked(micros)) {
        Some(instant) => Value::Timestamp(instant).write_json(&Zone::UTC, out),
        None => wrap("$numberLong", &millis.to_string(), out),
    }
    out.push('}');
}

fn write_binary(binary: RawBinaryRef<'_>, out: &mut String) {
    if let (BinarySubtype::Uuid, Ok(bytes)) = (binary.subtype, binary.bytes.try_into()) {
        return wrap("$uuid", &mongodb::bson::Uuid::from_bytes(bytes).to_string(), out);
    }
    out.push_str(r#"{"$binary":{"base64":""#);
    STANDARD.encode_string(binary.bytes, out);
    let _ = write!(out, r#"","subType":"{:02x}"}}}}"#, u8::from(binary.subtype));
}
