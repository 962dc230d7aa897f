//! What the server is asked for.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Binary, Bson, DateTime, Document, Regex, Timestamp, doc, oid};
use weir_core::plan::{MongoSource, Term};
use weir_core::{Error, Result};

pub const ID: &str = "_id";

/// 1 or -1, if the documents can come in the order of their `_id`.
pub fn direction(settings: &MongoSource) -> Option<i32> {
    match settings.sort.first() {
        None => Some(1),
        Some((field, direction)) => (field == ID).then_some(*direction),
    }
}

pub fn sort(settings: &MongoSource) -> Document {
    settings.sort.iter().map(|(field, direction)| (field.clone(), Bson::Int32(*direction))).collect()
}

pub fn filter(settings: &MongoSource) -> Result<Document> {
    document(&settings.filter).map_err(|error| error.at("`filter`"))
}

/// A plain `$gt` matches only values of its own type. That of an expression compares all types, as a sort does.
pub fn after(filter: Document, last: Bson, direction: i32) -> Document {
    let operator = if direction > 0 { "$gt" } else { "$lt" };
    doc! {"$and": [filter, {"$expr": {operator: ["$_id", {"$literal": last}]}}]}
}

fn document(members: &[(String, Term)]) -> Result<Document> {
    members.iter().map(|(key, term)| Ok((key.clone(), bson(term, key)?))).collect()
}

/// `key` is the one that `term` is under.
fn bson(term: &Term, key: &str) -> Result<Bson> {
    Ok(match term {
        Term::Null => Bson::Null,
        Term::Bool(value) => Bson::Boolean(*value),
        Term::Int(value) => i32::try_from(*value).map_or(Bson::Int64(*value), Bson::Int32),
        Term::Double(value) => Bson::Double(*value),
        Term::Decimal(text) => Bson::Decimal128(
            text.parse().map_err(|_| Error::fail(format!("{text} does not fit the 34 digits of a Decimal128")))?,
        ),
        Term::Text(text) => Bson::String(text.clone()),
        Term::Date(micros) => {
            // To the millisecond that lets the same dates pass.
            let up = if matches!(key, "$gte" | "$lt") { 999 } else { 0 };
            Bson::DateTime(DateTime::from_millis((micros + up).div_euclid(1000) as i64))
        }
        Term::ObjectId(bytes) => Bson::ObjectId(oid::ObjectId::from_bytes(*bytes)),
        Term::Binary { subtype, bytes } => {
            Bson::Binary(Binary { subtype: BinarySubtype::from(*subtype), bytes: bytes.clone() })
        }
        Term::Regex { pattern, options } => {
            let mut options: Vec<_> = options.chars().collect();
            options.sort_unstable();
            let part = |text: String| text.try_into().map_err(|_| Error::fail("a regular expression has no NUL"));
            Bson::RegularExpression(Regex {
                pattern: part(pattern.clone())?,
                options: part(String::from_iter(options))?,
            })
        }
        Term::Timestamp { time, increment } => Bson::Timestamp(Timestamp { time: *time, increment: *increment }),
        Term::MinKey => Bson::MinKey,
        Term::MaxKey => Bson::MaxKey,
        Term::List(terms) => Bson::Array(terms.iter().map(|term| bson(term, "")).collect::<Result<_>>()?),
        Term::Document(members) => Bson::Document(document(members)?),
    })
}
