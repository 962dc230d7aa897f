//! The settings of a `sql` source.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::connection::{self, Connection};
use super::reader::Reader;
use super::yaml::Node;
use crate::expr::{Constant, Piece, Text};
use crate::mistake::{Mistake, Span};
use crate::sql::Flavor;
use crate::value::Type;
use crate::wording::{not_available, suggestion};

#[derive(Clone, Debug)]
pub struct SqlSource {
    pub connection: Connection,
    pub relation: Relation,
    /// Empty for a table's primary key, or for no key at all.
    pub key: Vec<String>,
    pub count: Option<Query>,
}

#[derive(Clone, Debug)]
pub enum Relation {
    Table(TableName),
    Query(Query),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

/// One statement, with a name and its value in the place of each `:name`.
#[derive(Clone, Debug)]
pub struct Query(pub Vec<Piece<(String, Constant)>>);

type Values = BTreeMap<String, Constant>;

impl Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        f.write_str(&self.name)
    }
}

pub(super) fn parse_table(text: &str) -> Result<TableName, String> {
    let parts: Vec<_> = text.split('.').collect();
    match parts[..] {
        _ if parts.contains(&"") || text.contains('\0') => None,
        [name] => Some(TableName { schema: None, name: name.into() }),
        [schema, name] => Some(TableName { schema: Some(schema.into()), name: name.into() }),
        _ => None,
    }
    .ok_or_else(|| format!("expected `table` or `schema.table`, found `{text}`"))
}

pub(super) fn read(reader: &mut Reader<'_>, node: &Node) -> Option<SqlSource> {
    let settings = reader.settings(node, &["connection", "table", "query", "key", "count", "bind"], &[])?;
    let connection = reader.required(&settings, "connection").and_then(|node| connection::read(reader, node));
    let key = reader.each(settings.get("key").map_or(&[][..], Node::items), Reader::column);

    let mut values = reader.context.params.clone();
    for entry in settings.get("bind").and_then(|node| reader.entries(node)).unwrap_or_default() {
        let value = reader.expression(&entry.value).and_then(|expr| reader.evaluate(&expr));
        values.insert(entry.key.clone(), value.unwrap_or(Constant::null(Type::Null)));
    }
    let flavor = connection.as_ref().map(Connection::flavor);
    let read_query = |reader: &mut Reader<'_>, node| reader.syntax(node, |text| parse_query(text, flavor, &values));
    let count = settings.get("count").and_then(|node| read_query(reader, node));
    let relation = match reader.one_of(&settings, &["table", "query"])? {
        ("table", node) => Relation::Table(reader.parsed(node, parse_table)?),
        (_, node) => Relation::Query(read_query(reader, node)?),
    };
    Some(SqlSource { connection: connection?, relation, key: key?, count })
}

/// While the database is not known, a mistake is one only if it is so for all of them.
fn parse_query(source: Text<'_>, flavor: Option<Flavor>, values: &Values) -> Result<Query, Mistake> {
    let Some(flavor) = flavor else {
        let [first, second, third] = Flavor::ALL.map(|flavor| parse_query(source, Some(flavor), values));
        return second.or(third).or(first);
    };
    let (text, scanned) = (source.text, flavor.scan(source.text));
    if let Some(at) = text.find("${") {
        let help = "write `:name`, which is bound to the parameter of that name or to an entry of `bind`".to_owned();
        return Err(Mistake::new(&source.span(at, at + 2), "SQL takes no `${…}`").help(help));
    }
    if let Some(at) = scanned.second {
        return Err(Mistake::new(
            &source.span(at, text.len()),
            "this is a second statement, and there can be only one",
        ));
    }
    let (mut pieces, mut written) = (Vec::new(), 0);
    for span in scanned.parameters {
        let name = &text[span.start + 1..span.end];
        let value = values.get(name).ok_or_else(|| unbound(name, values, &source.span(span.start, span.end)))?;
        pieces
            .extend([Piece::Written(text[written..span.start].into()), Piece::Inserted((name.into(), value.clone()))]);
        written = span.end;
    }
    pieces.push(Piece::Written(text[written..scanned.end].into()));
    Ok(Query(pieces))
}

fn unbound(name: &str, values: &Values, span: &Span) -> Mistake {
    if name == "watermark" {
        return Mistake::new(span, not_available("`:watermark`"));
    }
    let help = suggestion(name, values.keys().map(String::as_str));
    Mistake::new(span, format!("there is no parameter `{name}`"))
        .help(help.or(Some("declare it under `params`, or give it a value under `bind`".into())))
}
