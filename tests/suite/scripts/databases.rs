use serde_json::json;

use super::{values, with_source};
use crate::harness::{Database, on_databases};

on_databases!(
    statements_bind_their_values,
    a_transaction_is_whole_or_undone,
    a_script_reads_on_from_a_table_or_a_query,
    an_input_is_its_own_query_or_a_table_that_is_dropped
);

fn statements_bind_their_values(database: &Database) {
    let first = "const ds = db.getDataSource('db'), had = ds.isTableExists('t');
        ds.executeUpdate('create table t (id bigint primary key, name text, day date)');
        const add = (...row) => ds.executeUpdate('insert into t values (?, ?, ?) -- why?', row);
        const added = add(9007199254740993n, `it's ?`, new Date(2024, 2, 9)) + add(2, null, null);
        let refused = false;
        try { add(2, '', null) } catch { refused = true }
        const rows = ds.executeQuery(`select id, name, day, '?' as mark from t where id > ? order by id`, [2])";
    let asked = "had, ds.isTableExists('T'), ds.isTableExists('t', ds.getDefaultSchema()), added, refused,
        String(rows[0].id), rows[0].name, rows[0].day, rows[0].mark, rows.length, ds.executeUpdate(`update t set name = 'x'`)";
    let expected = json!([false, true, true, 2, true, "9007199254740993", "it's ?", "2024-03-09", "?", 1, 2]);
    assert_eq!(values(database.project(""), "db", first, asked), expected);
}

fn a_script_reads_on_from_a_table_or_a_query(database: &Database) {
    database.sql("CREATE TABLE t (id int PRIMARY KEY, V int); INSERT INTO t VALUES (2, 20), (1, 10)");
    for (body, expected) in [
        (
            "return { datasourceName: 'db', schema: db.getDataSource('db').getDefaultSchema(), name: 't' }",
            json!([10, 20]),
        ),
        ("return { datasourceName: 'db', ddl: 'select sum(v) + 1 as v from t;' }", json!([31])),
        ("context.getOutput().setDbTableInfo('db', null, 't'); return [[5]]", json!([5, 10, 20])),
    ] {
        let project = with_source(database.project(""), "db", body);
        project.run().succeeded();
        assert_eq!(project.column("v"), expected, "{body}");
    }
    let query = "context.getOutput().setSql('select id from t', 'db')";
    with_source(database.project(""), "db", query).run().failed_with(&["its query", "no column `v`"]);
    with_source(database.project(""), "", query).run().failed_with(&["needs `db`", "`allow`"]);
}

fn an_input_is_its_own_query_or_a_table_that_is_dropped(database: &Database) {
    database.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4)");
    let total = |steps: &str, scratch: &str| {
        let project = database.project(&format!(
            "params: {{least: {{type: Int, default: 2}}}}
source: {{sql: {{connection: db, query: 'select * from t where id >= :least'}}, fields: {{n: id}}}}
steps: [{steps} script: {{file: s.js, allow: db, {scratch}}}]
sinks: [file: out.jsonl]"
        ));
        project.write(
            "s.js",
            "function onProcessFields() { return [{ name: 'v', dataType: 'I' }] }
             function onProcessData(context) {
               const input = context.getInput();
               print(input.getDataSouce(), input.getSql());
               return { datasourceName: input.getDataSource(), ddl: `select sum(n) as v from (${input.getSql()}) as i` };
             }",
        );
        (project.run(), project)
    };

    let (ran, project) = total("", "");
    assert_eq!((ran.succeeded()["read"].as_u64(), project.column("v")), (Some(3), json!([9])));
    assert!(ran.stderr.contains("where id >= :least"), "{}", ran.stderr);

    total("filter: n < 4,", "").0.failed_with(&["`scratch`"]);
    let (ran, project) = total("filter: n < 4,", "scratch: db");
    assert_eq!((ran.succeeded()["filtered"].as_u64(), project.column("v")), (Some(1), json!([5])));
    let table = ran.stderr.split(['"', '`']).find(|word| word.starts_with("_weir_scratch")).unwrap();
    let is_there = format!("db.getDataSource('db').isTableExists('{table}')");
    assert_eq!(values(database.project(""), "db", "", &is_there), json!([false]));
}

#[test]
fn a_query_is_read_in_the_schema_that_it_was_given() {
    let database = Database::postgres();
    database.sql("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS v; CREATE TABLE t AS SELECT 2 AS v");
    let project = with_source(database.project(""), "db", "context.getOutput().setSql('select v from t', 'db', 's')");
    project.run().succeeded();
    assert_eq!(project.column("v"), json!([1]));
}

#[test]
fn postgres_can_be_asked_for_its_own_types_again_and_again() {
    let database = Database::pgbouncer();
    database.sql("CREATE TYPE a AS ENUM ('x'); CREATE TYPE b AS ENUM ('y')");
    let first = "const one = sql => db.getDataSource('db').executeQuery(`select ${sql} as v`)[0].v";
    let asked = r#"one(`'x'::a`), one(`'y'::b`), one(`'{"k": 1}'::jsonb ? 'k'`)"#;
    assert_eq!(values(database.project(""), "db", first, asked), json!(["x", "y", true]));
}

fn a_transaction_is_whole_or_undone(database: &Database) {
    database.sql("CREATE TABLE t (id int PRIMARY KEY)");
    let first =
        "const fails = sql => { try { db.getDataSource('db').executeUpdate(sql) } catch { return true } return false }";
    let asked = "fails('begin; insert into t values (1); commit'), fails('begin; insert into t values (2)'),
        fails('begin; insert into t values (3); insert into t values (1); commit'), fails('insert into t values (4)')";
    assert_eq!(values(database.project(""), "db", first, asked), json!([false, true, true, false]));
    assert_eq!(database.sql("SELECT id FROM t ORDER BY id"), ["1", "4"]);
}

#[test]
fn the_null_of_json_stays_apart_from_that_of_sql() {
    let database = Database::postgres();
    database.sql("CREATE TABLE t AS SELECT * FROM (VALUES (1, 'null'::jsonb), (2, NULL), (3, '1.0')) AS given (id, v)");
    let project = database.project(
        "{source: {sql: {connection: db, table: t}}, steps: [script: s.js], sinks: [sql: {connection: db, table: u}]}",
    );
    project.write("s.js", super::legs::TOTALS);
    project.run().succeeded();
    assert_eq!(database.sql("SELECT v FROM u ORDER BY id"), ["null", "NULL", "1.0"]);
}
