//! The ledger's statements. `table` has been quoted.

use serde::{Deserialize, Serialize};
use weir_core::expr::Constant;
use weir_core::sql::Flavor;
use weir_core::value::{Type, Value};
use weir_core::{Error, Result};

use super::statement::{Statement, commas};
use crate::{Counts, Ledger, LedgerId};

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct StoredCounts {
    format: u32,
    sinks: Vec<Counts>,
}

/// `name` is a type of text that can be part of a key, and compares exactly.
pub fn create(table: &str, name: &str) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {table} (store {name} NOT NULL, space {name} NOT NULL, pipeline {name} NOT NULL, \
         connection {name} NOT NULL, epoch bigint NOT NULL DEFAULT 0, run {name} NOT NULL DEFAULT '', \
         done bigint NOT NULL DEFAULT 0, counts text, PRIMARY KEY (store, space, pipeline, connection))"
    )
}

pub fn insert(flavor: Flavor, table: &str, id: &LedgerId) -> Statement {
    let if_there =
        if flavor == Flavor::MySql { "ON DUPLICATE KEY UPDATE done = done" } else { "ON CONFLICT DO NOTHING" };
    Statement::new(flavor, format!("INSERT INTO {table} (store, space, pipeline, connection)"))
        .then(|it| format!("VALUES ({}) {if_there}", commas(key(it, id))))
}

/// SQLite has locked the whole file already.
pub fn select(flavor: Flavor, table: &str, id: &LedgerId) -> Statement {
    let lock = if flavor == Flavor::Sqlite { "" } else { "FOR UPDATE" };
    Statement::new(flavor, format!("SELECT epoch, run, done, counts FROM {table}"))
        .then(|it| format!("{} {lock}", row(it, id)))
}

pub fn update(flavor: Flavor, table: &str, id: &LedgerId, moved: &Ledger) -> Statement {
    let counts = StoredCounts { format: FORMAT, sinks: moved.counts.clone() };
    let counts = serde_json::to_string(&counts).expect("counts are plain data");
    let number = |number: u64| Constant::new(Type::Int, Value::Int(number as i64));
    let values = [number(moved.epoch), Constant::text(&moved.run), number(moved.done), Constant::text(&counts)];
    Statement::new(flavor, format!("UPDATE {table}")).then(|it| {
        let [epoch, run, done, counts] = values.map(|value| it.mark(&value));
        format!("SET epoch = {epoch}, run = {run}, done = {done}, counts = {counts} {}", row(it, id))
    })
}

fn key(statement: &mut Statement, id: &LedgerId) -> [String; 4] {
    [&id.store, &id.space, &id.pipeline, &id.connection.to_string()].map(|text| statement.mark(&Constant::text(text)))
}

fn row(statement: &mut Statement, id: &LedgerId) -> String {
    let [store, space, pipeline, connection] = key(statement, id);
    format!("WHERE store = {store} AND space = {space} AND pipeline = {pipeline} AND connection = {connection}")
}

pub fn read(row: Option<(i64, String, i64, Option<String>)>) -> Result<Ledger> {
    let (epoch, run, done, counts) = row.ok_or_else(|| Error::fail("its row was deleted or damaged during the run"))?;
    let counts = counts.map_or(Ok(StoredCounts::default()), |counts| serde_json::from_str(&counts));
    let counts = counts.ok().filter(|counts| counts.format <= FORMAT);
    let counts = counts.ok_or_else(|| Error::fail("its row is damaged, or was written by a newer weir"))?.sinks;
    Ok(Ledger { epoch: epoch as u64, run, done: done as u64, counts })
}
