//! `lookup` in tables. Each case is run on a dictionary that is read whole, and on one that is asked by key.

use super::{load, output, rows};
use crate::harness::{Database, assert_has, on_databases};

on_databases!(
    keys_match_exactly_whatever_the_collation,
    several_matches_need_an_order,
    keys_of_several_columns_and_types_match_by_value,
    a_large_dictionary_serves_many_segments,
    mistakes_are_found_before_any_write,
    a_lookup_in_a_table_that_the_run_writes_has_a_warning,
);

#[track_caller]
fn look_up(database: &Database, source: &str, settings: &str) -> Vec<String> {
    let [whole, by_key] = [1000, 1].map(|size| {
        let lookup = format!("{{connection: db, table: d, cache_size: {size}, {settings}}}");
        output(database, &format!("{source}\nsteps: [lookup: {lookup}, select: [v]]"))
    });
    assert_eq!(whole, by_key);
    whole.iter().map(|line| line.trim_start_matches(r#"{"v":"#).trim_end_matches('}').to_owned()).collect()
}

fn keys_match_exactly_whatever_the_collation(database: &Database) {
    database.sql("CREATE TABLE d (k varchar(4), v int); INSERT INTO d VALUES ('a', 1), ('é', 2), ('', 3), (NULL, 4)");
    let keys = rows(r#"[a, A, 'a ', e, é, '', null, 😀, "\0", "') OR ('1' = '1", a]"#);
    let found = look_up(database, &keys, "match: {K: value}, take: v");
    assert_eq!(found, ["1", "null", "null", "null", "2", "3", "null", "null", "null", "null", "1"]);
}

fn several_matches_need_an_order(database: &Database) {
    database
        .sql("CREATE TABLE d (k int, v int, n int); INSERT INTO d VALUES (1, 5, 1), (1, 5, 2), (2, 6, 1), (2, 7, 2)");
    let settings = "match: {k: value}, take: v";

    let unordered = look_up(database, &rows("[1, 2]"), settings);

    assert_eq!(unordered[0], "5");
    assert_has(&unordered[1], &["row 2", "step 1 (lookup)", "`k` is 2", "`order`"]);
    assert_eq!(look_up(database, &rows("[1, 2]"), &format!("{settings}, order: n desc")), ["5", "7"]);
}

fn keys_of_several_columns_and_types_match_by_value(database: &Database) {
    database.sql(
        "CREATE TABLE d (n smallint, price decimal(5,2), day date, v int); \
         INSERT INTO d VALUES (1, 1.5, '2024-03-09', 1), (1, 2, '2024-03-09', 2), (1, 2, '2024-03-10', 3)",
    );
    let keys = "[[1, 1.500, 9], [1, 2, 10], [1.0, 2, 9], [1.4, 2, 9], [65537, 2, 9], [1, 1.504, 9], [1, 2, 11]]";
    let source = format!(
        "source: {{rows: {keys}, fields: {{n: 'value[0]:Numeric', p: 'value[1]:Numeric', d: 'value[2]:Int'}}}}"
    );
    let found = look_up(database, &source, r#"match: {n: n, price: p, day: "concat('2024-3-', d):Date"}, take: v"#);
    assert_eq!(found, ["1", "3", "2", "null", "null", "null", "null"]);
}

fn a_large_dictionary_serves_many_segments(database: &Database) {
    database.sql(&format!(
        "CREATE TABLE d (k int PRIMARY KEY, v int); INSERT INTO d SELECT n, 2 * n FROM {}",
        Database::numbers(5000)
    ));
    let top = format!(
        "source: {{sql: {{connection: db, query: 'SELECT n % 6000 AS n FROM {}'}}}}\n\
         steps: [lookup: {{connection: db, table: d, match: {{k: n}}, take: v, cache_size: 3000}}]",
        Database::numbers(90_000)
    );

    load(database, &top, "").succeeded();

    assert_eq!(database.sql("SELECT count(*), count(v), sum(v - 2 * n) FROM t"), ["90000|75000|0"]);
}

fn mistakes_are_found_before_any_write(database: &Database) {
    database.sql("CREATE TABLE d (code int, name text); CREATE TABLE t (value int)");
    for (settings, parts) in [
        ("table: nowhere, match: {code: value}, take: name", ["step 1 (lookup)", "nowhere"]),
        ("table: d, match: {code: value}, take: nmae", ["`nmae`", "`name`"]),
        ("table: d, match: {name: value}, take: code", ["`name` is Text", ":Text"]),
    ] {
        load(database, &format!("{}\nsteps: [lookup: {{connection: db, {settings}}}]", rows("1")), "")
            .failed_with(&parts);
    }
    assert_eq!(database.sql("SELECT count(*) FROM t"), ["0"]);
}

fn a_lookup_in_a_table_that_the_run_writes_has_a_warning(database: &Database) {
    database.sql("CREATE TABLE t (value int); CREATE TABLE d (value int)");
    let warnings = |table: &str| {
        let lookup = format!("{{connection: db, table: {table}, match: {{value: value}}, take: value}}");
        load(database, &format!("{}\nsteps: [lookup: {lookup}]", rows("1")), "").succeeded()["warnings"].to_string()
    };
    assert_has(&warnings("t"), &["step 1 (lookup) reads t, which this run writes"]);
    assert_eq!(warnings("d"), "[]");
}

#[test]
fn a_decimal_that_sqlite_keeps_with_noise_is_found() {
    let database = Database::sqlite();
    database.sql("CREATE TABLE d (n int, k numeric(10,2), v int); INSERT INTO d VALUES (1, 0.1 + 0.2, 1), (1, 5, 2)");
    assert_eq!(look_up(&database, &rows("1"), "match: {n: value, k: 0.30}, take: v"), ["1"]);
}

#[test]
fn a_match_that_cannot_be_ranked_is_not_passed_over() {
    let database = Database::postgres();
    database.sql(
        "CREATE TABLE d (k int, v int, until date); INSERT INTO d VALUES (1, 1, '2020-01-01'), (1, 2, 'infinity')",
    );
    let lines = look_up(&database, &rows("1"), "match: {k: value}, take: v, order: until desc");
    assert_has(&lines.concat(), &["no rows", "`until`", "infinity"]);
}
