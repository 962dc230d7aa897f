//! Where a script's rows come from.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;
use weir_connectors::{Access, Source, open};
use weir_core::limits::MB;
use weir_core::plan::{self, Plan, Script};
use weir_core::rows::Batch;
use weir_core::{Error, Result};

/// From one to the next, columns are only added or widened.
pub type Batches = BoxStream<'static, Result<Batch>>;

/// Rows that can be read from their start, more than once.
#[async_trait]
pub trait Feed: Send + Sync {
    async fn open(&self) -> Result<Batches>;

    /// The source, if these are just its rows.
    fn origin(&self) -> Option<&plan::Source> {
        None
    }
}

/// One of `inputs`.
struct Listed {
    source: plan::Source,
    plan: Arc<Plan>,
    access: Access,
    /// For a `per: chunk` script it is read once, and may take so many bytes.
    room: Option<usize>,
    whole: OnceCell<Vec<Batch>>,
}

pub fn feeds(plan: &Arc<Plan>, script: &Script, access: &Access) -> Vec<Arc<dyn Feed>> {
    let listed = |source: &plan::Source| {
        let (room, whole) = (script.is_per_chunk.then_some(script.memory), OnceCell::new());
        Arc::new(Listed { source: source.clone(), plan: plan.clone(), access: access.patient(), room, whole }) as _
    };
    script.inputs.iter().map(listed).collect()
}

impl Listed {
    /// Its rows have no positions among the run's, so one that does not convert cannot be rejected.
    async fn read(&self) -> Result<Batches> {
        let next = async |mut source: Box<dyn Source>| {
            if source.is_done() {
                return Ok(None);
            }
            let page = source.read().await?;
            page.faults.into_values().next().map_or(Ok(Some((page.batch, source))), |fault| Err(Error::fail(fault)))
        };
        Ok(stream::try_unfold(open(&self.source, &self.plan, &self.access, None).await?, next).boxed())
    }

    async fn read_whole(&self, room: usize) -> Result<Vec<Batch>> {
        let (mut batches, mut whole, mut bytes) = (self.read().await?, Vec::new(), 0);
        while let Some(batch) = batches.try_next().await? {
            bytes += batch.bytes();
            if bytes > room {
                let limit = room / MB;
                return Err(Error::fail(format!(
                    "`per: chunk` keeps it whole, and it is larger than the script's `memory` of {limit} MB"
                )));
            }
            whole.push(batch);
        }
        Ok(whole)
    }
}

#[async_trait]
impl Feed for Listed {
    async fn open(&self) -> Result<Batches> {
        let Some(room) = self.room else { return self.read().await };
        Ok(stream::iter(self.whole.get_or_try_init(|| self.read_whole(room)).await?.clone()).map(Ok).boxed())
    }

    fn origin(&self) -> Option<&plan::Source> {
        Some(&self.source)
    }
}

#[async_trait]
impl Feed for Batch {
    async fn open(&self) -> Result<Batches> {
        Ok(stream::iter([Ok(self.clone())]).boxed())
    }
}
