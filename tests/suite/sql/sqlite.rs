//! What only SQLite has.

use super::{load, output, table};
use crate::harness::{Database, Project, assert_has};

#[test]
fn a_column_is_read_as_its_declared_type_or_else_by_its_values() {
    let database = Database::sqlite();
    database.sql(
        "CREATE TABLE s (ok BOOLEAN, price NUMERIC(10,2), at DATETIME, n INTEGER, any); \
         INSERT INTO s VALUES (1, 0.1 + 0.2, '2024-03-09 08:05:00', 1, 1), (0, 2, NULL, NULL, 2.5), \
         (2, 0, NULL, 0, 0), (0, 0.001, NULL, 0, 0), (0, 0, NULL, 1.5, 0), (0, 0, NULL, 'many', 0)",
    );

    let lines = output(&database, &table("s"));

    assert_eq!(lines[0], r#"{"ok":true,"price":0.30,"at":"2024-03-09T08:05:00Z","n":1,"any":1}"#);
    assert_eq!(lines[1], r#"{"ok":false,"price":2.00,"at":null,"n":null,"any":2.5}"#);
    assert_has(&lines[2..].concat(), &["`ok`: 2 ", "`price`: 0.001 ", "`n`: 1.5 ", "`n`: \"many\" "]);
}

#[test]
fn a_missing_file_is_no_empty_source() {
    let database = Database::sqlite();
    database.project(&table("s")).run().failed_with(&["cannot open", "test.db"]);
    assert!(!std::path::Path::new(&database.url["sqlite:".len()..]).exists());
}

#[test]
fn a_mark_that_nothing_is_bound_to_is_not_null() {
    let database = Database::sqlite();
    database.sql("CREATE TABLE s (n)");
    load(&database, "source: {sql: {connection: db, query: SELECT n FROM s WHERE n = @n}}", "")
        .failed_with(&["parameters"]);
}

#[test]
fn a_file_that_is_not_sqlite_is_left_alone() {
    let project = Project::of("source: {rows: [1]}\nsinks: {sql: {connection: 'sqlite:p.yaml', table: t}}");
    project.run().failed_with(&["p.yaml", "not a database"]);
    assert_has(&project.read("p.yaml"), &["source:"]);
}

#[test]
fn a_time_is_spelled_as_its_column_spells_them() {
    for times in [
        ["2024-03-09 08:05:00", "2024-03-09 08:05:00.250000"],
        ["2024-03-09T08:05:00.000Z", "2024-03-09T08:05:00.250Z"],
        ["2024-03-09 08:05:00+00:00", "2024-03-09 08:05:01+00:00"],
        ["2024-03-09T08:05:00+08:00", "2024-03-09T08:05:00.5+08:00"],
    ] {
        let (database, [first, second]) = (Database::sqlite(), times);
        database
            .sql(&format!("CREATE TABLE t (at DATETIME PRIMARY KEY); INSERT INTO t VALUES ('{first}'), ('{second}')"));
        let top = format!(
            "timezone: Asia/Shanghai\nparams: {{since: {{type: Timestamp, default: '{first}'}}}}\n\
             source: {{sql: {{connection: db, query: 'SELECT at FROM t WHERE at >= :since'}}}}"
        );

        assert_eq!(load(&database, &top, "mode: upsert").succeeded()["read"], 2, "{first}");

        assert_eq!(database.sql("SELECT at FROM t ORDER BY rowid"), times);
    }
}

#[test]
fn a_time_that_would_change_is_rejected() {
    let (database, times) = (Database::sqlite(), ["2024-03-31 02:30:00", "2024-01-01 00:00:00.1234567"]);
    database.sql(&format!("CREATE TABLE s (at DATETIME); INSERT INTO s VALUES ('{}'), ('{}')", times[0], times[1]));
    let lines = output(&database, &format!("timezone: Europe/Berlin\n{}", table("s"))).concat();
    assert_has(&lines, &["no rows", times[0], times[1]]);
}

#[test]
fn a_parameter_is_spelled_as_the_column_that_it_is_compared_with() {
    let database = Database::sqlite();
    database.sql(
        "CREATE TABLE s (id int, created DATETIME, updated DATETIME); \
         INSERT INTO s VALUES (1, '2024-03-09T08:00:00Z', '2024-03-09 10:00:00')",
    );
    for test in [
        "updated >= :since",
        ":since <= s.updated",
        "created < :since AND `updated` > :since",
        ":since > created AND :since < updated",
        "created NOT BETWEEN :since AND :since AND updated > :since",
    ] {
        let top = format!(
            "params: {{since: {{type: Timestamp, default: '2024-03-09T09:00:00Z'}}}}\n\
             source: {{sql: {{connection: db, query: 'SELECT id FROM s WHERE {test}'}}}}"
        );
        assert_eq!(output(&database, &top), [r#"{"id":1}"#], "{test}");
    }
}

#[test]
fn a_time_is_the_same_key_in_every_zone() {
    let database = Database::sqlite();
    for zone in ["Europe/Berlin", "Asia/Shanghai"] {
        let top =
            format!("timezone: {zone}\nsource: {{rows: ['2024-03-09T08:05:00Z'], fields: {{at: value:Timestamp}}}}");
        load(&database, &top, "mode: upsert, key: at").succeeded();
    }
    assert_eq!(database.sql("SELECT at FROM t"), ["2024-03-09T08:05:00Z"]);
}

#[test]
fn an_upsert_refuses_a_key_that_it_would_spell_another_way() {
    for (ty, value) in [("DATETIME", "2024-03-09T08:05"), ("DATETIME", "2024-03-09T08:05:00+08:00"), ("TIME", "08:05")]
    {
        let database = Database::sqlite();
        database.sql(&format!("CREATE TABLE t (at {ty} PRIMARY KEY); INSERT INTO t VALUES ('{value}')"));

        load(&database, &table("t"), "mode: upsert").failed_with(&["`at`", value, "would not find"]);

        assert_eq!(database.sql("SELECT at FROM t"), [value]);
    }
}
