use super::connection::{self, Connection};
use super::file::{self, File};
use super::reader::Reader;
use super::sql::{TableName, parse_table};
use super::steps;
use super::yaml::Node;
use crate::expr::Schema;
use crate::mistake::Mistake;
use crate::step::Step;
use crate::wording::suggestion;

pub struct Sink {
    pub name: String,
    /// Its own `steps`, then `when` as a filter, then `fields` as a select.
    pub steps: Vec<Step>,
    pub target: Target,
}

pub enum Target {
    Sql(SqlSink),
    File(File),
}

#[derive(Clone, Debug)]
pub struct SqlSink {
    pub connection: Connection,
    pub table: TableName,
    pub mode: Mode,
    /// Empty for the table's primary key.
    pub key: Vec<String>,
    /// Add and widen columns even if weir did not make the table.
    pub evolve: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Insert,
    Upsert,
}

pub(super) fn read(reader: &mut Reader<'_>, list: Option<&Node>, schema: &Schema) -> Vec<Sink> {
    let mut sinks: Vec<Sink> = Vec::new();
    for (index, node) in list.map_or(&[][..], Node::items).iter().enumerate() {
        let Some(sink) = read_one(reader, node, index + 1, schema.clone()) else { continue };
        if sinks.iter().any(|other| overwrites(&sink.target, &other.target) || overwrites(&other.target, &sink.target))
        {
            reader.wrong::<()>(node, "an earlier sink writes the same file");
        }
        sinks.push(sink);
    }
    sinks
}

fn overwrites(one: &Target, other: &Target) -> bool {
    match (one, other) {
        (Target::File(one), Target::File(other)) => one.path == other.path,
        (Target::File(File { path: Some(path), .. }), Target::Sql(sql)) => {
            sql.connection == Connection::Sqlite(path.clone())
        }
        _ => false,
    }
}

fn read_one(reader: &mut Reader<'_>, node: &Node, number: usize, mut schema: Schema) -> Option<Sink> {
    let settings = reader.settings(node, &["sql", "file", "name", "steps", "when", "fields"], &["http", "dataset"])?;
    let name = settings.get("name").and_then(|node| reader.text(node));
    let mut steps = steps::read(reader, settings.get("steps"), &format!("sink {number}, step"), &mut schema);
    for (key, kind) in [("when", "filter"), ("fields", "select")] {
        let label = format!("sink {number} ({key})");
        steps.extend(settings.get(key).and_then(|node| steps::read_step(reader, kind, node, label, &mut schema)));
    }
    let (usual_name, target) = match reader.one_of(&settings, &["sql", "file"])? {
        ("sql", node) => read_sql(reader, node, &schema).map(|sql| (sql.table.to_string(), Target::Sql(sql)))?,
        (_, node) => file::read_sink(reader, node).map(|file| (file.label.clone(), Target::File(file)))?,
    };
    Some(Sink { name: reader.redactor.redact(&name.unwrap_or(usual_name)), steps, target })
}

fn read_sql(reader: &mut Reader<'_>, node: &Node, schema: &Schema) -> Option<SqlSink> {
    let settings = reader.settings(node, &["connection", "table", "mode", "key", "evolve"], &["within", "ledger"])?;
    let modes = [("insert", Mode::Insert), ("upsert", Mode::Upsert)];
    let mode = settings.get("mode").and_then(|node| reader.choice(node, &modes, &["update", "delete", "replace"]));
    let evolve = settings.get("evolve").and_then(|node| reader.choice(node, &[("true", true), ("false", false)], &[]));
    let key =
        reader.each(settings.get("key").map_or(&[][..], Node::items), |reader, node| read_key(reader, node, schema));
    let table = reader.required(&settings, "table").and_then(|node| reader.parsed(node, parse_table));
    let connection = reader.required(&settings, "connection").and_then(|node| connection::read(reader, node));
    let (mode, evolve) = (mode.unwrap_or(Mode::Insert), evolve.unwrap_or(false));
    Some(SqlSink { connection: connection?, table: table?, mode, key: key?, evolve })
}

fn read_key(reader: &mut Reader<'_>, node: &Node, schema: &Schema) -> Option<String> {
    let name = reader.text(node)?;
    let columns = || schema.fields.iter().map(|field| field.name.as_str());
    if schema.is_open || columns().any(|column| column.to_lowercase() == name.to_lowercase()) {
        return Some(name);
    }
    reader.mistake(
        Mistake::new(&node.span, format!("this sink gets no column `{name}`")).help(suggestion(&name, columns())),
    )
}
