//! `replace` with `within`. A group's rows may be far apart in the source, and it must be emptied only for the first.
//! So `_weir_groups` has a digest of each group that a run has met, written in the transaction that empties it.

use sha2::{Digest, Sha256};
use weir_core::Result;
use weir_core::expr::Constant;
use weir_core::plan::TableName;
use weir_core::rows::{Batch, write_key};
use weir_core::sql::Flavor;

use super::change::{Join, add_numbers, comparable, last_of_each_key};
use super::dialect::{Dialect, Insert};
use super::ledger::own_table;
use super::statement::{Statement, qualified};

pub struct Groups {
    table: TableName,
    /// weir made this id, of letters and digits.
    run: String,
}

impl Groups {
    pub async fn open(dialect: &mut dyn Dialect, beside: &TableName, run: &str) -> Result<Self> {
        let table = own_table("_weir_groups", beside, dialect.flavor());
        let body = "run varchar(64) NOT NULL, high bigint NOT NULL, low bigint NOT NULL, PRIMARY KEY (run, high, low)";
        let created = dialect.create_own(&table, body).await;
        created.map_err(|error| error.at(format_args!("weir's own table {table}")))?;
        Ok(Self { table, run: run.into() })
    }

    /// Deletes the rows of those groups that the run has not met before.
    pub async fn empty(&self, dialect: &mut dyn Dialect, delete: &Insert, groups: &Batch) -> Result<()> {
        let keys = comparable(delete, groups);
        let rows: Vec<_> = last_of_each_key(&keys).into_iter().map(|(row, _)| row).collect();
        let mut groups = groups.take(&rows);
        let (highs, lows) = digests(delete, &keys.take(&rows));
        [highs, lows].into_iter().for_each(|numbers| add_numbers(&mut groups, numbers));

        let (flavor, run, high, low) = (dialect.flavor(), &self.run, delete.columns.len(), delete.columns.len() + 1);
        let join = Join { flavor, insert: delete, stage: dialect.stage(delete, &groups).await? };
        let (stage, met) = (&join.stage, qualified(flavor, &self.table));
        // Each digest is looked up in the index, however few rows PostgreSQL's statistics give the run.
        let fence = if flavor == Flavor::Postgres { " OFFSET 0" } else { "" };
        let is_met = format!("SELECT 1 FROM {met} WHERE run = '{run}' AND high = c{high} AND low = c{low}{fence}");
        dialect.execute(format!("DELETE FROM {stage} WHERE EXISTS ({is_met})")).await?;
        dialect.execute(format!("INSERT INTO {met} SELECT '{run}', c{high}, c{low} FROM {stage}")).await?;
        dialect.execute(join.delete()).await
    }

    pub async fn forget(&self, dialect: &mut dyn Dialect, before: &str, runs: &[String]) -> Result<()> {
        let delete =
            Statement::new(dialect.flavor(), format!("DELETE FROM {}", qualified(dialect.flavor(), &self.table)));
        for (sign, run) in [("<", before)].into_iter().chain(runs.iter().map(|run| ("=", run.as_str()))) {
            dialect
                .query(&delete.clone().then(|it| format!("WHERE run {sign} {}", it.mark(&Constant::text(run)))))
                .await?;
        }
        Ok(())
    }
}

/// 128 bits for each group. Two sinks that replace the same groups of a table empty each once between them.
fn digests(delete: &Insert, groups: &Batch) -> (Vec<i64>, Vec<i64>) {
    let (place, mut key) = (Sha256::new_with_prefix(format!("{} {}", delete.table, delete.column_list())), Vec::new());
    let digest = |row| {
        write_key(&groups.columns, row, &mut key);
        let digest = place.clone().chain_update(&key).finalize();
        let halves = digest.as_chunks().0;
        (i64::from_le_bytes(halves[0]), i64::from_le_bytes(halves[1]))
    };
    (0..groups.len).map(digest).unzip()
}
