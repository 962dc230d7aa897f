//! Held-back sinks take all of a run's rows in one step, once nothing else can fail.

use weir_connectors::{Ledger, Sink};
use weir_core::Result;
use weir_core::rows::Field;

use super::Loader;
use crate::segment::Segment;
use crate::{Item, Job, Order, format, keys};

const LISTED_AT_ONCE: usize = 1000;

impl Loader {
    /// Doing this twice writes the same files twice, so it needs no ledger.
    pub(super) async fn release(&mut self) -> Result<()> {
        let (job, mut released) = (&self.job, Vec::new());
        for outlet in self.outlets.iter_mut().filter(|outlet| outlet.destination.is_held_back()) {
            let indexes = outlet.destination.sinks.clone();
            let sink = outlet.sink(job).await?;
            sink.begin().await?;
            write_all(job, sink, &indexes).await?;
            sink.commit(&Ledger::default()).await?;
            released.extend(indexes);
        }
        let updated = job.update(|run| {
            for index in &released {
                let counts = &mut run.report.sinks[*index].counts;
                counts.written = counts.read - counts.filtered - counts.rejected;
            }
            run.holds_back = false;
            Some(Vec::new())
        });
        updated.await.map(drop)
    }
}

async fn write_all(job: &Job, sink: &mut dyn Sink, indexes: &[usize]) -> Result<()> {
    let (store, partition) = (&job.engine.store, keys::held(&job.ticket));
    // Columns are only ever added, so the last segment has all of them.
    let mut fields: Vec<Vec<Field>> = Vec::new();
    for last in store.list(&partition, Order::Descending, None, 1).await? {
        fields = segment(job, &last).await?.outputs.into_iter().map(|output| output.rows.batch.fields).collect();
    }
    let mut items = store.list(&partition, Order::Ascending, None, LISTED_AT_ONCE).await?;
    while let Some(last) = items.last() {
        for item in &items {
            let segment = segment(job, item).await?;
            for (output, &index) in indexes.iter().enumerate() {
                sink.write(output, &segment.outputs[index].rows.batch.arranged(&fields[index])).await?;
            }
        }
        items = store.list(&partition, Order::Ascending, Some(&last.name), LISTED_AT_ONCE).await?;
    }
    Ok(())
}

async fn segment(job: &Job, item: &Item) -> Result<Segment> {
    let key: String = format::decode(item.body.as_bytes())?;
    Segment::decode(
        &job.engine.blobs.get(&key).await?.ok_or_else(|| format::damaged(format_args!("{key} is missing")))?,
    )
}
