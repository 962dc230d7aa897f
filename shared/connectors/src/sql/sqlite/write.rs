//! Sends a batch to its table or to a temporary one, a row at a time.

use rusqlite::{Connection, Result};
use weir_core::Error;
use weir_core::plan::Mode;
use weir_core::rows::{Batch, Field};
use weir_core::value::{Type, Zone};

use super::name;
use super::spelling::Spelling;
use super::types::bind;
use crate::sql::dialect::{Insert, quote};
use crate::sql::statement::commas;

/// The inner error is weir's own refusal.
pub fn rows(db: &Connection, insert: &Insert, batch: &Batch, zone: &Zone) -> Result<weir_core::Result<()>> {
    send(db, &sql(insert), insert, batch, zone)
}

/// The temporary table's columns are copied from the real one's, so that they store a value in the same way.
pub fn stage(db: &Connection, insert: &Insert, batch: &Batch, zone: &Zone) -> Result<weir_core::Result<String>> {
    let staged = insert.staged(batch, None);
    let value = |at: usize| insert.columns.get(at).map_or("0".into(), |column| quote(&column.name));
    let columns = commas((0..batch.columns.len()).map(|at| format!("{} AS c{at}", value(at))));
    let (stage, table) = (format!("temp.{}", name(&staged.table)), name(&insert.table));
    db.execute_batch(&format!(
        "DROP TABLE IF EXISTS {stage}; CREATE TABLE {stage} AS SELECT {columns} FROM {table} LIMIT 0"
    ))?;
    Ok(send(db, &sql(&staged), insert, batch, zone)?.map(|()| stage))
}

/// Runs `sql` for each row, with its values spelled as in the table of `insert`.
fn send(db: &Connection, sql: &str, insert: &Insert, batch: &Batch, zone: &Zone) -> Result<weir_core::Result<()>> {
    let table = insert.table.to_string();
    let spelling = |field: &Field| match field.ty {
        Type::Timestamp => Spelling::of_column(db, &table, &field.name, insert.is_ours),
        _ => Ok(Spelling::default()),
    };
    let spellings = batch.fields.iter().map(spelling).collect::<Result<Vec<_>>>()?;
    for &index in insert.key.iter().filter(|_| insert.mode != Mode::Insert) {
        if let Some(refusal) = would_miss(db, &table, &batch.fields[index], spellings[index], zone)? {
            return Ok(Err(refusal));
        }
    }
    let (mut statement, mut scratch) = (db.prepare_cached(sql)?, String::new());
    for row in 0..batch.len {
        for (index, column) in batch.columns.iter().enumerate() {
            statement.raw_bind_parameter(index + 1, bind(column.get(row), spellings[index], zone, &mut scratch))?;
        }
        statement.raw_execute()?;
    }
    Ok(Ok(()))
}

fn sql(insert: &Insert) -> String {
    // A table's own `ON CONFLICT REPLACE` would let an upsert delete a row that has another key.
    let verb = if insert.mode == Mode::Upsert { "INSERT OR ABORT" } else { "INSERT" };
    let (table, names, marks) = (name(&insert.table), insert.column_list(), vec!["?"; insert.columns.len()].join(", "));
    format!("{verb} INTO {table} ({names}) VALUES ({marks}) {}", insert.on_conflict())
}

fn would_miss(db: &Connection, table: &str, key: &Field, spelling: Spelling, zone: &Zone) -> Result<Option<Error>> {
    if !matches!(key.ty, Type::Date | Type::Time | Type::Timestamp | Type::Interval) {
        return Ok(None);
    }
    Ok(spelling.misfit(db, table, key, zone)?.map(|[theirs, ours]| {
        Error::fail(format!(
            "the key `{}` has {theirs}, which weir would write as {ours}, so it would not find that row; \
             respell the column's values, or set the `timezone` that they are in",
            key.name
        ))
    }))
}
