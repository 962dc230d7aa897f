//! What `information_schema` says of a table, in weir's terms.

use std::collections::BTreeMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Result};
use weir_core::plan::TableName;
use weir_core::rows::find_name;
use weir_core::value::calendar::SECOND;
use weir_core::value::{Digits, Type};

use super::{INTERVAL, UNSIGNED_64, quote};
use crate::sql::bound::{Alphabet, Bound, numeric};
use crate::sql::dialect::{OURS, Table, TableColumn, UNDECIDED};

const THIS_TABLE: &str = "table_schema = coalesce(?, database()) AND table_name = ?";

const COLUMNS: &str = "
    SELECT column_name, column_type, data_type, coalesce(character_maximum_length, numeric_precision, 0),
        coalesce(numeric_scale, datetime_precision), character_set_name, is_nullable = 'YES', column_comment,
        coalesce(generation_expression, '') <> ''
    FROM information_schema.columns";

type ColumnRow = (String, String, String, u64, Option<u32>, Option<String>, bool, String, bool);

/// The name under which a database exists.
pub async fn find_schema(db: &mut Conn, name: &str) -> Result<Option<String>> {
    let sql = "SELECT schema_name FROM information_schema.schemata WHERE lower(schema_name) = lower(?)";
    Ok(closest(db.exec(sql, (name,)).await?, name))
}

pub async fn locate(db: &mut Conn, table: &TableName) -> Result<TableName> {
    let schema = match &table.schema {
        Some(schema) => find_schema(db, schema).await?.or(Some(schema.clone())),
        None => None,
    };
    let sql = "SELECT table_name FROM information_schema.tables \
               WHERE table_schema = coalesce(?, database()) AND lower(table_name) = lower(?)";
    let name = closest(db.exec(sql, (&schema, &table.name)).await?, &table.name);
    Ok(TableName { schema, name: name.unwrap_or(table.name.clone()) })
}

fn closest(mut names: Vec<String>, wanted: &str) -> Option<String> {
    find_name(names.iter().map(String::as_str), wanted).map(|index| names.swap_remove(index))
}

pub async fn describe(db: &mut Conn, table: &TableName, is_maria: bool) -> Result<Option<Table>> {
    let name = (&table.schema, &table.name);
    let sql = format!(
        "SELECT table_comment, (SELECT engine FROM information_schema.engines e \
         WHERE e.engine = t.engine AND transactions <> 'YES') FROM information_schema.tables t WHERE {THIS_TABLE}"
    );
    let Some((comment, unsafe_engine)) = db.exec_first::<(String, _), _, _>(sql, name).await? else { return Ok(None) };

    let sql = format!(
        "SELECT index_name, coalesce(column_name, '') FROM information_schema.statistics \
         WHERE {THIS_TABLE} AND non_unique = 0 ORDER BY seq_in_index"
    );
    let mut keys = BTreeMap::<String, Vec<String>>::new();
    for (index, column) in db.exec(sql, name).await? {
        keys.entry(index).or_default().push(column);
    }
    // MariaDB's JSON is text with a check.
    let sql = "SELECT check_clause FROM information_schema.check_constraints \
               WHERE constraint_schema = coalesce(?, database()) AND table_name = ?";
    let checks: Vec<String> = if is_maria { db.exec(sql, name).await? } else { Vec::new() };

    let (is_ours, sql) = (comment == OURS, format!("{COLUMNS} WHERE {THIS_TABLE} ORDER BY ordinal_position"));
    let columns = db.exec_map(sql, name, |row| column(row, is_ours, &checks)).await?;
    let primary_key = keys.get("PRIMARY").cloned().unwrap_or_default();
    let unique_keys = Some(keys.into_values().collect());
    Ok(Some(Table {
        columns,
        primary_key,
        unique_keys,
        unsafe_engine,
        is_ours,
        is_view: comment == "VIEW",
        has_rules: false,
    }))
}

pub async fn cascade(db: &mut Conn, table: &TableName) -> Result<Option<String>> {
    let sql = "SELECT table_name FROM information_schema.referential_constraints \
               WHERE unique_constraint_schema = coalesce(?, database()) AND referenced_table_name = ? \
               AND delete_rule IN ('CASCADE', 'SET NULL', 'SET DEFAULT') ORDER BY 1";
    db.exec_first(sql, (&table.schema, &table.name)).await
}

fn column(row: ColumnRow, is_ours: bool, checks: &[String]) -> TableColumn {
    let (name, declared, base, size, scale, charset, is_nullable, comment, is_generated) = row;
    let is_unsigned = declared.contains("unsigned");
    let whole = |bits| (Type::Int, Some(if is_unsigned { Bound::unsigned(bits) } else { Bound::signed(bits) }));
    let (digits, length, decimals) = (size as u32, size as usize, scale.and_then(Bound::decimals));
    let mut bounds = Vec::new();
    let (ty, bound) = match base.as_str() {
        _ if comment == UNDECIDED => (Type::Null, None),
        _ if comment == INTERVAL => (Type::Interval, None),
        _ if base == "json" || checks.contains(&format!("json_valid({})", quote(&name))) => (Type::Json, None),
        "tinyint" if is_ours && declared == "tinyint(1)" => (Type::Bool, None),
        "tinyint" => whole(8),
        "smallint" => whole(16),
        "mediumint" => whole(24),
        "int" => whole(32),
        "bigint" if !is_unsigned => (Type::Int, None),
        "bit" if digits < 64 => (Type::Int, Some(Bound::unsigned(digits))),
        "bigint" | "bit" => (UNSIGNED_64, Some(Bound::unsigned(64))),
        "year" => (Type::Int, Some(Bound::Year)),
        "decimal" => numeric(digits, scale.unwrap_or(0)),
        "float" | "double" => {
            bounds.extend(scale.map(|scale| Bound::Decimals { whole: digits.saturating_sub(scale), scale }));
            (Type::Float, (base == "float").then_some(Bound::Float32))
        }
        "date" => (Type::Date, None),
        "time" | "datetime" | "timestamp" => {
            bounds.extend(decimals.into_iter().chain((base == "timestamp" && !is_nullable).then_some(Bound::NotNull)));
            match base.as_str() {
                "time" => (Type::Interval, Some(Bound::Duration)),
                "datetime" => (Type::Timestamp, Some(Bound::WallClock)),
                _ => (Type::Timestamp, Some(Bound::Range(SECOND.into()..=i128::from(SECOND << 31) - 1))),
            }
        }
        "char" | "varchar" => (Type::Text, Some(Bound::Chars(length))),
        "enum" => (Type::Text, labels(&declared).map(Bound::OneOf)),
        "set" => (Type::Text, labels(&declared).map(Bound::SomeOf)),
        "uuid" => (Type::Text, Some(Bound::Uuid)),
        "inet4" | "inet6" => (Type::Text, None),
        "binary" => (Type::Blob, Some(Bound::Bytes(length..=length))),
        _ if let Some(charset) = &charset => {
            (Type::Text, charset.starts_with("utf8").then_some(Bound::Bytes(0..=length)))
        }
        _ => (Type::Blob, (length > 0).then_some(Bound::Bytes(0..=length))),
    };
    bounds.extend(bound.into_iter().chain(charset.as_deref().and_then(alphabet).map(Bound::Alphabet)));
    TableColumn { name, declared, base, ty: Some(ty), bounds, is_generated }
}

/// The characters that a character set has at most. The server refuses any others that it lacks.
fn alphabet(charset: &str) -> Option<Alphabet> {
    match charset {
        "utf8mb4" | "utf16" | "utf16le" | "utf32" | "gb18030" => None,
        "ascii" => Some(Alphabet::Ascii),
        "latin1" => Some(Alphabet::Western),
        _ => Some(Alphabet::BasicPlane),
    }
}

/// Those of `enum('a','b')`, unless the catalog may have spelled one another way, as it does an emoji with `?`.
fn labels(declared: &str) -> Option<Vec<String>> {
    let list = declared.split_once("('")?.1.strip_suffix("')")?;
    (!list.contains(['?', '\\']) && !list.contains("''")).then(|| list.split("','").map(Into::into).collect())
}

/// The type of a column that weir creates. `in_key` is the bytes that it may take in the primary key, with the
/// collation under which no two texts are the same.
pub fn type_name(ty: Type, in_key: Option<(usize, &str)>) -> String {
    let mark = |comment| format!(" COMMENT '{comment}'");
    match (ty, in_key) {
        (Type::Null, _) => type_name(Type::Text, in_key) + &mark(UNDECIDED),
        (Type::Bool, _) => "BOOLEAN".into(),
        (Type::Int, _) => "BIGINT".into(),
        (Type::Numeric(Some(Digits { precision, scale })), _) if scale <= super::MOST_DECIMALS => {
            format!("DECIMAL({precision},{scale})")
        }
        (Type::Numeric(_), _) => format!("DECIMAL(65,{})", super::MOST_DECIMALS),
        (Type::Float, _) => "DOUBLE".into(),
        (Type::Text, Some((bytes, collation))) => format!("VARCHAR({}) COLLATE {collation}", bytes / 4),
        (Type::Text, None) => "LONGTEXT".into(),
        (Type::Blob, Some((bytes, _))) => format!("VARBINARY({bytes})"),
        (Type::Blob, None) => "LONGBLOB".into(),
        (Type::Date, _) => "DATE".into(),
        (Type::Time, _) => "TIME(6)".into(),
        // TIMESTAMP ends in 2038.
        (Type::Timestamp, _) => "DATETIME(6)".into(),
        (Type::Interval, _) => format!("VARCHAR(80){}", mark(INTERVAL)),
        (Type::Json, _) => "JSON".into(),
    }
}
