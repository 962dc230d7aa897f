//! The values of a filter, in MongoDB's own types.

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
