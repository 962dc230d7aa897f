//! `update`, `delete`, `replace` and `within`.

use serde_json::json;
use weir_core::sql::Flavor;

use super::{load, rows};
use crate::harness::{Api, Database, assert_has, on_databases};

on_databases!(
    an_update_takes_the_last_row_of_each_key_and_counts_those_that_match_none,
    a_delete_needs_only_its_key,
    keys_match_exactly_whatever_the_collation,
    keys_of_other_types_match,
    an_update_or_a_delete_makes_no_table,
    replace_swaps_the_rows_only_when_the_run_succeeds,
    replace_empties_a_child_before_its_parent,
    replace_refuses_a_table_whose_deletes_cascade,
    a_group_is_emptied_once_however_far_apart_its_rows_are,
    a_child_table_follows_its_parents,
    a_refused_parent_keeps_its_old_children,
    without_a_ledger_no_table_of_weirs_is_made,
);

fn an_update_takes_the_last_row_of_each_key_and_counts_those_that_match_none(database: &Database) {
    database.sql("CREATE TABLE t (a int, b varchar(9), v int NOT NULL, other int, PRIMARY KEY (a, b))");
    database.sql("INSERT INTO t VALUES (1, 'x', 0, 7), (1, 'y', 5, 7), (2, 'x', 0, 7)");
    let sent =
        "[{a: 1, b: x, v: 1}, {a: 9, b: x, v: null}, {a: 1, b: x, v: 2}, {a: 9, b: x, v: null}, {a: 1, b: y, v: 5}]";

    let report = load(database, &rows(sent), "mode: update").succeeded();

    assert_eq!(database.sql("SELECT * FROM t ORDER BY a, b"), ["1|x|2|7", "1|y|5|7", "2|x|0|7"]);
    assert_eq!((&report["sinks"][0]["written"], &report["sinks"][0]["unmatched"]), (&json!(5), &json!(2)));
    load(database, &rows("{a: 1, b: x}"), "mode: update").failed_with(&["nothing to update"]);
}

fn a_delete_needs_only_its_key(database: &Database) {
    database.sql("CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 1), (1, 2), (2, 3), (NULL, 4)");
    let sent = rows("[{k: 1, v: text, extra: 1}, {k: 1}, {k: 3}, {k: null}]") + "\nerror_limit: 2";

    let report = load(database, &sent, "mode: delete, key: k").succeeded();

    assert_eq!(database.sql("SELECT v FROM t ORDER BY v"), ["3", "4"]);
    let counts = json!({"name": "t", "read": 4, "filtered": 0, "rejected": 1, "written": 3, "unmatched": 2});
    assert_eq!(report["sinks"][0], counts);
    load(database, &sent, "mode: delete").failed_with(&["no primary key", "`key`"]);
}

fn keys_match_exactly_whatever_the_collation(database: &Database) {
    let text = match database.flavor {
        Flavor::Postgres => "text",
        Flavor::MySql => "varchar(9) COLLATE utf8mb4_general_ci",
        Flavor::Sqlite => "text COLLATE NOCASE",
    };
    database.sql(&format!("CREATE TABLE t (k {text}, v int); INSERT INTO t VALUES ('a', 0), ('b', 0), ('it''s', 0)"));

    load(database, &rows("[{k: A, v: 1}, {k: \"it's\", v: 1}]"), "mode: update, key: k").succeeded();
    load(database, &rows("{k: B}"), "mode: delete, key: k").succeeded();
    load(database, &rows("{k: A, v: 2}"), "mode: replace, within: k").succeeded();

    assert_eq!(database.sql("SELECT k, v FROM t ORDER BY v, k"), ["a|0", "b|0", "it's|1", "A|2"]);
}

fn keys_of_other_types_match(database: &Database) {
    let source = |v| {
        let fields = "[n:Numeric, d:Date, at:Timestamp, b:Blob, v]";
        format!(
            "source: {{rows: {{n: 1.50, d: 2024-03-09, at: '2024-03-09T08:05:00.25Z', b: é, v: {v}}}, fields: {fields}}}"
        )
    };
    load(database, &source(1), "mode: insert").succeeded();

    let updated = load(database, &source(2), "mode: update, key: [n, d, at, b]").succeeded();

    assert_eq!((&updated["sinks"][0]["unmatched"], database.sql("SELECT v FROM t")), (&json!(0), vec!["2".into()]));
}

fn an_update_or_a_delete_makes_no_table(database: &Database) {
    for mode in ["update", "delete"] {
        load(database, &rows("{k: 1, v: 1}"), &format!("mode: {mode}, key: k"))
            .failed_with(&["table t", "no such table"]);
    }
}

fn replace_swaps_the_rows_only_when_the_run_succeeds(database: &Database) {
    database.sql("CREATE TABLE t (k int PRIMARY KEY, v int NOT NULL); INSERT INTO t VALUES (9, 9); CREATE VIEW w AS SELECT * FROM t");
    let contents = || database.sql("SELECT * FROM w ORDER BY k");
    let api = Api::paged(vec![r#"[{"k": 1, "v": 1}]"#, r#"[{"k": 2, "v": null}, {"k": 3, "v": 3}, {"k": 3, "v": 4}]"#]);

    let failed = load(database, &api.source(), "mode: replace").failed_with(&["refused row 2"]);
    assert_eq!((&failed["sinks"][0]["written"], contents()), (&json!(0), vec!["9|9".into()]));

    let by_row = api.source() + "transaction: row\nerror_limit: 3";
    load(database, &by_row, "mode: replace").succeeded();
    assert_eq!(contents(), ["1|1", "3|3"]);
    load(database, &by_row, "mode: replace, key: k").succeeded();
    assert_eq!(contents(), ["1|1", "3|4"]);
    load(database, &rows("[]"), "mode: replace").succeeded();
    assert_eq!(contents(), [""; 0]);
}

fn replace_empties_a_child_before_its_parent(database: &Database) {
    database.sql("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int, FOREIGN KEY (id) REFERENCES a (id))");
    let sink = |table| format!("sql: {{connection: db, table: {table}, mode: replace}}");
    for id in [1, 2] {
        database
            .project(&format!("source: {{rows: {{id: {id}}}}}\nsinks: [{}, {}]", sink("a"), sink("b")))
            .run()
            .succeeded();
    }
    assert_eq!(database.sql("SELECT id FROM a UNION ALL SELECT id FROM b"), ["2", "2"]);
    database.project(&format!("source: {{rows: {{id: 2}}}}\nsinks: [{}]", sink("a"))).run().failed_with(&["`upsert`"]);
}

fn replace_refuses_a_table_whose_deletes_cascade(database: &Database) {
    database.sql(
        "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); \
         INSERT INTO t VALUES (1); INSERT INTO child VALUES (1)",
    );
    for (sent, settings) in
        [("{id: 1}", "mode: replace"), ("[]", "mode: replace"), ("{id: 1}", "mode: replace, within: id")]
    {
        load(database, &rows(sent), settings).failed_with(&["cascade", "child"]);
    }
    database.sql("CREATE VIEW v AS SELECT * FROM t");
    database
        .project(&(rows("{id: 1}") + "\nsinks: {sql: {connection: db, table: v, mode: replace}}"))
        .run()
        .failed_with(&["a view"]);
    assert_eq!(database.sql("SELECT id FROM child"), ["1"]);
    let project = database.project(&(rows("[]") + "\nsinks: {sql: {connection: db, table: t, mode: replace}}"));
    assert_has(&project.shell("weir check --connect p.yaml").stderr, &["cascade"]);
}

fn a_group_is_emptied_once_however_far_apart_its_rows_are(database: &Database) {
    database.sql("CREATE TABLE t (g int, v int); INSERT INTO t VALUES (1, -1), (2, -1), (3, -1)");
    let count = 30_000;
    let source = format!("source: {{rows: \"${{split(repeat('1,', {}) + '1', ',')}}\"}}", count - 1);
    let top = source + "\nsteps: [select: {g: 'value:Int', v: '0'}]\nchunk_size: 7";
    // A page with a new column starts a segment.
    let api =
        Api::paged(vec![r#"[{"g": 2, "v": 1}]"#, r#"[{"g": 2, "v": 2, "a": 0}]"#, r#"[{"g": 2, "v": 3, "b": 0}]"#]);

    load(database, &top, "mode: replace, within: g").succeeded();
    load(database, &(api.source() + "steps: [select: [g, v]]"), "mode: replace, within: g").succeeded();

    assert_eq!(
        database.sql("SELECT g, count(*), sum(v) FROM t GROUP BY g ORDER BY g"),
        ["1|30000|0", "2|3|6", "3|1|-1"]
    );
    assert_eq!(database.sql("SELECT count(*) FROM _weir_groups"), ["0"]);
}

const ORDERS: &str = "
transaction: row
error_limit: unlimited
sinks:
  - {sql: {connection: db, table: orders, mode: upsert, key: id}, fields: [id, total]}
  - sql: {connection: db, table: items, mode: replace, within: order_id}
    steps: [explode: items]
    when: items != NULL and items.n != 0
    fields: {share: 'div(10, items.n:Int)', order_id: id}
";

fn a_child_table_follows_its_parents(database: &Database) {
    let run = |orders| database.project(&(rows(orders) + ORDERS)).run().succeeded();
    run(
        "[{id: a, total: 1, items: [n: 1, n: 2]}, {id: b, total: 1, items: [n: 5]}, {id: c, total: 1, items: [n: 10]}]",
    );

    let report =
        run("[{id: a, total: 2, items: [n: 2, n: 0, n: 5]}, {id: b, total: 2, items: [n: 0]}, {id: d, total: 2}]");

    assert_eq!(database.sql("SELECT order_id, share FROM items ORDER BY 1, 2"), ["a|2", "a|5", "c|1"]);
    assert_eq!(report["sinks"][1], json!({"name": "items", "read": 3, "filtered": 3, "rejected": 0, "written": 2}));
}

fn a_refused_parent_keeps_its_old_children(database: &Database) {
    database.sql("CREATE TABLE orders (id int PRIMARY KEY, total int CHECK (total > 0))");
    let run = |orders| database.project(&(rows(orders) + ORDERS)).run().succeeded();
    run("[{id: 1, total: 1, items: [n: 1]}, {id: 2, total: 1, items: [n: 1]}]");

    let report = run("[{id: 1, total: 0, items: []}, {id: 2, total: 1, items: [n: 2]}]");

    assert_eq!(database.sql("SELECT order_id, share FROM items ORDER BY 1"), ["1|10", "2|5"]);
    assert_eq!(report["sinks"][1], json!({"name": "items", "read": 2, "filtered": 0, "rejected": 1, "written": 1}));
}

fn without_a_ledger_no_table_of_weirs_is_made(database: &Database) {
    load(database, &rows("[1, 2]"), "ledger: false").succeeded();

    assert_eq!(database.sql("SELECT value FROM t ORDER BY 1"), ["1", "2"]);
    database.sql("CREATE TABLE _weir_ledger (free int)");
}

#[test]
fn a_table_without_transactions_is_not_sent_its_rows_again_after_a_refusal() {
    let database = Database::mysql();
    database.sql("CREATE TABLE t (value int CHECK (value <> 3)) ENGINE MyISAM");

    let top = rows("[1, 2, 3, 4]") + "\ntransaction: row\nerror_limit: 9";
    load(&database, &top, "ledger: false").failed_with(&["CONSTRAINT"]);

    assert_eq!(database.sql("SELECT value FROM t ORDER BY 1"), ["1", "2"]);
}

#[test]
fn a_group_is_one_however_its_values_are_spelled() {
    let database = Database::postgres();
    database.sql("CREATE TABLE t (id uuid, code char(4), v int CHECK (v <> 2))");
    let id = "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11";
    // The refused row sets the others apart.
    let sent = format!(
        "[{{id: {id}, code: a, v: 1}}, {{id: {id}, code: a, v: 2}}, {{id: {}, code: 'a  ', v: 3}}]",
        id.to_lowercase()
    );
    load(&database, &(rows(&sent) + "\ntransaction: row\nerror_limit: 2"), "mode: replace, within: [id, code]")
        .succeeded();
    assert_eq!(database.sql("SELECT v FROM t ORDER BY v; DROP TABLE t"), ["1", "3"]);

    let widening = Api::paged(vec![r#"[{"g": 1}]"#, r#"[{"g": 0.5}, {"g": 1}]"#]);
    load(&database, &widening.source(), "mode: replace, within: g").succeeded();
    assert_eq!(database.sql("SELECT g FROM t ORDER BY g"), ["0.5", "1", "1"]);
}
