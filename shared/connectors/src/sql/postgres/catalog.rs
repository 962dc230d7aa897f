//! What PostgreSQL's catalog says of a table, in weir's terms.

use tokio_postgres::types::Type as PgType;
use tokio_postgres::{Client, Row};
use weir_core::Result;
use weir_core::limits::NUMERIC_DIGITS;
use weir_core::plan::TableName;
use weir_core::value::calendar::{HOUR, MINUTE, SECOND};
use weir_core::value::{Digits, Type};

use super::{classify, qualified};
use crate::sql::dialect::{Bound, Table, TableColumn};

/// The comment on a table that weir created. Without it, the table is the user's to change.
pub const OURS: &str = "Created by weir, which adds and widens its columns.";

/// The comment on a column that has only had NULLs.
pub const UNDECIDED: &str = "weir gives this column a type when its first value arrives.";

/// A column of a domain is described by the type beneath it.
const COLUMNS: &str = "
    WITH RECURSIVE typed AS (
        SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS declared, atttypid AS type, atttypmod AS modifier
        FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
      UNION ALL
        SELECT attrelid, attnum, attname, declared, typbasetype, greatest(modifier, typtypmod)
        FROM typed JOIN pg_type ON pg_type.oid = type AND typtype = 'd')
    SELECT attname::text, declared, format('%I.%I', nspname, typname), modifier,
        coalesce(col_description(attrelid, attnum), ''), coalesce(obj_description(attrelid, 'pg_class'), ''),
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey)),
        (SELECT relhasrules OR relrowsecurity FROM pg_class WHERE pg_class.oid = attrelid)
    FROM typed JOIN pg_type ON pg_type.oid = type AND typtype <> 'd' JOIN pg_namespace ON pg_namespace.oid = typnamespace
    ORDER BY attnum";

const LOCATE: &str = "
    WITH schema AS (SELECT oid, nspname FROM pg_namespace WHERE lower(nspname) = lower($1) ORDER BY nspname <> $1, 2 LIMIT 1)
    SELECT coalesce((SELECT nspname::text FROM schema), $1), coalesce((
        SELECT relname::text FROM pg_class
        WHERE lower(relname) = lower($2) AND relkind IN ('r', 'p', 'v', 'f')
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
    Ok(rows.first().map(|first| Table {
        columns: rows.iter().map(column).collect(),
        primary_key: rows.iter().filter(|row| row.get(6)).map(|row| row.get(0)).collect(),
        is_ours: first.get::<_, &str>(5) == OURS,
        has_rules: first.get(7),
    }))
}

/// The name of a built-in type, from a column's `base`.
pub fn built_in(base: &str) -> &str {
    base.strip_prefix("pg_catalog.").unwrap_or_default().trim_matches('"')
}

fn column(row: &Row) -> TableColumn {
    let (base, modifier): (String, i32) = (row.get(2), row.get(3));
    // The modifiers of text and numeric count a four-byte header.
    let size = u32::try_from(modifier - 4).ok();
    let (ty, bound) = match built_in(&base) {
        "text" if row.get::<_, &str>(4) == UNDECIDED => (Type::Null, Bound::Chars(None)),
        "bool" => (Type::Bool, Bound::None),
        "int2" => (Type::Int, Bound::Bits(16)),
        "int4" => (Type::Int, Bound::Bits(32)),
        "int8" => (Type::Int, Bound::None),
        "float4" => (Type::Float, Bound::Float32),
        "float8" => (Type::Float, Bound::None),
        "numeric" => (Type::Numeric(size.and_then(digits)), Bound::None),
        "varchar" | "bpchar" => (Type::Text, Bound::Chars(size.map(|size| size as usize))),
        "char" => (Type::Text, Bound::Chars(Some(1))),
        "name" => (Type::Text, Bound::Chars(Some(super::NAME_BYTES))),
        "bytea" => (Type::Blob, Bound::None),
        "date" => (Type::Date, Bound::None),
        "time" => (Type::Time, decimals(modifier)),
        "timestamp" | "timestamptz" => (Type::Timestamp, decimals(modifier)),
        "interval" => (Type::Interval, smallest_unit(modifier)),
        "json" | "jsonb" => (Type::Json, Bound::None),
        _ => (Type::Text, Bound::Chars(None)),
    };
    TableColumn { name: row.get(0), declared: row.get(1), base, ty: Some(ty), bound }
}

/// `None` for a scale beyond weir's digits, which the server is left to enforce.
fn digits(modifier: u32) -> Option<Digits> {
    let (precision, scale) = ((modifier >> 16).min(NUMERIC_DIGITS.into()) as u8, u8::try_from(modifier & 0xffff).ok()?);
    (scale <= precision).then_some(Digits { precision, scale })
}

fn decimals(count: i32) -> Bound {
    if (0..6).contains(&count) { Bound::Micros(SECOND / 10_i64.pow(count as u32)) } else { Bound::None }
}

/// An interval's modifier has its decimals in the low half, and in the high half a bit for each unit that it keeps.
fn smallest_unit(modifier: i32) -> Bound {
    let [seconds, minutes, hours] = [12, 11, 10].map(|bit| modifier >> 16 & 1 << bit != 0);
    match (seconds, minutes, hours) {
        (true, ..) => decimals(modifier & 0xffff),
        (_, true, _) => Bound::Micros(MINUTE),
        (.., true) => Bound::Micros(HOUR),
        _ => Bound::Micros(i64::MAX),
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
