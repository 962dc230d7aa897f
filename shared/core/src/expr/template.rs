//! Settings with `${…}` in them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

use super::parser::parse_embedded;
use super::{Expr, Text};
use crate::mistake::Mistake;

/// What is percent-encoded when a value goes into a URL: all but RFC 3986's unreserved characters.
pub const URL_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Text as the user wrote it, or what stands for a `${…}`: first its expression, later its value.
#[derive(Clone, Debug)]
pub enum Piece<T> {
    Written(String),
    Inserted(T),
}

pub struct Template(pub Vec<Piece<Expr>>);

impl Template {
    pub fn parse(source: Text<'_>) -> Result<Self, Mistake> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        while let Some(found) = source.text[at..].find("${") {
            let before = &source.text[at..at + found];
            at += found + 2;
            if let Some(before) = before.strip_suffix('$') {
                pieces.push(Piece::Written(format!("{before}${{")));
                continue;
            }
            pieces.push(Piece::Written(before.into()));
            let (expr, end) = parse_embedded(source, at)?;
            pieces.push(Piece::Inserted(expr));
            at = end;
        }
        pieces.push(Piece::Written(source.text[at..].into()));
        pieces.retain(|piece| !matches!(piece, Piece::Written(text) if text.is_empty()));
        Ok(Self(pieces))
    }
}
