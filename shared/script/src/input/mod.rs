//! A script's inputs. Each is opened when it is first asked for, and read a page at a time.

mod feed;
mod sql;

use std::collections::VecDeque;
use std::sync::Arc;

pub use feed::{Batches, Feed, feeds};
use futures_util::stream::Fuse;
use futures_util::{StreamExt, TryStreamExt};
use weir_core::limits::MB;
use weir_core::rows::{Batch, Field};
use weir_core::value::Value;
use weir_core::{Error, Result};

/// How far an input is read before its columns are told, since a later page may widen them.
const LOOK_AHEAD: usize = 4 * MB;

pub struct Input {
    pub feed: Arc<dyn Feed>,
    batches: Option<Fuse<Batches>>,
    ahead: VecDeque<Batch>,
    batch: Batch,
    /// The place in `batch` of the next row.
    at: usize,
    /// How many rows the script has been given.
    pub read: usize,
    /// What `getFields` has given.
    told: Option<Vec<Field>>,
    /// What `getSql` has given.
    sql: Option<String>,
}

impl Input {
    pub fn new(feed: Arc<dyn Feed>) -> Self {
        let (batches, ahead, batch, at, read, told, sql) = Default::default();
        Self { feed, batches, ahead, batch, at, read, told, sql }
    }

    pub fn has_row(&self) -> bool {
        self.at < self.batch.len
    }

    async fn next_batch(&mut self) -> Result<Option<Batch>> {
        match &mut self.batches {
            Some(batches) => batches.try_next().await,
            none => none.insert(self.feed.open().await?.fuse()).try_next().await,
        }
    }

    /// Reads on until it has a row, or there are no more.
    pub async fn fill(&mut self) -> Result<()> {
        while !self.has_row() {
            let next = if self.ahead.is_empty() { self.next_batch().await? } else { self.ahead.pop_front() };
            let Some(batch) = next else { break };
            let wider = self.told.iter().flatten().zip(&batch.fields).find(|(told, now)| !now.ty.is_a(told.ty));
            if let Some((Field { name, ty }, now)) = wider {
                return Err(Error::fail(format!(
                    "`getFields` has given `{name}` as {ty}, and later rows make it {}; give its type under `fields`",
                    now.ty
                )));
            }
            (self.batch, self.at) = (batch, 0);
        }
        Ok(())
    }

    /// It looks no further ahead than `rows`.
    pub async fn tell_fields(&mut self, rows: usize) -> Result<Vec<Field>> {
        if self.told.is_none() {
            let (mut bytes, mut seen) = (0, 0);
            while bytes < LOOK_AHEAD
                && seen < rows
                && let Some(batch) = self.next_batch().await?
            {
                (bytes, seen) = (bytes + batch.bytes(), seen + batch.len);
                self.ahead.push_back(batch);
            }
            let fields = self.ahead.back().unwrap_or(&self.batch).fields.clone();
            for batch in self.ahead.iter_mut().chain([&mut self.batch]) {
                *batch = batch.widened(&fields).map_err(Error::fail)?;
            }
        }
        Ok(self.told.insert(self.batch.fields.clone()).clone())
    }

    /// Nothing was read that could say which columns there are.
    pub fn is_blank(&self) -> bool {
        let is_empty = self.read + self.batch.len == 0 && self.ahead.iter().all(|batch| batch.len == 0);
        self.batches.is_some() && self.batch.fields.is_empty() && is_empty
    }

    pub fn next_row(&mut self) -> Option<impl Iterator<Item = Value<'_>>> {
        let row = self.has_row().then_some(self.at)?;
        (self.at, self.read) = (row + 1, self.read + 1);
        Some(self.batch.columns.iter().map(move |column| column.get(row)))
    }

    /// In the row that was last given.
    pub fn last(&self, name: &str) -> Option<Value<'_>> {
        let column = self.batch.fields.iter().position(|field| field.name == name)?;
        Some(self.batch.columns[column].get(self.at.checked_sub(1)?))
    }
}
