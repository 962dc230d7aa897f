//! A query in YAML or Extended JSON. Its operators are only those that the file spells out: a `${…}` is a value.

use super::Term;
use crate::expr::{Namespace, Piece, Template};
use crate::mistake::Mistake;
use crate::plan::reader::Reader;
use crate::plan::yaml::{Entry, Kind, Node};
use crate::value::Value;

const BOUNDS: [&str; 4] = ["$gt", "$gte", "$lt", "$lte"];

/// What MongoDB makes of the things there.
#[derive(Clone, Copy, PartialEq)]
enum Place<'n> {
    /// A condition less can only let more documents through.
    Query,
    /// Under this operator, a condition less means something else.
    Under(&'n str),
    /// Text that starts with `$` is a field or a variable.
    Expression,
    /// Text is JavaScript.
    Code,
}

impl<'n> Place<'n> {
    fn under(self, key: &'n str) -> Self {
        match (self, key) {
            (Self::Code, _) | (_, "$where") | (Self::Expression, "body") => Self::Code,
            (_, "$expr") => Self::Expression,
            (Self::Query, "$and" | "$or" | "$elemMatch") => self,
            (Self::Query, _) | (_, "$literal") if key.starts_with('$') => Self::Under(key),
            _ => self,
        }
    }
}

pub fn read(reader: &mut Reader<'_>, node: &Node, warnings: &mut Vec<String>) -> Option<Vec<(String, Term)>> {
    read_members(reader, node, Place::Query, warnings)
}

pub fn read_key(reader: &mut Reader<'_>, Entry { key, key_span, .. }: &Entry) -> Option<String> {
    if key.contains("${") || key.contains('\0') {
        return reader.mistake(Mistake::new(key_span, "the name of a field or an operator has no `${…}` and no NUL"));
    }
    Some(key.clone())
}

/// A condition that has nothing but bounds which are left out is left out too.
fn read_members(
    reader: &mut Reader<'_>,
    node: &Node,
    place: Place<'_>,
    warnings: &mut Vec<String>,
) -> Option<Vec<(String, Term)>> {
    let entries = reader.entries(node)?;
    let members = reader.each(entries, |reader, entry| {
        let (key, term) = (read_key(reader, entry), read_term(reader, &entry.value, place.under(&entry.key), warnings));
        let term = match term? {
            term if BOUNDS.contains(&&*entry.key) => read_bound(reader, entry, term, place, warnings)?,
            Term::Document(members) if members.is_empty() && !entry.value.entries().is_empty() => None,
            term => Some(term),
        };
        Some(Some(key?).zip(term))
    })?;
    Some(members.into_iter().flatten().collect())
}

/// A bound whose `${…}` is NULL is left out. MongoDB would match no value with it, so the first run of an incremental
/// source would read nothing.
fn read_bound(
    reader: &mut Reader<'_>,
    Entry { key, value, .. }: &Entry,
    term: Term,
    place: Place<'_>,
    warnings: &mut Vec<String>,
) -> Option<Option<Term>> {
    let (read, is_null) = (globals(value), term == Term::Null && !value.is_null());
    match place {
        Place::Query if is_null => {
            if read.is_empty() || read.iter().any(|(namespace, _)| *namespace != Namespace::Run) {
                let written = &reader.document.text()[value.span.clone()];
                let written = written.split_whitespace().collect::<Vec<_>>().join(" ");
                warnings.push(format!("`filter` leaves out the bound `{key}: {written}`, since it is NULL"));
            }
            Some(None)
        }
        Place::Under(operator) if is_null => {
            let message = format!("this bound is NULL, and under `{operator}` it cannot be left out");
            let help = "give it a value, with `coalesce`, or for a watermark with `initial`";
            reader.mistake(Mistake::new(&value.span, message).help(help.to_owned()))
        }
        _ if read.contains(&(Namespace::Run, "watermark".into())) => Some(Some(term.lowered())),
        _ => Some(Some(term)),
    }
}

/// What its templates read.
fn globals(node: &Node) -> Vec<(Namespace, String)> {
    match &node.kind {
        Kind::List(items) => items.iter().flat_map(globals).collect(),
        Kind::Map(entries) => entries.iter().flat_map(|entry| globals(&entry.value)).collect(),
        Kind::Scalar(text, _) => {
            let pieces = Template::parse(text.as_str().into()).map_or(Vec::new(), |template| template.0);
            pieces.iter().flat_map(|it| if let Piece::Inserted(expr) = it { expr.globals() } else { vec![] }).collect()
        }
    }
}

fn read_term(reader: &mut Reader<'_>, node: &Node, place: Place<'_>, warnings: &mut Vec<String>) -> Option<Term> {
    let zone = reader.context.zone.clone();
    let term = match &node.kind {
        Kind::List(items) => {
            return reader.each(items, |reader, it| read_term(reader, it, place, warnings)).map(Term::List);
        }
        Kind::Map(entries) => match (entries.iter().find(|entry| Term::names_type(&entry.key)), entries.len()) {
            (None, _) => return read_members(reader, node, place, warnings).map(Term::Document),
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
