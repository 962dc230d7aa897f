//! A query in YAML or Extended JSON. Its operators are only those that the file spells out: a `${…}` is a value.

use super::Term;
use crate::mistake::Mistake;
use crate::plan::reader::Reader;
use crate::plan::yaml::{Entry, Kind, Node};
use crate::value::Value;

const BOUNDS: [&str; 4] = ["$gt", "$gte", "$lt", "$lte"];

/// What MongoDB makes of text there.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Query,
    /// One that starts with `$` is a field or a variable.
    Expression,
    /// It is JavaScript.
    Code,
}

impl Place {
    fn under(self, key: &str) -> Self {
        match (self, key) {
            (Self::Code, _) | (_, "$where") | (Self::Expression, "body") => Self::Code,
            (_, "$expr") => Self::Expression,
            (_, "$literal") => Self::Query,
            _ => self,
        }
    }
}

pub fn read(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<(String, Term)>> {
    read_members(reader, node, Place::Query)
}

pub fn read_key(reader: &mut Reader<'_>, Entry { key, key_span, .. }: &Entry) -> Option<String> {
    if key.contains("${") || key.contains('\0') {
        return reader.mistake(Mistake::new(key_span, "the name of a field or an operator has no `${…}` and no NUL"));
    }
    Some(key.clone())
}

/// A bound whose `${…}` is NULL is left out, and so is a condition that has nothing else. MongoDB would match no
/// value with it, so the first run of an incremental source would read nothing.
fn read_members(reader: &mut Reader<'_>, node: &Node, place: Place) -> Option<Vec<(String, Term)>> {
    let entries = reader.entries(node)?;
    let members = reader.each(entries, |reader, entry| {
        read_key(reader, entry).zip(read_term(reader, &entry.value, place.under(&entry.key)))
    })?;
    let is_left_out = |entry: &Entry, term: &Term| match term {
        Term::Null => place == Place::Query && BOUNDS.contains(&&*entry.key) && !entry.value.is_null(),
        Term::Document(members) => members.is_empty() && !entry.value.entries().is_empty(),
        _ => false,
    };
    let kept = entries.iter().zip(members).filter(|(entry, (_, term))| !is_left_out(entry, term));
    Some(kept.map(|(_, member)| member).collect())
}

fn read_term(reader: &mut Reader<'_>, node: &Node, place: Place) -> Option<Term> {
    let zone = reader.context.zone.clone();
    let term = match &node.kind {
        Kind::List(items) => return reader.each(items, |reader, it| read_term(reader, it, place)).map(Term::List),
        Kind::Map(entries) => match (entries.iter().find(|entry| Term::names_type(&entry.key)), entries.len()) {
            (None, _) => return read_members(reader, node, place).map(Term::Document),
            (Some(entry), 1) => Term::typed(&entry.key, &reader.json(&entry.value)?.to_string(), &zone)?,
            (Some(entry), _) => Err(format!("`{}` stands alone in its map", entry.key)),
        },
        Kind::Scalar(text, _) if !text.contains("${") => Term::of(Value::Json(&reader.json(node)?.to_string()), &zone),
        Kind::Scalar(..) if place == Place::Code => Err("JavaScript takes no `${…}`; write this with operators".into()),
        Kind::Scalar(text, _) if place == Place::Expression && text.starts_with("${") => {
            Term::of(reader.value(node)?.value(), &zone).map(|term| Term::Document(vec![("$literal".into(), term)]))
        }
        Kind::Scalar(..) => Term::of(reader.value(node)?.value(), &zone),
    };
    term.map_or_else(|message| reader.wrong(node, message), Some)
}
