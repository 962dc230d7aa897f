//! `weir check --connect`.

use crate::harness::{Database, Ran, assert_has, on_databases};

on_databases!(it_says_what_a_run_would_do_and_does_none_of_it, it_reports_every_problem_at_once);

fn check(database: &Database, pipeline: &str) -> Ran {
    database
        .sql("CREATE TABLE s (id int, born date); CREATE TABLE t (id int, born int); INSERT INTO s (id) VALUES (1)");
    let source =
        "params: {from: {type: Int}}\nsource: {sql: {connection: db, query: 'SELECT * FROM s WHERE id >= :from'}}";
    database.project(&format!("{source}\n{pipeline}")).shell("weir check --connect p.yaml -p from=1")
}

fn it_says_what_a_run_would_do_and_does_none_of_it(database: &Database) {
    let sinks = "sinks: [{sql: {connection: db, table: t, evolve: true}, fields: {id: id, more: id}}, \
                 sql: {connection: db, table: fresh}]";

    let ran = check(database, sinks);

    let expected =
        "p.yaml: no mistakes\np.yaml: a run adds the column `more` of t\np.yaml: a run creates the table fresh\n";
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(0), expected), "{}", ran.stderr);
    database.sql("INSERT INTO t VALUES (2, 2); CREATE TABLE fresh (n int); CREATE TABLE _weir_ledger (n int)");
    assert_eq!(database.sql("SELECT * FROM t"), ["2|2"]);
}

fn it_reports_every_problem_at_once(database: &Database) {
    let sinks = "
sinks:
  - {name: a, sql: {connection: db, table: t}}
  - {name: b, sql: {connection: db, table: t}, fields: {ib: id}}
  - {name: c, sql: {connection: db, table: t}, when: bron != NULL}
  - {name: d, sql: {connection: db, table: t}, steps: [lookup: {connection: db, table: lost, match: {a: id}, take: b}]}";

    let ran = check(database, sinks);

    assert_eq!(ran.status, Some(2));
    assert_has(&ran.stderr, &["`born`", "Date cannot be cast", "no column `ib`", "p.yaml:7:", "`bron`", "table lost"]);
}
