//! How a task names data sources, tables and columns.

use super::reading::Reading;
use super::tree::{self, is_set, member};
use crate::mistake::{Mistake, Span};
use crate::plan::TableName;
use crate::plan::yaml::Node;

pub const SEVERAL: &str = "reading several source tables (`SourceTable`)";

/// What `""` is in SQLite and, as a rule, in PostgreSQL.
const DEFAULT_SCHEMAS: [&str; 2] = ["main", "public"];

pub fn connection(reading: &mut Reading<'_>, node: Option<&Node>, within: &Span) -> Option<Node> {
    let name = reading.name(node, within, "the name of a data source")?;
    Some(tree::setting(name, &node?.span))
}

pub fn read_table(reading: &mut Reading<'_>, node: &Node) -> Option<TableName> {
    let name = reading.name(member(node, "Table"), &node.span, "the name of a table");
    let schema = match member(node, "Schema").filter(|schema| is_set(schema)) {
        Some(schema) => Some(reading.name(Some(schema), &node.span, "the name of a schema")?.into()),
        None => None,
    };
    Some(TableName { schema, name: name?.into() })
}

/// The column of the source that `schema.table.column`, `table.column` or `column` is.
pub fn source_column(reading: &mut Reading<'_>, node: &Node, span: &Span, table: Option<&TableName>) -> Option<String> {
    let name = reading.name(Some(node), span, "the name of a column")?;
    let Some(table) = table.filter(|_| name.contains('.')) else { return Some(name.into()) };
    let schemas = table.schema.as_deref().map_or([&[""][..], &DEFAULT_SCHEMAS].concat(), |schema| vec![schema]);
    let starts = schemas.iter().map(|schema| format!("{schema}.{}.", table.name));
    let starts: Vec<_> = starts.chain([format!("{}.", table.name)]).collect();
    let is_start =
        |start: &&String| name.get(..start.len()).is_some_and(|it| it.to_lowercase() == start.to_lowercase());
    match starts.iter().find(is_start).map(|start| &name[start.len()..]) {
        Some("") => reading.wrong(span, format!("`{name}` names no column")),
        Some(column) => Some(column.into()),
        None => {
            let message = format!("`{name}` is not a column of the source table, {table}");
            let help = match name.split_once(&format!(".{}.", table.name)).filter(|_| table.schema.is_none()) {
                Some((schema, _)) => format!("if its schema is `{schema}`, give that to `sourceTable` too"),
                None => format!("{SEVERAL} is not supported"),
            };
            reading.mistake(Mistake::new(span, message).help(help))
        }
    }
}

pub fn is_same_table(one: &TableName, other: &TableName) -> bool {
    let [one_schema, other_schema] =
        [one, other].map(|it| it.schema.as_deref().filter(|it| !DEFAULT_SCHEMAS.contains(it)));
    one.name == other.name && one_schema == other_schema
}
