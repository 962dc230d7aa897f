//! What only PostgreSQL has.

use serde_json::json;

use super::{load, output, rows, table};
use crate::harness::{Database, Project, assert_has, on_databases};

on_databases!([postgres, pgbouncer]: [every_column_type_goes_round_unchanged, a_query_ends_with_its_reader]);

fn a_query_ends_with_its_reader(database: &Database) {
    let sleeping =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let project = database.project("source: {sql: {connection: db, query: SELECT pg_sleep(600)}}");
    let mut weir = project.spawn_run("");
    database.wait_for(sleeping, "1");

    weir.kill().and_then(|()| weir.wait()).unwrap();

    database.wait_for(sleeping, "0");
}

fn every_column_type_goes_round_unchanged(database: &Database) {
    let name = database.url.rsplit('/').next().unwrap();
    database.sql(&format!(
        "ALTER DATABASE {name} SET DateStyle = 'SQL, DMY'; ALTER DATABASE {name} SET extra_float_digits = -3; \
         CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN code AS varchar(3)"
    ));
    let columns = [
        ("int2", "-32768"),
        ("real", "3.4028235e38"),
        ("float8", "5e-324"),
        ("numeric", "-0.00000000000000000000000000000000000001"),
        ("numeric(50,2)", "1.5"),
        ("numeric(5,-2)", "1200"),
        ("money", "-92233720368547758.08"),
        ("char(4)", " a"),
        ("\"char\"", "x"),
        ("name", "n"),
        ("oid", "4294967295"),
        ("bytea", r"\x00ff"),
        ("timestamp", "2024-10-27 02:30:00.000001"),
        ("timestamptz", "9999-12-30 23:59:59.999999+00"),
        ("timetz", "08:05:00+05:30"),
        ("interval", "-1 year 2 days -00:00:00.000001"),
        ("json", r#"{"b" :  1.0, "b": "\u00e9"}"#),
        ("jsonb", "null"),
        ("xml", "<a>é</a>"),
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("inet", "10.0.0.1"),
        ("cidr", "10.0.0.0/8"),
        ("macaddr", "08:00:2b:01:02:03"),
        ("bit(3)", "101"),
        ("varbit", "1"),
        ("point", "(0.30000000000000004,2)"),
        ("tsvector", "a:1 b:2"),
        ("daterange", "[2024-03-04,2024-04-03)"),
        ("text[]", r#"{{"a,b",NULL},{"NULL",""}}"#),
        ("timestamptz[]", "{2024-03-04T00:00Z}"),
        ("mood", "calm"),
        ("mood[]", "{calm}"),
        ("pair", "(1,\"x y\")"),
        ("code", "汉字"),
    ];
    let (types, values): (Vec<_>, Vec<_>) =
        columns.iter().enumerate().map(|(at, (ty, value))| (format!("c{at} {ty}"), format!("'{value}'"))).unzip();
    database.sql(&format!(
        "CREATE TABLE s (id serial PRIMARY KEY, {}); CREATE TABLE t (LIKE s INCLUDING ALL); \
         INSERT INTO s VALUES (DEFAULT, {}); INSERT INTO s DEFAULT VALUES",
        types.join(", "),
        values.join(", ")
    ));

    for settings in ["", "mode: upsert"] {
        let report = load(database, &format!("timezone: Europe/Paris\n{}", table("s")), settings).succeeded();

        assert_eq!(report["warnings"], json!([]));
        let all = |table| database.sql(&format!("SET extra_float_digits = 3; SELECT * FROM {table} ORDER BY id"));
        assert_eq!(all("t"), all("s"));
    }
}

#[test]
fn a_value_that_weir_cannot_hold_rejects_its_row_unless_it_is_read_as_text() {
    let database = Database::postgres();
    for (ty, value) in [
        ("numeric", "NaN"),
        ("numeric", "-123456789012345678901234567890123456789.5"),
        ("float8", "-Infinity"),
        ("date", "infinity"),
        ("date", "0044-03-15 BC"),
        ("timestamp", "10000-02-29 08:05:00.5"),
        ("timestamp", "2024-03-31 02:30:00"),
        ("timestamptz", "-infinity"),
        ("time", "24:00:00"),
    ] {
        let source =
            format!("timezone: Europe/Paris\nsource:\n sql: {{connection: db, query: SELECT '{value}'::{ty} AS v}}");
        assert_has(&output(&database, &source).concat(), &["row 1", "`v`", value]);
        assert_eq!(output(&database, &format!("{source}\n fields: [v:Text]")), [json!({"v": value}).to_string()]);
    }
}

#[test]
fn json_is_compact_as_text_however_it_was_stored() {
    let source = r#"source: {sql: {connection: db, query: "SELECT '{\"a\": [1, [2, 3]]}'::jsonb AS j"}}"#;
    let steps =
        "steps:\n- select:\n   a: j:Text\n   b: concat(j.a)\n   c: j.a|join(';')\n   d: j.a == '[1,[2,3]]':Json";
    let expected = json!({"a": r#"{"a":[1,[2,3]]}"#, "b": "[1,[2,3]]", "c": "1;[2,3]", "d": true});
    assert_eq!(output(&Database::postgres(), &format!("{source}\n{steps}")), [expected.to_string()]);
}

#[test]
fn numerics_of_every_size_and_scale_go_there_and_back_as_written() {
    let (database, digits) = (Database::postgres(), "90817263540001000020000000030456789129");
    let mut numbers = vec!["0".to_owned(), "0.000".to_owned(), "10000".to_owned()];
    for length in 1..=digits.len() {
        numbers.extend((1..length).map(|point| format!("-{}.{}", &digits[..point], &digits[point..length])));
        numbers.extend([digits[..length].to_owned(), format!("0.{}1", "0".repeat(length - 1))]);
    }
    let source = format!("source: {{rows: {}, fields: {{n: value:Numeric, written: value}}}}", json!(numbers));

    load(&database, &source, "").succeeded();

    assert_eq!(database.sql("SELECT count(*) FROM t WHERE n::text = written"), [numbers.len().to_string()]);
    let lines: Vec<_> = numbers.iter().map(|number| format!(r#"{{"n":{number},"written":"{number}"}}"#)).collect();
    assert_eq!(output(&database, &table("t")), lines);
}

#[test]
fn it_takes_types_that_weir_lacks_from_text() {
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
fn it_rounds_no_value_without_a_warning() {
    let database = Database::postgres();
    database.sql("CREATE TABLE t (a real, b interval day, c interval(0), d numeric(50,2), e time(1), f interval)");

    let exact = load(&database, &rows("{a: 0.1, b: P1D, c: PT1S, d: 1.5, e: '8:05:00.5', f: PT0.000001S}"), "");
    let rounded = load(&database, &rows("{a: 16777217, b: P1DT5H, c: PT1.6S, d: 1.239, e: '8:05:00.55'}"), "");

    assert_eq!(exact.succeeded()["warnings"], json!([]));
    let warnings = ["a", "b", "c", "d", "e"].map(|column| format!("1 value rounded to fit `{column}` of t"));
    assert_eq!(rounded.succeeded()["warnings"], json!(warnings));
}

#[test]
fn it_takes_rows_through_a_view() {
    let database = Database::postgres();
    database.sql("CREATE TABLE base (value int); CREATE VIEW t AS SELECT * FROM base");
    load(&database, &rows("[1, 2]"), "").succeeded();
    assert_eq!(database.sql("SELECT * FROM base"), ["1", "2"]);
}

#[test]
fn it_needs_no_right_to_create_once_the_ledger_is_there() {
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
fn it_gets_its_schema_made_and_finds_names_in_any_case() {
    let database = Database::postgres();
    let into = |table: &str| {
        let pipeline = format!("source: {{rows: [1]}}\nsinks: {{sql: {{connection: db, table: {table}}}}}");
        database.project(&pipeline).run()
    };
    into("dw.Orders").succeeded();
    into("DW.orders").succeeded();
    into(&"x".repeat(64)).failed_with(&["63 bytes"]);
    assert_eq!(database.sql(r#"SELECT count(*), (SELECT sum(done) FROM dw._weir_ledger) FROM dw."Orders""#), ["2|2"]);
}
