//! Sends rows to their table: straight, or by way of a temporary one.

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};
use weir_core::plan::Mode;
use weir_core::rows::{Batch, Builder};
use weir_core::value::{Type, Value, Zone};

use super::copy::{self, Wire};
use super::{classify, qualified};
use crate::sql::dialect::{Insert, TableColumn};
use crate::sql::statement::commas;

pub async fn write(client: &Client, insert: &Insert, batch: &Batch, zone: &Zone) -> weir_core::Result<()> {
    let written = match insert.columns.iter().map(Wire::of).collect::<Option<Vec<_>>>() {
        Some(wires) if insert.mode == Mode::Insert && !insert.has_rules => {
            let target = format!("{} ({})", qualified(&insert.table), insert.column_list());
            copy::send(client, &target, &batch.columns, &wires, zone).await
        }
        _ => write_staged(client, insert, batch, zone).await,
    };
    written.map_err(|error| match error.code() {
        Some(&SqlState::INVALID_COLUMN_REFERENCE) if insert.mode == Mode::Upsert => insert.no_unique_key(),
        _ => classify(error),
    })
}

/// The way for an upsert, for a table with rules, and for types that only the server can make.
async fn write_staged(client: &Client, insert: &Insert, batch: &Batch, zone: &Zone) -> Result<(), Error> {
    let mut numbers = Builder::new(Type::Int, batch.len);
    (0..batch.len).for_each(|row| numbers.push(Value::Int(row as i64)));
    let made_from = |column: &TableColumn| if column.ty == Some(Type::NUMERIC) { Wire::Numeric } else { Wire::Text };
    let wires = insert.columns.iter().map(|column| Wire::of(column).unwrap_or(made_from(column)));
    let wires: Vec<_> = wires.chain([Wire::Int8]).collect();
    let columns = [&batch.columns[..], &[numbers.finish()]].concat();

    let typed = |index: usize| format!("c{index}::{}", insert.columns[index].base);
    let (count, order) = (insert.columns.len(), format!("c{}", insert.columns.len()));
    let definitions = commas((0..=count).map(|index| format!("c{index} {}", wires[index].type_name())));
    client.batch_execute(&format!("CREATE TEMPORARY TABLE _weir_stage ({definitions}) ON COMMIT DROP")).await?;
    copy::send(client, "pg_temp._weir_stage", &columns, &wires, zone).await?;

    let key = commas(insert.key.iter().copied().map(typed));
    let rows = match insert.mode {
        Mode::Insert => "pg_temp._weir_stage".into(),
        Mode::Upsert => {
            format!("(SELECT DISTINCT ON ({key}) * FROM pg_temp._weir_stage ORDER BY {key}, {order} DESC) last")
        }
    };
    let (table, names, values) = (qualified(&insert.table), insert.column_list(), commas((0..count).map(typed)));
    let sql = format!(
        "INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {rows} ORDER BY {order} {}; \
         DROP TABLE pg_temp._weir_stage",
        insert.on_conflict()
    );
    client.batch_execute(&sql).await
}
