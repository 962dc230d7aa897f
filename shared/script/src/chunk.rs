//! A `per: chunk` script. Each call has a new engine, so no chunk's rows depend on which others ran before it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tokio::sync::OnceCell;
use weir_connectors::{Access, Page, Source};
use weir_core::limits::MB;
use weir_core::plan::{self, Script};
use weir_core::rows::{Batch, Faults, Rows};
use weir_core::{Error, Result};

use crate::call::Order;
use crate::input::{Batches, feeds, next_batch};
use crate::output::Outlet;
use crate::{Feed, Runner};

/// What a script made of one chunk.
pub struct Made {
    pub rows: Rows,
    pub faults: Faults,
    /// Each row was written right after the one whose position it has was read, and none of those was passed over.
    pub is_traced: bool,
}

/// The other inputs of such scripts, by their steps.
#[derive(Default)]
pub struct Shelves(Mutex<BTreeMap<String, Vec<Arc<dyn Feed>>>>);

/// An input that is read once for all chunks.
struct Shelved {
    feed: Arc<dyn Feed>,
    room: usize,
    batches: OnceCell<Vec<Batch>>,
}

impl Runner {
    pub async fn chunk(&self, script: &Arc<Script>, rows: Rows, access: &Access) -> Result<Made> {
        let shelved = |feed| Arc::new(Shelved { feed, room: script.memory, batches: OnceCell::new() }) as _;
        let others = {
            let mut shelves = self.0.shelves.0.lock().unwrap_or_else(PoisonError::into_inner);
            let all = || feeds(self, script, access).map(shelved).collect();
            shelves.entry(script.label.clone()).or_insert_with(all).clone()
        };
        let feeds = [Arc::new(rows.batch) as Arc<dyn Feed>].into_iter().chain(others).map(Some).collect();
        let order = Order { runner: self.clone(), script: script.clone(), feeds, outlet: Outlet::Keep };
        let ended = order.start()?.end().await?;
        let (Page { batch, faults, .. }, read, count) = (ended.last, ended.read_before, rows.positions.len());
        let is_traced = read.len() == batch.len
            && [0].iter().chain(&read).zip(&read).all(|(before, now)| *now > 0 && now - before <= 1)
            && read.last() == Some(&count);
        // Rows that cannot be told apart by what was read are spread, so that each still counts on its own.
        let is_spread = read.first() == read.last() || read.len() < batch.len;
        let position = |row: usize| {
            let at = if is_spread { row } else { read[row].saturating_sub(1) };
            rows.positions[at.min(count - 1)]
        };
        // With no rows to go by, it was called only for its fields.
        let batch = if count == 0 { batch.slice(0..0) } else { batch };
        Ok(Made { rows: Rows { positions: (0..batch.len).map(position).collect(), batch }, faults, is_traced })
    }
}

#[async_trait]
impl Feed for Batch {
    async fn open(&self) -> Result<Box<dyn Source>> {
        Ok(Box::new(Batches(vec![self.clone()].into())))
    }
}

#[async_trait]
impl Feed for Shelved {
    async fn open(&self) -> Result<Box<dyn Source>> {
        let read = async || {
            let (mut source, mut batches, mut bytes) = (self.feed.open().await?, Vec::new(), 0);
            while let Some(batch) = next_batch(&mut *source).await? {
                bytes += batch.bytes();
                if bytes > self.room {
                    let limit = self.room / MB;
                    return Err(Error::fail(format!(
                        "`per: chunk` keeps it whole, and it is larger than the script's `memory` of {limit} MB"
                    )));
                }
                batches.push(batch);
            }
            Ok(batches)
        };
        Ok(Box::new(Batches(self.batches.get_or_try_init(read).await?.clone().into())))
    }

    fn origin(&self) -> Option<&plan::Source> {
        self.feed.origin()
    }
}
