//! The `sql` sink, on real databases.

use serde_json::json;

use super::{load, rows};
use crate::harness::{Api, Database, on_databases};

on_databases!(
    an_upsert_keeps_the_last_row_of_each_key,
    a_table_that_weir_made_grows_with_the_rows,
    a_table_that_weir_made_does_not_force_its_types_on_later_runs,
    any_other_table_grows_only_if_asked,
    a_refused_row_is_named_and_the_chunks_before_it_stand,
    sinks_on_one_connection_commit_together,
    names_and_values_stay_text,
    no_value_is_cut_to_fit,
    an_upsert_needs_a_key,
    no_rows_make_an_empty_table,
);

fn an_upsert_keeps_the_last_row_of_each_key(database: &Database) {
    let first = load(database, &rows("[{k: a, v: 1}, {k: A, v: 2}, {k: a, v: 3}]"), "mode: upsert, key: k").succeeded();
    let second = load(database, &rows("[{k: A, v: 4}, {k: b, v: null}]"), "mode: upsert").succeeded();

    assert_eq!(database.sql("SELECT k, v FROM t ORDER BY k"), ["A|4", "a|3", "b|NULL"]);
    assert_eq!((&first["notes"], &second["notes"]), (&json!(["created the table t"]), &json!([])));
}

fn a_table_that_weir_made_grows_with_the_rows(database: &Database) {
    let api = Api::paged(vec![
        r#"[{"id": 1, "small": 1, "large": 9007199254740993, "late": null}]"#,
        r#"[{"id": 2, "small": 0.5, "large": 0.5, "late": 7, "new": "007"}]"#,
    ]);
    load(database, &api.source(), "key: id").succeeded();
    load(database, &rows("[{id: 3, small: 0.12345678901234567890123}]"), "key: id").succeeded();

    // MySQL pads every number to its column's scale.
    let padding = regex_lite::Regex::new(r"\.?0+\|").unwrap();
    let rows = database.sql("SELECT id, small, large, late + 1, new FROM t ORDER BY id");
    assert_eq!(
        rows.iter().map(|row| padding.replace_all(row, "|")).collect::<Vec<_>>(),
        ["1|1|9007199254740993|NULL|NULL", "2|0.5|0.5|8|007", "3|0.12345678901234567890123|NULL|NULL|NULL"]
    );
}

fn a_table_that_weir_made_does_not_force_its_types_on_later_runs(database: &Database) {
    let first =
        "source: {rows: {id: 7, ok: true, j: [], day: 2024-03-09, none: null}, fields: [id, ok, j, day:Date, none]}";
    load(database, first, "key: id").succeeded();
    for (row, column) in [
        ("{id: '007'}", "`id`"),
        ("{id: '+7'}", "`id`"),
        ("{id: 7, ok: 5}", "`ok`"),
        ("{id: 7, j: '123'}", "`j`"),
        ("{id: 7, day: '2024-03-09 08:05'}", "`day`"),
    ] {
        load(database, &rows(row), "mode: upsert").failed_with(&[column]);
    }

    database.sql(r#"UPDATE t SET "none" = '007'"#);
    load(database, &rows("{id: '8', none: 5}"), "").succeeded();
    assert_eq!(database.sql(r#"SELECT id, "none" FROM t ORDER BY id"#), ["7|007", "8|5"]);
}

fn any_other_table_grows_only_if_asked(database: &Database) {
    database.sql("CREATE TABLE t (id bigint, kept varchar(3) DEFAULT 'yes')");

    load(database, &rows("[{ID: 1, extra: x}]"), "").failed_with(&["table t", "`extra`", "evolve"]);
    load(database, &rows("[{ID: 2, extra: x}]"), "evolve: true").succeeded();

    assert_eq!(database.sql("SELECT * FROM t"), ["2|yes|x"]);
}

fn a_refused_row_is_named_and_the_chunks_before_it_stand(database: &Database) {
    database.sql("CREATE TABLE t (value bigint CHECK (value <> 8))");

    let ran = load(database, &format!("chunk_size: 3\n{}", rows("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]")), "");

    let report = ran.failed_with(&["row 8", "rows 7 to 9", "table t"]);
    assert_eq!(report["sinks"], json!([{"name": "t", "read": 9, "filtered": 0, "rejected": 3, "written": 6}]));
    assert_eq!(database.sql("SELECT count(*), max(value) FROM t"), ["6|6"]);
}

fn sinks_on_one_connection_commit_together(database: &Database) {
    database.sql(
        "CREATE TABLE parent (value bigint PRIMARY KEY); \
         CREATE TABLE child (id bigint, FOREIGN KEY (id) REFERENCES parent (value))",
    );
    let pipeline = "
chunk_size: 2
source: {rows: [1, 2, 3, 4]}
sinks:
  - sql: {connection: db, table: parent}
  - sql: {connection: db, table: child}
    when: value != 2
    fields: {id: value * value}";

    let report = database.project(pipeline).run().failed_with(&["row 3", "child"]);

    assert_eq!(database.sql("SELECT (SELECT count(*) FROM parent), (SELECT count(*) FROM child)"), ["2|1"]);
    assert_eq!((&report["sinks"][0]["written"], &report["sinks"][1]["written"]), (&2.into(), &1.into()));
}

fn names_and_values_stay_text(database: &Database) {
    let odd = rows(r#"[{'a"); DROP TABLE t; --': "'); --\\N $1 ?", select: 汉😀}]"#);
    for _ in 0..2 {
        load(database, &odd, "mode: upsert, key: select").succeeded();
    }
    assert_eq!(database.sql(r#"SELECT "a""); DROP TABLE t; --", "select" FROM t"#), [r"'); --\N $1 ?|汉😀"]);
}

fn no_value_is_cut_to_fit(database: &Database) {
    database.sql("CREATE TABLE t (id bigint PRIMARY KEY, price numeric(4,2), day date)");
    for (row, parts) in [
        ("{id: 1.5}", ["`id`", "1.5"]),
        ("{id: null}", ["`id`", "NULL"]),
        ("{id: 1, price: 100}", ["`price`", "100"]),
        ("{id: 1, day: soon}", ["`day`", "soon"]),
    ] {
        assert_eq!(load(database, &rows(row), "").failed_with(&parts)["sinks"][0]["rejected"], 1);
    }

    let report = load(database, &rows("{id: '7', price: 1.255, day: 2024/3/9}"), "").succeeded();

    assert_eq!(database.sql("SELECT * FROM t"), ["7|1.26|2024-03-09"]);
    assert_eq!(report["warnings"], json!(["1 value rounded to fit `price` of t"]));
}

fn an_upsert_needs_a_key(database: &Database) {
    load(database, &rows("{id: 1}"), "mode: upsert").failed_with(&["needs `key`"]);
    database.sql("CREATE TABLE t (id bigint)");
    load(database, &rows("{id: 1}"), "mode: upsert").failed_with(&["no primary key"]);
    load(database, &rows("{id: 1}"), "mode: upsert, key: id").failed_with(&["unique index"]);
    load(database, &rows("{id: 1}"), "mode: upsert, key: ib").failed_with(&["`ib`", "`id`"]);
}

fn no_rows_make_an_empty_table(database: &Database) {
    load(database, "source: {rows: [], fields: [id:Int]}", "").succeeded();
    assert_eq!(database.sql("SELECT count(id) FROM t"), ["0"]);
}
