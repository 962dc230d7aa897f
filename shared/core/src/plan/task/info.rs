//! A task's `Info` as the settings of a pipeline file.

use super::graph::Graph;
use super::reading::Reading;
use super::tree::{self, is_set, member};
use crate::mistake::{Mistake, Span};
use crate::plan::TableName;
use crate::plan::yaml::Node;

const KEYS: [&str; 11] = [
    "DataSourceName",
    "SourceTable",
    "PrimaryKeys",
    "OutPrimaryKeys",
    "DeduplicateKeys",
    "FetchCount",
    "Workers",
    "Sinks",
    "OutputAggregation",
    "CDC",
    "Init",
];

const SEVERAL: &str = "reading several source tables (`SourceTable`)";

pub struct Info<'n> {
    json: &'n Node,
    /// `None` after a mistake.
    pub table: Option<(TableName, Span)>,
}

pub fn read<'n>(reading: &mut Reading<'_>, whole: &'n Node) -> Info<'n> {
    let json = member(whole, "Info").inspect(|info| reading.only_keys(info, &KEYS)).unwrap_or(whole);
    if let Some(node) = member(json, "CDC").filter(|node| is_set(node)) {
        reading.refuse::<()>(&node.span, "`CDC`");
    }
    let is_used = |node: &&Node| is_set(node) && member(node, "UseAggr").is_none_or(is_set);
    if let Some(node) = member(json, "OutputAggregation").filter(is_used) {
        reading.refuse::<()>(&node.span, "`useOutPutAggregation` (`OutputAggregation`)");
    }
    let table = match member(json, "SourceTable").map_or(&[][..], Node::items) {
        [] => reading.wrong(&json.span, "the task needs a `sourceTable(schema, table)`"),
        [one] => read_table(reading, one).map(|table| (table, one.span.clone())),
        [_, second, ..] => reading.refuse(&second.span, SEVERAL),
    };
    Info { json, table }
}

fn read_table(reading: &mut Reading<'_>, node: &Node) -> Option<TableName> {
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
    let starts = [format!("{}.{}.", table.schema.as_deref().unwrap_or(""), table.name), format!("{}.", table.name)];
    let is_start =
        |start: &&String| name.get(..start.len()).is_some_and(|it| it.to_lowercase() == start.to_lowercase());
    match starts.iter().find(is_start).map(|start| &name[start.len()..]) {
        Some("") => reading.wrong(span, format!("`{name}` names no column")),
        Some(column) => Some(column.into()),
        None => {
            let message = format!("`{name}` is not a column of the source table, {table}");
            reading.mistake(Mistake::new(span, message).help(format!("{SEVERAL} is not supported")))
        }
    }
}

impl Info<'_> {
    pub fn into_settings(self, reading: &mut Reading<'_>, graph: &Graph, whole: &Node) -> Option<Node> {
        let (source, sinks) = (self.source(reading, graph), self.sinks(reading));
        let has_sinks = sinks.as_ref().is_some_and(|sinks| !sinks.is_empty());
        if graph.outputs.is_empty() && reading.mistakes.is_empty() && (has_sinks || graph.summaries.is_empty()) {
            return reading.wrong(&whole.span, "the task has no `output`");
        }
        let given = |node, key| member(node, key).filter(|value| is_set(value));
        let count = |key| given(self.json, key).map(|count| tree::setting(count.scalar(), &count.span));
        let settings = [
            ("name", given(whole, "Name").cloned()),
            ("chunk_size", count("FetchCount")),
            ("parallel", count("Workers")),
            ("source", Some(source?)),
            ("sinks", Some(tree::list(sinks?, &whole.span))),
        ];
        Some(tree::map(settings, &whole.span))
    }

    fn source(&self, reading: &mut Reading<'_>, graph: &Graph) -> Option<Node> {
        let connection = match member(self.json, "DataSourceName") {
            Some(node) => connection(reading, Some(node), &node.span),
            None => reading.wrong(&self.json.span, "the task needs a `dataSource(name)`"),
        };
        let (table, span) = self.table.as_ref()?;
        let key = reading.each(member(self.json, "PrimaryKeys").map_or(&[][..], Node::items), |reading, node| {
            source_column(reading, node, &node.span, Some(table)).map(|name| (name, node.span.clone()))
        })?;
        let field = |(name, span): &(String, _)| tree::written(&format!("`{}`", name.replace('`', "``")), span);
        // Rows need some column, even if the task reads none.
        let read = if graph.columns.is_empty() { &key[..key.len().min(1)] } else { &graph.columns };
        let fields = (!read.is_empty()).then(|| tree::list(read.iter().map(field), span));
        let key = tree::list(key.iter().map(|(name, span)| tree::written(&format!("`{name}`"), span)), span);
        let sql = [("connection", Some(connection?)), ("table", Some(quoted(table, span))), ("key", Some(key))];
        Some(tree::map([("sql", Some(tree::map(sql, span))), ("fields", fields)], span))
    }

    fn sinks(&self, reading: &mut Reading<'_>) -> Option<Vec<Node>> {
        let key = ["DeduplicateKeys", "OutPrimaryKeys"].into_iter().filter_map(|key| member(self.json, key));
        let key =
            reading.each(key.into_iter().find(|key| is_set(key)).map_or(&[][..], Node::items), |reading, node| {
                reading
                    .name(Some(node), &node.span, "the name of an output")
                    .map(|name| tree::setting(name, &node.span))
            });
        reading.each(member(self.json, "Sinks").map_or(&[][..], Node::items), |reading, sink| {
            match reading.name(member(sink, "Type"), &sink.span, "the `Type` of a sink")? {
                "db" => read_sink(reading, member(sink, "Args").unwrap_or(sink), key.as_deref()),
                known @ ("json" | "empi") => reading.refuse(&sink.span, format_args!("`{known}Sink`")),
                other => reading.refuse(&sink.span, format_args!("a sink of the type `{other}`")),
            }
        })
    }
}

fn read_sink(reading: &mut Reading<'_>, args: &Node, key: Option<&[Node]>) -> Option<Node> {
    reading.only_keys(args, &["DataSource", "Schema", "Table", "Upsert", "TruncateBeforeStart"]);
    let (connection, table) = (connection(reading, member(args, "DataSource"), &args.span), read_table(reading, args));
    let [upserts, truncates] = ["Upsert", "TruncateBeforeStart"].map(|key| reading.flag(args, key));
    let mode = match (upserts?, truncates?) {
        (_, true) => "replace",
        (true, false) => "upsert",
        (false, false) => "insert",
    };
    let span = &args.span;
    let sql = [
        ("connection", Some(connection?)),
        ("table", Some(quoted(&table?, span))),
        ("mode", Some(tree::setting(mode, span))),
        ("key", Some(tree::list(key?.to_vec(), span))),
    ];
    Some(tree::map([("sql", Some(tree::map(sql, span)))], span))
}

pub fn connection(reading: &mut Reading<'_>, node: Option<&Node>, within: &Span) -> Option<Node> {
    let name = reading.name(node, within, "the name of a data source")?;
    Some(tree::setting(name, &node?.span))
}

/// As a pipeline file would write it.
fn quoted(table: &TableName, span: &Span) -> Node {
    let part = |name: &String| match name.contains(['.', '"', '`']) {
        false => name.clone(),
        true if name.contains('"') => format!("`{name}`"),
        true => format!("\"{name}\""),
    };
    tree::setting(&table.schema.iter().chain([&table.name]).map(part).collect::<Vec<_>>().join("."), span)
}
