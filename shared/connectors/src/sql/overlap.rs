//! Tables that a run both reads and writes.

use weir_core::lookup::Dictionary;
use weir_core::plan::{Connection, Plan, Relation, Sink, SqlSink, SqlSource, TableName};
use weir_core::sql::Flavor;
use weir_core::step::{Action, Step};

use super::statement::Statement;

/// Whether a sink writes what the source reads. Then all is read before any is loaded: a query that went on from its
/// key would meet the new rows, and one under way would keep the table, or a whole SQLite file, locked.
pub fn is_fed(source: &SqlSource, plan: &Plan) -> bool {
    let text = match &source.relation {
        Relation::Table(name) => name.to_string(),
        Relation::Query(query) => Statement::of_query(Flavor::Postgres, query).text,
    };
    sinks_on(&source.connection, plan).any(|sink| source.connection.flavor() == Flavor::Sqlite || is_in(&text, sink))
}

/// A warning for each lookup in a table that a sink writes. Steps run ahead of the load, by no fixed distance.
pub fn lookup_warnings(plan: &Plan) -> Vec<String> {
    let warning = |step: &Step| {
        let Action::Lookup(_, Dictionary::Table(connection, table)) = &step.action else { return None };
        sinks_on(connection, plan).any(|sink| is_in(&table.to_string(), sink)).then(|| {
            let label = &step.label;
            format!("{label} reads {table}, which this run writes, so it may or may not find the run's earlier rows")
        })
    };
    plan.steps.iter().chain(plan.sinks.iter().flat_map(|sink| &sink.steps)).filter_map(warning).collect()
}

fn sinks_on<'a>(connection: &'a Connection, plan: &'a Plan) -> impl Iterator<Item = &'a SqlSink> {
    plan.sinks.iter().filter_map(Sink::sql).filter(|sink| is_same_database(&sink.connection, connection))
}

fn is_same_database(one: &Connection, other: &Connection) -> bool {
    match (one, other) {
        (Connection::Sqlite(one), Connection::Sqlite(other)) => {
            one.path.canonicalize().ok() == other.path.canonicalize().ok()
        }
        (Connection::Postgres(one), Connection::Postgres(other))
        | (Connection::MySql(one), Connection::MySql(other)) => one.identity() == other.identity(),
        _ => false,
    }
}

fn is_in(name_or_query: &str, sink: &SqlSink) -> bool {
    name_or_query == sink.table.to_string() || may_name(name_or_query, &sink.table)
}

fn may_name(sql: &str, table: &TableName) -> bool {
    let (sql, name) = (sql.replace(['"', '`'], "").to_lowercase(), table.name.to_lowercase());
    sql.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).any(|word| match word.rsplit_once('.') {
        Some((schema, word)) => word == name && table.schema.as_ref().is_none_or(|ours| ours.to_lowercase() == schema),
        None => word == name,
    })
}
