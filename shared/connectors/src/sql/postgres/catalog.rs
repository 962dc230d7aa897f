//! What PostgreSQL's catalog says of a table, in weir's terms.

use tokio_postgres::types::Type as PgType;
use tokio_postgres::{Client, Row};
use weir_core::Result;
use weir_core::limits::NUMERIC_DIGITS;
use weir_core::plan::TableName;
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
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey))
    FROM typed JOIN pg_type ON pg_type.oid = type AND typtype <> 'd' JOIN pg_namespace ON pg_namespace.oid = typnamespace
    ORDER BY attnum";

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
    let decimals = u32::try_from(modifier).ok().filter(|decimals| *decimals < 6).map_or(Bound::None, Bound::Decimals);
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
        "bytea" => (Type::Blob, Bound::None),
        "date" => (Type::Date, Bound::None),
        "time" => (Type::Time, decimals),
        "timestamp" | "timestamptz" => (Type::Timestamp, decimals),
        "interval" => (Type::Interval, Bound::None),
        "json" | "jsonb" => (Type::Json, Bound::None),
        _ => (Type::Text, Bound::Chars(None)),
    };
    TableColumn { name: row.get(0), declared: row.get(1), base, ty: Some(ty), bound }
}

/// `None` for a column beyond weir's digits, which the server is left to enforce.
fn digits(modifier: u32) -> Option<Digits> {
    let (precision, scale) = (u8::try_from(modifier >> 16).ok()?, u8::try_from(modifier & 0xffff).ok()?);
    (scale <= precision && precision <= NUMERIC_DIGITS).then_some(Digits { precision, scale })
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
