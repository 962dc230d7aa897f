use super::file::{self, File};
use super::http::{self, Http};
use super::reader::Reader;
use super::sql::{self, SqlSource};
use super::yaml::{Kind, Node};
use crate::expr::{self, Schema};
use crate::json::{Part, Path};
use crate::limits;
use crate::records::Selection;

pub struct Source {
    pub origin: Origin,
    /// Without it, every top-level field is a column.
    pub fields: Option<Vec<Selection>>,
}

pub enum Origin {
    Http(Box<Http>),
    Sql(SqlSource),
    File(File),
    /// A JSON array.
    Rows(String),
}

/// Also sets `schema` to what `fields` says of the source's columns.
pub(super) fn read(reader: &mut Reader<'_>, node: &Node, schema: &mut Schema) -> Option<Source> {
    let later = ["dataset", "event", "mongodb", "script", "incremental"];
    let settings = reader.settings(node, &["http", "sql", "file", "rows", "fields"], &later)?;
    let fields = settings.get("fields").and_then(|node| read_fields(reader, node));
    if let Some(fields) = &fields {
        *schema = Schema { fields: fields.iter().map(Selection::declared).collect(), is_open: false };
    }
    let origin = match reader.one_of(&settings, &["http", "sql", "file", "rows"])? {
        ("http", node) => Origin::Http(http::read_source(reader, node)?.into()),
        ("sql", node) => Origin::Sql(sql::read(reader, node)?),
        ("file", node) => Origin::File(file::read_source(reader, node)?),
        (_, node) => {
            let rows = reader.json(node)?.to_string();
            Origin::Rows(match rows.as_bytes() {
                [b'[', ..] => rows,
                b"null" => "[]".into(),
                _ => format!("[{rows}]"),
            })
        }
    };
    Some(Source { origin, fields })
}

/// An entry with a mistake still gives its column, so that the steps which read it are checked.
fn read_fields(reader: &mut Reader<'_>, node: &Node) -> Option<Vec<Selection>> {
    let mut fields: Vec<Selection> = Vec::new();
    let named: Vec<_> = match &node.kind {
        Kind::Map(_) => reader.entries(node)?.iter().map(|entry| (Some(&entry.key), &entry.value)).collect(),
        _ => node.items().iter().map(|item| (None, item)).collect(),
    };
    if !(1..=limits::COLUMNS).contains(&named.len()) {
        return reader.wrong(node, format!("`fields` takes 1 to {} columns", limits::COLUMNS));
    }
    for (given_name, node) in named {
        let (path, ty) = reader.syntax(node, expr::parse_field).unwrap_or_default();
        let name = match (given_name, &path) {
            (Some(name), _) => name.clone(),
            (None, Path(parts)) if let Some(Part::Key(name)) = parts.last() => name.clone(),
            (None, _) => path.to_string(),
        };
        if given_name.is_none() && fields.iter().any(|field| field.name == name) {
            reader.wrong::<()>(node, format!("there is already a column `{name}`"));
        }
        fields.push(Selection { name, path, ty });
    }
    Some(fields)
}
