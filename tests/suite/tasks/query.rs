//! `mapQuery`. Each case is run on a dictionary that is read whole, and on one that is asked by key.

use super::task;
use crate::harness::{Database, assert_has, on_databases};

on_databases!(
    every_operator_finds_what_the_database_would,
    values_are_compared_in_a_type_that_holds_both,
    several_matches_that_differ_reject_the_row,
);

/// The dictionary's `v` for each row of `s`, whose `a` and `b` are `$1` and `$2`. Then why any rows were rejected.
#[track_caller]
fn look_up(database: &Database, clauses: &[&str], order: &str) -> Vec<String> {
    let clause = |clause: &&str| {
        let parts: Vec<_> = clause.splitn(3, ' ').collect();
        format!("{{column: '{}', operator: '{}', value: {:?}}}", parts[0], parts[1], parts[2])
    };
    let query = clauses.iter().map(clause).collect::<Vec<_>>().join(", ");
    let [whole, by_key] = [10_000, 1].map(|size| {
        let args = "dataSource: 'db', targetTable: 'd', targetColumns: ['v'], cacheSize: +process.env.SIZE";
        let body = format!(
            "ctx.primaryKeys('id').concat(c('a'), c('b'))\
             .mapQuery({{{args}, query: [{query}], order: [{order}]}}).output('v')"
        );
        let ran = task(database, &body).shell(&format!("SIZE={size} weir preview t.js --json --limit 100000"));
        let value = |line: &str| line.trim_start_matches(r#"{"v":"#).trim_end_matches('}').replace("null", "NULL");
        ran.stdout.lines().map(value).chain(ran.stderr.lines().map(Into::into)).collect::<Vec<_>>()
    });
    assert_eq!(whole, by_key);
    whole
}

fn every_operator_finds_what_the_database_would(database: &Database) {
    database.sql(&format!(
        "CREATE TABLE s (id int, a int, b int); INSERT INTO s SELECT n, nullif(n * 7 % 130, 14), n % 6 FROM {}; \
         CREATE TABLE d (v int, k int, low int, high int, code varchar(9)); \
         INSERT INTO d SELECT n, n % 5, nullif(n * 37 % 101, 50), n * 37 % 101 + n % 9, '' || (n * 53 % 997) FROM {}",
        Database::numbers(150),
        Database::numbers(400),
    ));
    for (clauses, sql) in [
        (&["low <= $1", "high > $1"][..], "low <= a AND high > a"),
        (&["k = $2", "low >= $1", "low < $1 + 3"], "k = b AND low >= a AND low < a + 3"),
        (&["k = $2", "k = $1 % 5"], "k = b AND k = a % 5"),
        (&["code like $1:Text + '%'"], "code LIKE a || '%'"),
        (&["code like '%' + $1:Text + '_'", "k = $2"], "code LIKE '%' || a || '_' AND k = b"),
        (&[], "1 = 1"),
    ] {
        for (order, by) in [("{column: 'v', desc: true}", "v DESC"), ("{column: 'k'}, {column: 'v'}", "k, v")] {
            let expected = format!("SELECT (SELECT v FROM d WHERE {sql} ORDER BY {by} LIMIT 1) FROM s ORDER BY id");
            assert_eq!(look_up(database, clauses, order), database.sql(&expected), "{sql} by {by}");
        }
    }
}

fn values_are_compared_in_a_type_that_holds_both(database: &Database) {
    database.sql(
        "CREATE TABLE s (id int, a decimal(4,1), b varchar(20)); INSERT INTO s VALUES (1, 1.5, '02'), (2, 2, '1'); \
         CREATE TABLE d (v int, day date, name varchar(9)); \
         INSERT INTO d VALUES (1, '2024-03-01', '1'), (2, '2024-03-02', '2'), (10, '2024-03-10', '10')",
    );
    let first = "{column: 'v'}";
    assert_eq!(look_up(database, &["v > $1"], first), ["2", "10"]);
    assert_eq!(look_up(database, &["v > $2"], first), ["10", "2"]);
    assert_eq!(look_up(database, &["v = $2"], ""), ["2", "1"]);
    assert_eq!(look_up(database, &["name = $2:Int"], ""), ["2", "1"]);
    assert_eq!(look_up(database, &["day >= ('2024-03-' + $2 + ' 00:01'):Timestamp"], first), ["10", "2"]);
    assert_eq!(look_up(database, &["day > '2024-03-01'"], first), ["2", "2"]);
    assert_has(&look_up(database, &["name > $1"], first).concat(), &["t.js:4:", "the dictionary's `name` is Text"]);
    assert_has(&look_up(database, &["v like $2"], first).concat(), &["`like` needs text"]);
}

fn several_matches_that_differ_reject_the_row(database: &Database) {
    database.sql(
        "CREATE TABLE s (id int, a int, b int); INSERT INTO s VALUES (1, 2, 0), (2, 3, 0), (3, 0, 0); \
         CREATE TABLE d (v int, low int); INSERT INTO d VALUES (5, 1), (5, 2), (6, 3)",
    );
    let found = look_up(database, &["low <= $1"], "");
    assert_eq!(found[..2], ["5", "NULL"]);
    assert_has(&found[2], &["row 2", "t.js:4 (mapQuery)", "`low` <= 3", "`order`"]);
}

#[test]
fn a_bound_that_cannot_be_read_is_not_passed_over() {
    let database = Database::postgres();
    database.sql(
        "CREATE TABLE s (id int, a int, b date); INSERT INTO s VALUES (1, 1, '2024-01-01'), (2, 2, '2024-01-01'); \
         CREATE TABLE d (v int, until date); INSERT INTO d VALUES (1, '2030-01-01'), (2, 'infinity')",
    );
    let found = look_up(&database, &["v <= $1", "until >= $2"], "");
    assert_eq!(found[0], "1");
    assert_has(&found[1], &["row 2", "`until`", "infinity"]);
}
