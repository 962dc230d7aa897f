//! Task files on real databases. `tests/cases/tasks` has their messages, and what needs only SQLite.

mod query;

use weir_core::plan::{Definition, Pipeline};

use crate::harness::{Database, Project, on_databases};

on_databases!(each_sink_is_written_in_its_own_mode, names_are_only_names);

/// A task that reads the table `s`, and has `c(name)` for its columns.
fn task(database: &Database, body: &str) -> Project {
    let project = database.project("");
    let head = "const ctx = new (require('expr_builder').Context)().dataSource('db').sourceTable('', 's');\n\
                const c = (name) => ctx.column('s.' + name);\nmodule.exports = ctx;";
    project.write("t.js", &format!("{head}\n{body}"));
    project
}

fn each_sink_is_written_in_its_own_mode(database: &Database) {
    database.sql(
        "CREATE TABLE s (id int, k int, v int); INSERT INTO s VALUES (3, 1, 30), (1, 1, 10), (2, 2, 20); \
         CREATE TABLE added (k int, v int); CREATE TABLE merged (k int PRIMARY KEY, v int); \
         CREATE TABLE fresh (k int PRIMARY KEY, v int); \
         INSERT INTO added VALUES (9, 9); INSERT INTO merged VALUES (2, 9), (9, 9); INSERT INTO fresh VALUES (9, 9)",
    );
    let body = "ctx.primaryKeys('id').outPrimaryKeys('k').fetchCount(2).parallel(2).taskgroup(1).priority(1).Init()\n\
                .dbSink('db', '', 'added').dbSink('db', '', 'merged', true).dbSink('db', '', 'fresh', false, true);\n\
                ctx.concat(c('k'), c('v')).output('k', 'v');";

    task(database, body).shell("weir run t.js --json").succeeded();

    let rows = |table: &str| database.sql(&format!("SELECT * FROM {table} ORDER BY 1, 2")).join(" ");
    assert_eq!(["added", "merged", "fresh"].map(rows), ["1|10 1|30 2|20 9|9", "1|30 2|20 9|9", "1|30 2|20"]);
}

fn names_are_only_names(database: &Database) {
    database
        .sql(r#"CREATE TABLE s ("a.b" int, "c`d" int, "${e}" int, "select" int); INSERT INTO s VALUES (1, 2, 3, 4)"#);
    let body = "ctx.primaryKeys('c`d').deduplicateKeys('${x}').dbSink('db', '', '${t}; --', true);\n\
                ctx.concat(c('a.b'), c('c`d'), c('${e}')).map('$1 + $2 + $3').output('select');\n\
                c('SELECT').output('${x}');";

    task(database, body).shell("weir run t.js --json").succeeded();

    assert_eq!(database.sql(r#"SELECT "select", "${x}" FROM "${t}; --""#), ["6|4"]);
}

#[test]
fn only_a_change_to_its_work_makes_a_task_another_one() {
    let fingerprint = |nodes: &str| {
        let info = r#"{"DataSourceName": "db", "SourceTable": {"Table": "s"}}"#;
        let text = format!(r#"{{"Name": "t", "Info": {info}, "Graph": [{nodes}]}}"#);
        Pipeline::parse(Definition { text, ..Definition::default() }).unwrap().fingerprint()
    };
    let nodes = r#"{"Index": 0, "NodeType": "column", "NodeArgs": "s.a", "Line": 3},
                   {"Index": 1, "NodeType": "filter", "NodeArgs": "$1 > 1", "Pre": [0]},
                   {"Index": 2, "NodeType": "output", "NodeArgs": "a", "Pre": [1]}"#;

    assert_eq!(fingerprint(nodes), fingerprint(&nodes.replace("3}", "4}\n")));
    assert_ne!(fingerprint(nodes), fingerprint(&nodes.replace("> 1", "> 2")));
}
