//! What PostgreSQL's catalog says of a table, in weir's terms.

use std::collections::BTreeMap;

use tokio_postgres::types::Type as PgType;
use tokio_postgres::{Client, Row};
use weir_core::Result;
use weir_core::plan::TableName;
use weir_core::value::calendar::{HOUR, MINUTE};
use weir_core::value::{Digits, Type};

use super::{NAME_BYTES, classify, qualified};
use crate::sql::bound::{Bound, numeric};
use crate::sql::dialect::{OURS, Table, TableColumn, UNDECIDED};

/// A column of a domain is described by the type beneath it. `to_jsonb` reads what an old server lacks as NULL.
const COLUMNS: &str = "
    WITH RECURSIVE typed AS (
        SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS declared, atttypid AS type, atttypmod AS modifier
        FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
      UNION ALL
        SELECT attrelid, attnum, attname, declared, typbasetype, greatest(modifier, typtypmod)
        FROM typed JOIN pg_type ON pg_type.oid = type AND typtype = 'd')
    SELECT attname::text, declared, format('%I.%I', nspname, typname), modifier,
        coalesce(col_description(attrelid, attnum), ''), coalesce(obj_description(attrelid, 'pg_class'), ''),
        (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'),
        (SELECT relhasrules OR relrowsecurity FROM pg_class WHERE pg_class.oid = attrelid),
        (SELECT array_agg(enumlabel::text) FROM pg_enum WHERE enumtypid = type),
        (SELECT coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '' FROM pg_attribute a
            WHERE (a.attrelid, a.attnum) = (typed.attrelid, typed.attnum)),
        (SELECT relkind = 'v' FROM pg_class WHERE pg_class.oid = attrelid)
    FROM typed JOIN pg_type ON pg_type.oid = type AND typtype <> 'd' JOIN pg_namespace ON pg_namespace.oid = typnamespace
    ORDER BY attnum";

const LOCATE: &str = "
    WITH schema AS (SELECT oid, nspname FROM pg_namespace WHERE lower(nspname) = lower($1) ORDER BY nspname <> $1, 2 LIMIT 1)
    SELECT coalesce((SELECT nspname::text FROM schema), $1), coalesce((
        SELECT relname::text FROM pg_class
        WHERE lower(relname) = lower($2) AND relkind IN ('r', 'p', 'v', 'm', 'f')
            AND CASE WHEN $1 IS NULL THEN pg_table_is_visible(oid) ELSE relnamespace = (SELECT oid FROM schema) END
        ORDER BY relname <> $2, 1 LIMIT 1), $2)";

pub async fn locate(client: &Client, table: &TableName) -> Result<TableName> {
    let found = client.query_typed_one(LOCATE, &[(&table.schema, PgType::TEXT), (&table.name, PgType::TEXT)]).await;
    found.map(|row| TableName { schema: row.get(0), name: row.get(1) }).map_err(classify)
}

pub async fn has_schema(client: &Client, schema: &str) -> Result<bool> {
    let rows = client.query_typed("SELECT FROM pg_namespace WHERE nspname = $1", &[(&schema, PgType::TEXT)]).await;
    Ok(!rows.map_err(classify)?.is_empty())
}

pub async fn describe(client: &Client, table: &TableName) -> Result<Option<Table>> {
    let rows = client.query_typed(COLUMNS, &[(&qualified(table), PgType::TEXT)]).await.map_err(classify)?;
    let in_key = |row: &Row| Some((row.get::<_, Option<i32>>(6)?, row.get(0)));
    Ok(rows.first().map(|first| Table {
        columns: rows.iter().map(column).collect(),
        primary_key: rows.iter().filter_map(in_key).collect::<BTreeMap<_, _>>().into_values().collect(),
        is_ours: first.get::<_, &str>(5) == OURS,
        is_view: first.get(10),
        has_rules: first.get(7),
        ..Table::default()
    }))
}

pub async fn cascade(client: &Client, table: &TableName) -> Result<Option<String>> {
    let sql = "SELECT conrelid::regclass::text FROM pg_constraint \
               WHERE confrelid = to_regclass($1) AND confdeltype IN ('c', 'n', 'd') ORDER BY 1 LIMIT 1";
    let row = client.query_typed_opt(sql, &[(&qualified(table), PgType::TEXT)]).await.map_err(classify)?;
    Ok(row.map(|row| row.get(0)))
}

/// The name of a built-in type, from a column's `base`.
pub fn built_in(base: &str) -> &str {
    base.strip_prefix("pg_catalog.").unwrap_or_default().trim_matches('"')
}

fn column(row: &Row) -> TableColumn {
    let (base, labels): (String, Option<_>) = (row.get(2), row.get(8));
    let (ty, mut bounds) = match built_in(&base) {
        "text" if row.get::<_, &str>(4) == UNDECIDED => (Type::Null, Vec::new()),
        "char" => (Type::Text, vec![Bound::Bytes(0..=1)]),
        "name" => (Type::Text, vec![Bound::Bytes(0..=NAME_BYTES)]),
        "uuid" => (Type::Text, vec![Bound::Uuid]),
        name => native(name, row.get(3)).unwrap_or((Type::Text, labels.map(Bound::OneOf).into_iter().collect())),
    };
    bounds.extend(matches!(ty, Type::Text | Type::Null).then_some(Bound::NoNul));
    TableColumn { name: row.get(0), declared: row.get(1), base, ty: Some(ty), bounds, is_generated: row.get(9) }
}

/// A built-in type that weir has one of its own for. Any other is Text.
pub fn native(name: &str, modifier: i32) -> Option<(Type, Vec<Bound>)> {
    // The modifiers of text and numeric count a four-byte header.
    let size = u32::try_from(modifier - 4).ok();
    let decimals = u32::try_from(modifier).ok().and_then(Bound::decimals);
    let (ty, bound) = match name {
        "bool" => (Type::Bool, None),
        "int2" => (Type::Int, Some(Bound::signed(16))),
        "int4" => (Type::Int, Some(Bound::signed(32))),
        "int8" => (Type::Int, None),
        "float4" => (Type::Float, Some(Bound::Float32)),
        "float8" => (Type::Float, None),
        "numeric" => size.map_or((Type::NUMERIC, None), |size| numeric(size >> 16, size & 0xffff)),
        "money" => (Type::NUMERIC, Some(Bound::Decimals { whole: 17, scale: 2 })),
        "text" | "varchar" | "bpchar" => (Type::Text, size.map(|size| Bound::Chars(size as usize))),
        "bytea" => (Type::Blob, None),
        "date" => (Type::Date, None),
        "time" => (Type::Time, decimals),
        "timestamp" => return Some((Type::Timestamp, decimals.into_iter().chain([Bound::WallClock]).collect())),
        "timestamptz" => (Type::Timestamp, decimals),
        "interval" => (Type::Interval, smallest_unit(modifier)),
        "json" | "jsonb" => (Type::Json, None),
        _ => return None,
    };
    Some((ty, bound.into_iter().collect()))
}

/// An interval's modifier has its decimals in the low half, and in the high half a bit for each unit that it keeps.
fn smallest_unit(modifier: i32) -> Option<Bound> {
    let [seconds, minutes, hours] = [12, 11, 10].map(|bit| modifier >> 16 & 1 << bit != 0);
    match (seconds, minutes, hours) {
        (true, ..) => Bound::decimals(modifier as u32 & 0xffff),
        (_, true, _) => Some(Bound::Step(MINUTE)),
        (.., true) => Some(Bound::Step(HOUR)),
        _ => Some(Bound::Step(i64::MAX)),
    }
}

/// The type of a column that weir creates.
pub fn type_name(ty: Type) -> String {
    match ty {
        Type::Bool => "boolean",
        Type::Int => "bigint",
        Type::Numeric(Some(Digits { precision, scale })) => return format!("numeric({precision},{scale})"),
        Type::Numeric(None) => "numeric",
        Type::Float => "double precision",
        Type::Text | Type::Null => "text",
        Type::Blob => "bytea",
        Type::Date => "date",
        Type::Time => "time",
        Type::Timestamp => "timestamptz",
        Type::Interval => "interval",
        Type::Json => "jsonb",
    }
    .into()
}
