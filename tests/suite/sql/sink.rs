//! The `sql` sink, on real databases.

use serde_json::json;

use crate::harness::{Api, Database, Project, Ran, assert_has};

/// Runs `top`, which has a pipeline's source and steps, into the table `t`.
fn load(database: &Database, top: &str, settings: &str) -> Ran {
    let pipeline = format!("{top}\nsinks: {{sql: {{connection: db, table: t, {settings}}}}}");
    Project::of(&pipeline).env("WEIR_CONNECTION_DB", &database.url).run()
}

fn rows(list: &str) -> String {
    format!("source: {{rows: {list}}}")
}

macro_rules! on_every_database {
    ($($test:ident),* $(,)?) => {
        mod postgres {
            $(#[test] fn $test() { super::$test(&super::Database::postgres()) })*
        }
        mod sqlite {
            $(#[test] fn $test() { super::$test(&super::Database::sqlite()) })*
        }
    };
}

on_every_database!(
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

    assert_eq!(
        database.sql("SELECT id, small, large, late + 1, new FROM t ORDER BY id"),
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
    database.sql("CREATE TABLE t (id bigint, kept text DEFAULT 'yes')");

    load(database, &rows("[{ID: 1, extra: x}]"), "").failed_with(&["table t", "`extra`", "evolve"]);
    load(database, &rows("[{ID: 2, extra: x}]"), "evolve: true").succeeded();

    assert_eq!(database.sql("SELECT * FROM t"), ["2|yes|x"]);
}

fn a_refused_row_is_named_and_the_chunks_before_it_stand(database: &Database) {
    database.sql("CREATE TABLE t (value bigint CHECK (value <> 8))");

    let ran = load(database, &format!("chunk_size: 3\n{}", rows("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]")), "");

    let report = ran.failed_with(&["row 8", "rows 7 to 9", "constraint"]);
    assert_eq!(report["sinks"], json!([{"name": "t", "read": 9, "filtered": 0, "rejected": 3, "written": 6}]));
    assert_eq!(database.sql("SELECT count(*), max(value) FROM t"), ["6|6"]);
}

fn sinks_on_one_connection_commit_together(database: &Database) {
    database.sql("CREATE TABLE parent (value bigint PRIMARY KEY); CREATE TABLE child (id bigint REFERENCES parent)");
    let pipeline = "
chunk_size: 2
source: {rows: [1, 2, 3, 4]}
sinks:
  - sql: {connection: db, table: parent}
  - sql: {connection: db, table: child}
    when: value != 2
    fields: {id: value * value}";

    let report = Project::of(pipeline).env("WEIR_CONNECTION_DB", &database.url).run().failed_with(&["row 3", "child"]);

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

const EVERY_TYPE: &str = r#"
timezone: Asia/Shanghai
source:
  rows:
    - {k: 1, b: yes, i: -9223372036854775808, n: -12345678901234567890.123456789012345678, d: 0.5, f: 1e-7, t: '',
       x: é, day: 0001-01-01, time: 23:59:59.999999, at: 1999-12-31 08:00:00.000001, span: P1M-2DT3.5S,
       j: {a: [1.50, 9007199254740993]}}
    - {k: 2}
  fields: [k, b:Bool, i:Int, n:Numeric, "d:Numeric(5,2)", f:Float, t:Text, x:Blob, day:Date, time:Time,
           at:Timestamp, span:Interval, j:Json]"#;
const NULLS: &str = "2|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL";

#[test]
fn every_type_reaches_postgres_unchanged() {
    let expected = "1|t|-9223372036854775808|-12345678901234567890.123456789012345678|0.50|1e-07||\\xc3a9|0001-01-01|\
                    23:59:59.999999|1999-12-31 00:00:00.000001+00|1 mon -2 days +00:00:03.5|\
                    {\"a\": [1.50, 9007199254740993]}";
    for settings in ["", "mode: upsert, key: k"] {
        let database = Database::postgres();
        load(&database, EVERY_TYPE, settings).succeeded();
        assert_eq!(database.sql("SELECT * FROM t ORDER BY k"), [expected, NULLS]);
    }
}

#[test]
fn every_type_reaches_sqlite_unchanged() {
    let database = Database::sqlite();
    load(&database, EVERY_TYPE, "").succeeded();
    let expected = "1|1|-9223372036854775808|-12345678901234567890.123456789012345678|0.5|0.0000001||é|0001-01-01|\
                    23:59:59.999999|1999-12-31T08:00:00.000001+08:00|P1M-2DT3.5S|{\"a\":[1.50,9007199254740993]}";
    assert_eq!(database.sql("SELECT * FROM t"), [expected, NULLS]);
}

#[test]
fn postgres_reads_numerics_of_every_size_and_scale_as_they_were_written() {
    let (database, digits) = (Database::postgres(), "90817263540001000020000000030456789129");
    let mut numbers = vec!["0".to_owned(), "0.000".to_owned(), "10000".to_owned()];
    for length in 1..=digits.len() {
        numbers.extend((1..length).map(|point| format!("-{}.{}", &digits[..point], &digits[point..length])));
        numbers.extend([digits[..length].to_owned(), format!("0.{}1", "0".repeat(length - 1))]);
    }
    let source = format!("source: {{rows: {}, fields: {{n: value:Numeric, written: value}}}}", json!(numbers));

    load(&database, &source, "").succeeded();

    assert_eq!(database.sql("SELECT count(*) FROM t WHERE n::text = written"), [numbers.len().to_string()]);
}

#[test]
fn postgres_takes_types_that_weir_lacks_from_text() {
    let database = Database::postgres();
    database.sql(
        "CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN code AS varchar(3); \
         CREATE TABLE t (id uuid, mood mood, tags int[], code code, small int2, wall timestamp, serial serial)",
    );
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    let row = format!("{{id: {id}, mood: calm, tags: '{{1,2}}', code: 汉字a, small: 7, wall: 2024-03-09T00:00:00Z}}");

    load(&database, &format!("timezone: Asia/Shanghai\n{}", rows(&row)), "").succeeded();
    load(&database, &rows("{code: abcd}"), "").failed_with(&["`code`", "too long"]);
    load(&database, &rows("{small: 32768}"), "").failed_with(&["`small`", "out of range"]);
    load(&database, &rows(r#"{code: "\0"}"#), "").failed_with(&["`code`", "NUL"]);
    load(&database, &rows("[{mood: calm}, {mood: wild}]"), "").failed_with(&["row 2", "wild"]);

    assert_eq!(database.sql("SELECT * FROM t"), [format!("{id}|calm|{{1,2}}|汉字a|7|2024-03-09 08:00:00|1")]);
}

#[test]
fn postgres_rounds_no_value_without_a_warning() {
    let database = Database::postgres();
    database.sql("CREATE TABLE t (a real, b interval day, c interval(0), d numeric(50,2), e time(1), f interval)");

    let exact = load(&database, &rows("{a: 0.1, b: P1D, c: PT1S, d: 1.5, e: '8:05:00.5', f: PT0.000001S}"), "");
    let rounded = load(&database, &rows("{a: 16777217, b: P1DT5H, c: PT1.6S, d: 1.239, e: '8:05:00.55'}"), "");

    assert_eq!(exact.succeeded()["warnings"], json!([]));
    let warnings = ["a", "b", "c", "d", "e"].map(|column| format!("1 value rounded to fit `{column}` of t"));
    assert_eq!(rounded.succeeded()["warnings"], json!(warnings));
}

#[test]
fn postgres_takes_rows_through_a_view() {
    let database = Database::postgres();
    database.sql("CREATE TABLE base (value int); CREATE VIEW t AS SELECT * FROM base");
    load(&database, &rows("[1, 2]"), "").succeeded();
    assert_eq!(database.sql("SELECT * FROM base"), ["1", "2"]);
}

#[test]
fn postgres_needs_no_right_to_create_once_the_ledger_is_there() {
    let (owner, role) = (Database::postgres(), format!("role_{:x}", fastrand::u64(..)));
    let page = std::fs::read_to_string(crate::harness::in_repository("docs/sinks.md")).unwrap();
    let ledger =
        page.split("```sql").nth(1).unwrap().split("```").next().unwrap().replace("TO etl", &format!("TO {role}"));
    owner.sql(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'pw'; REVOKE CREATE ON SCHEMA public FROM PUBLIC; {ledger} \
         CREATE TABLE t (value int); GRANT INSERT ON t TO {role}; \
         ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON t WITH CHECK (value < 10)"
    ));
    let url = format!("postgresql://{role}:pw@{}", owner.url.split_once('@').unwrap().1);

    let project = Project::of("source: {rows: [1]}\nsinks: {sql: {connection: db, table: t}}");
    project.env("WEIR_CONNECTION_DB", &url).run().succeeded();

    assert_eq!(owner.sql("SELECT * FROM t"), ["1"]);
}

#[test]
fn postgres_gets_its_schema_made_and_finds_names_in_any_case() {
    let database = Database::postgres();
    let into = |table: &str| {
        let pipeline = format!("source: {{rows: [1]}}\nsinks: {{sql: {{connection: db, table: {table}}}}}");
        Project::of(&pipeline).env("WEIR_CONNECTION_DB", &database.url).run()
    };
    into("dw.Orders").succeeded();
    into("DW.orders").succeeded();
    into(&"x".repeat(64)).failed_with(&["63 bytes"]);
    assert_eq!(database.sql(r#"SELECT count(*), (SELECT sum(done) FROM dw._weir_ledger) FROM dw."Orders""#), ["2|2"]);
}

#[test]
fn postgres_is_reached_over_tls_unless_that_is_turned_off() {
    let mut database = Database::postgres();
    database.sql(
        "CREATE FUNCTION has_tls() RETURNS bool RETURN (SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()); \
         CREATE TABLE t (value text, has_tls bool DEFAULT has_tls())",
    );
    let url = database.url.clone();
    for mode in ["require", "prefer", "disable"] {
        database.url = format!("{url}?sslmode={mode}");
        load(&database, &rows(mode), "").succeeded();
    }
    assert_eq!(database.sql("SELECT * FROM t"), ["require|t", "prefer|t", "disable|f"]);
}

#[test]
fn a_wrong_password_is_reported_and_not_shown() {
    let server = crate::harness::server("WEIR_TEST_POSTGRES");
    let url = format!("postgresql://postgres:wr0ng@{}/postgres", server.split_once('@').unwrap().1);
    let project = Project::of(&format!("source: {{rows: [1]}}\nsinks: {{sql: {{connection: '{url}', table: t}}}}"));

    let ran = project.run();

    assert_eq!(ran.failed_with(&["127.0.0.1", "password authentication failed"])["can_continue"], false);
    assert!(!ran.stdout.contains("wr0ng") && !ran.stderr.contains("wr0ng"));
    assert_eq!(project.shell("grep -rl wr0ng .home").stdout, "");
}

#[test]
fn a_file_that_is_not_sqlite_is_left_alone() {
    let project = Project::of("source: {rows: [1]}\nsinks: {sql: {connection: 'sqlite:p.yaml', table: t}}");
    project.run().failed_with(&["p.yaml", "not a database"]);
    assert_has(&project.read("p.yaml"), &["source:"]);
}
