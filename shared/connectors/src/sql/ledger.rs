//! The ledger's statements, in SQL that PostgreSQL and SQLite share. `$1` to `$4` are its [`key`].

use serde::{Deserialize, Serialize};
use weir_core::{Error, Result};

use crate::{Counts, Ledger, LedgerId};

const FORMAT: u32 = 1;
const ROW: &str = "store = $1 AND space = $2 AND pipeline = $3 AND connection = $4";

#[derive(Default, Serialize, Deserialize)]
struct StoredCounts {
    format: u32,
    sinks: Vec<Counts>,
}

pub fn create(table: &str) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {table} (store text NOT NULL, space text NOT NULL, pipeline text NOT NULL, \
         connection text NOT NULL, epoch bigint NOT NULL DEFAULT 0, run text NOT NULL DEFAULT '', \
         done bigint NOT NULL DEFAULT 0, counts text, PRIMARY KEY (store, space, pipeline, connection))"
    )
}

pub fn insert(table: &str) -> String {
    format!("INSERT INTO {table} (store, space, pipeline, connection) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
}

pub fn select(table: &str) -> String {
    format!("SELECT epoch, run, done, counts FROM {table} WHERE {ROW}")
}

/// `$5` to `$8` are the epoch, the run, the rows done and [`counts`].
pub fn update(table: &str) -> String {
    format!("UPDATE {table} SET epoch = $5, run = $6, done = $7, counts = $8 WHERE {ROW}")
}

pub fn key(id: &LedgerId) -> [String; 4] {
    [id.store.clone(), id.space.clone(), id.pipeline.clone(), id.connection.to_string()]
}

pub fn counts(ledger: &Ledger) -> String {
    serde_json::to_string(&StoredCounts { format: FORMAT, sinks: ledger.counts.clone() })
        .expect("counts are plain data")
}

pub fn read((epoch, run, done, counts): (i64, String, i64, Option<String>)) -> Result<Ledger> {
    let counts = counts.map_or(Ok(StoredCounts::default()), |counts| serde_json::from_str(&counts));
    let counts = counts.ok().filter(|counts| counts.format <= FORMAT);
    let counts = counts.ok_or_else(|| Error::fail("its row is damaged, or was written by a newer weir"))?.sinks;
    Ok(Ledger { epoch: epoch as u64, run, done: done as u64, counts })
}
