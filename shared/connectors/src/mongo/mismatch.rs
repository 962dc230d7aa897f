//! Why a filter may have matched nothing. To MongoDB, text equals no value of another type, and is neither less nor more.

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{RawBsonRef, RawDocument};
use weir_core::plan::Term;

/// About the fields that `filter` compares with text, and that are no text in `sample`.
pub fn mismatches(filter: &[(String, Term)], sample: &RawDocument) -> Vec<String> {
    let mismatch = |(field, term): &(String, Term)| {
        let value =
            field.split('.').try_fold(RawBsonRef::Document(sample), |it, key| it.as_document()?.get(key).ok()?);
        let (what, key) = match value.filter(|_| is_text(term))? {
            RawBsonRef::DateTime(_) => ("a date", "$date"),
            RawBsonRef::ObjectId(_) => ("an ObjectId", "$oid"),
            RawBsonRef::Binary(binary) if binary.subtype == BinarySubtype::Uuid => ("a UUID", "$uuid"),
            RawBsonRef::Int32(_) | RawBsonRef::Int64(_) => ("a number", "$numberLong"),
            RawBsonRef::Double(_) => ("a number", "$numberDouble"),
            RawBsonRef::Decimal128(_) => ("a number", "$numberDecimal"),
            _ => return None,
        };
        Some(format!(
            "no document matches: `filter` compares `{field}` with text, but the first document has {what} there; \
             write `{{{key}: …}}`"
        ))
    };
    filter.iter().filter_map(mismatch).collect()
}

fn is_text(term: &Term) -> bool {
    let compares = |key: &str| matches!(key, "$eq" | "$in" | "$gt" | "$gte" | "$lt" | "$lte");
    match term {
        Term::Text(_) => true,
        Term::List(terms) => terms.iter().any(is_text),
        Term::Document(members) => members.iter().any(|(key, term)| compares(key) && is_text(term)),
        _ => false,
    }
}
