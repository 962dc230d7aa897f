//! The `mongodb` source, against a real server.

mod connect;
mod continuing;
mod filter;
mod values;

use mongodb::bson::{Bson, DateTime};

/// From the collection `c` to `out.jsonl`. `settings` are those of `mongodb`, and `beside` those of `source`.
fn pipeline(settings: &str, beside: &str) -> String {
    format!(
        "source: {{mongodb: {{connection: mongo, collection: c, {settings}}}, {beside}}}\nsinks: {{file: out.jsonl}}\n"
    )
}

fn date(text: &str) -> Bson {
    DateTime::parse_rfc3339_str(text).unwrap().into()
}

fn decimal(text: &str) -> Bson {
    Bson::Decimal128(text.parse().unwrap())
}

fn object_id(number: u64) -> Bson {
    Bson::ObjectId(format!("{number:024x}").parse().unwrap())
}
