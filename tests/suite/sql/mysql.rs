//! What only MySQL and MariaDB have.

use serde_json::json;

use super::{load, output, rows, table};
use crate::harness::{Database, assert_has};

#[test]
fn every_column_type_goes_round_unchanged() {
    let columns = [
        ("tinyint(1)", "-5"),
        ("mediumint unsigned", "16777215"),
        ("bigint unsigned", "18446744073709551615"),
        ("bit(3)", "b'101'"),
        ("bit(64)", "x'ff00000000000001'"),
        ("year", "1901"),
        ("decimal(38,30)", "-12345678.000000000000000000000000000001"),
        ("decimal(65,30)", "100"),
        ("decimal(3) unsigned", "999"),
        ("float", "0.1"),
        ("double", "1.7976931348623157e308"),
        ("char(3)", "'é€'"),
        ("varchar(3) CHARACTER SET gbk", "'汉字 '"),
        ("text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", r"'😀\\N'"),
        ("binary(2)", "x'ff'"),
        ("blob", "x'00fffe'"),
        ("enum('a','it''s')", "'it''s'"),
        ("set('a','b')", "'a,b'"),
        ("json", r#"'{"a": [1, null]}'"#),
        ("point", "point(1, 2)"),
        ("date", "'9999-12-31'"),
        ("time(3)", "'23:59:59.999'"),
        ("datetime(6)", "'2024-10-27 02:30:00.000001'"),
        ("timestamp(6) NULL", "'2024-10-27 00:30:00.5'"),
    ];
    let (types, values): (Vec<_>, Vec<_>) =
        columns.iter().enumerate().map(|(at, (ty, value))| (format!("c{at} {ty}"), *value)).unzip();
    let database = Database::mysql();
    database.sql(&format!(
        "CREATE TABLE s (id int AUTO_INCREMENT PRIMARY KEY, {}); CREATE TABLE t LIKE s; \
         INSERT INTO s VALUES (1, {}); INSERT INTO s () VALUES (); UPDATE s SET id = 0 WHERE id = 2",
        types.join(", "),
        values.join(", ")
    ));
    let cells: String = (0..columns.len()).map(|at| format!(", hex(concat(c{at}))")).collect();

    for settings in ["", "mode: upsert"] {
        let report = load(&database, &format!("timezone: Europe/Paris\n{}", table("s")), settings).succeeded();

        assert_eq!(report["warnings"], json!([]));
        let all = |table| database.sql(&format!("SELECT id{cells} FROM {table} ORDER BY id"));
        assert_eq!(all("t"), all("s"));
    }
}

#[test]
fn a_timestamp_is_an_instant_and_a_datetime_is_in_the_pipelines_zone() {
    let database = Database::mysql();
    database.sql(
        "CREATE TABLE s (a timestamp NULL, b datetime); \
         INSERT INTO s VALUES ('2024-01-01 12:00', '2024-01-01 12:00'), ('2024-07-01 12:00', '2024-07-01 12:00')",
    );
    assert_eq!(
        output(&database, &format!("timezone: Europe/Paris\n{}", table("s"))),
        [
            r#"{"a":"2024-01-01T13:00:00+01:00","b":"2024-01-01T12:00:00+01:00"}"#,
            r#"{"a":"2024-07-01T14:00:00+02:00","b":"2024-07-01T12:00:00+02:00"}"#
        ]
    );
}

#[test]
fn only_the_zero_date_is_null() {
    let database = Database::mysql();
    database.sql("CREATE TABLE s (d date, t time); INSERT INTO s VALUES (0, 0), ('2024-00-00', 0), (0, '-838:59:59')");

    let lines = output(&database, &table("s"));

    assert_eq!(lines[0], r#"{"d":null,"t":"00:00:00"}"#);
    assert_has(&lines[1..].concat(), &["`d`: 2024-00-00 is not a date", "`t`: \"PT-838H-59M-59S\""]);
    let spans = output(&database, "source: {sql: {connection: db, table: s}, fields: [t:Interval]}");
    assert_eq!(spans[2], r#"{"t":"PT-838H-59M-59S"}"#);
}

#[test]
fn a_value_that_a_lax_server_would_alter_rejects_only_its_row() {
    for (ty, value) in [
        ("varchar(2)", "'ab '"),
        ("varchar(2)", "汉"),
        ("varchar(2) CHARACTER SET utf8mb3", "😀"),
        ("tinytext CHARACTER SET utf8mb4", &"汉".repeat(86)),
        ("tinyint unsigned", "-1"),
        ("year", "24"),
        ("binary(2)", "a"),
        ("enum('a')", "A"),
        ("set('a')", "'a,b'"),
        ("timestamp NULL", "1969-12-31"),
        ("time", "P40D"),
    ] {
        let database = Database::mysql();
        database.sql(&format!("CREATE TABLE t (v {ty}) CHARACTER SET latin1"));

        let report =
            load(&database, &format!("error_limit: 2\n{}", rows(&format!("[v: {value}, v: null]"))), "").succeeded();

        assert_has(&report["warnings"].to_string(), &["row 1", "`v`", value.trim_matches('\'')]);
        assert_eq!(database.sql("SELECT v FROM t"), ["NULL"], "{ty}");
    }
}

#[test]
fn an_upsert_never_changes_a_row_with_another_key() {
    let database = Database::mysql();
    database.sql("CREATE TABLE t (k varchar(9) PRIMARY KEY, mail int UNIQUE, v int); INSERT INTO t VALUES ('a', 1, 1)");
    for row in ["{k: b, mail: 1, v: 2}", "{k: A, mail: 2, v: 2}"] {
        load(&database, &rows(row), "mode: upsert").failed_with(&["row 1", "collides", "`k`"]);
    }
    assert_eq!(database.sql("SELECT * FROM t"), ["a|1|1"]);
}

#[test]
fn a_table_without_transactions_is_refused() {
    let database = Database::mysql();
    database.sql("CREATE TABLE t (value int) ENGINE MyISAM");
    load(&database, &rows("1"), "").failed_with(&["MyISAM", "no transactions"]);
}

#[test]
fn a_widened_column_keeps_its_attributes() {
    let database = Database::mysql();
    database.sql("CREATE TABLE t (value int NOT NULL DEFAULT 7 COMMENT 'a, b')");
    load(&database, &rows("0.5"), "evolve: true").succeeded();
    let about = "SELECT data_type, is_nullable, column_default + 0, column_comment FROM information_schema.columns \
                 WHERE table_schema = database() AND table_name = 't'";
    assert_eq!(database.sql(about), ["double|NO|7|a, b"]);
}

#[test]
fn a_schema_is_another_database() {
    let (database, schema) = (Database::mysql(), format!("Dw_{:x}", fastrand::u64(..)));
    for name in [format!("{schema}.Orders"), format!("{schema}.Orders").to_lowercase()] {
        database
            .project(&format!("{}\nsinks: {{sql: {{connection: db, table: {name}}}}}", rows("1")))
            .run()
            .succeeded();
    }
    assert_eq!(database.sql(&format!("SELECT count(*) FROM {schema}.Orders")), ["2"]);
}

#[test]
fn a_table_is_read_with_every_column_that_its_user_may_see() {
    let (mut database, user) = (Database::mysql(), format!("user_{:x}", fastrand::u32(..)));
    database.sql(&format!(
        "CREATE TABLE s (a int, b int INVISIBLE, c int); INSERT INTO s (a, b, c) VALUES (1, 2, 3); \
         CREATE USER {user} IDENTIFIED BY 'pw'; GRANT SELECT (a, b) ON s TO {user}"
    ));
    database.url = format!("mysql://{user}:pw@{}", database.url.split_once('@').unwrap().1);
    assert_eq!(output(&database, &table("s")), [r#"{"a":1,"b":2}"#]);
}

#[test]
fn json_null_from_a_query_is_not_null() {
    let database = Database::mysql();
    database.sql("CREATE TABLE s (j json); CREATE TABLE t LIKE s; INSERT INTO s VALUES ('null')");
    load(&database, "source: {sql: {connection: db, query: SELECT j FROM s}}", "").succeeded();
    assert_eq!(database.sql("SELECT j FROM t"), ["null"]);
}

#[test]
fn times_on_both_sides_of_a_clock_change_get_a_warning() {
    let bind = "{a: \"'2024-01-01':Date\", b: \"'2024-07-01':Date\"}";
    let source = format!(
        "timezone: Europe/Berlin\nsource: {{sql: {{connection: db, query: 'SELECT :a < :b AS v', bind: {bind}}}}}"
    );
    assert_has(&output(&Database::mysql(), &source).concat(), &["clock change", "FROM_UNIXTIME"]);
}
