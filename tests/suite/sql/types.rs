//! Each of weir's types, there and back.

use weir_core::sql::Flavor;

use super::{load, output, table};
use crate::harness::{Database, on_databases};

on_databases!(every_type_comes_back_unchanged);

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
fn every_type_reaches_mysql_unchanged() {
    let database = Database::mysql();
    load(&database, EVERY_TYPE, "").succeeded();
    let expected = "1|1|-9223372036854775808|-12345678901234567890.123456789012345678000000000000|0.50|0.0000001||é|\
                    0001-01-01|23:59:59.999999|1999-12-31 08:00:00.000001|P1M-2DT3.5S|9007199254740993";
    let columns = "k, b, i, n, d, f, t, x, day, time, at, span, json_extract(j, '$.a[1]')";
    assert_eq!(database.sql(&format!("SELECT {columns} FROM t")), [expected, NULLS]);
}

fn every_type_comes_back_unchanged(database: &Database) {
    let mut sent = output(database, EVERY_TYPE);
    load(database, EVERY_TYPE, "key: k").succeeded();
    // Its BOOLEAN is only a small integer.
    if database.flavor == Flavor::MySql {
        sent[0] = sent[0].replace("true", "1");
    }
    let back = output(database, &format!("timezone: Asia/Shanghai\n{}", table("t")));
    // MySQL's JSON, unlike MariaDB's, keeps a number's value and not its spelling.
    assert_eq!(back.concat().replace("[1.5,", "[1.50,"), sent.concat());
}
