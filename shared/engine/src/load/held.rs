//! Held-back sinks take all of a run's rows in one step, once nothing else can fail.

use weir_connectors::{Ledger, Sink};
use weir_core::Result;

use super::Loader;
use crate::segment::Segment;
use crate::{Job, format, keys};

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
    let Some(last) = job.run().segments.checked_sub(1) else { return Ok(()) };
    // Columns are only ever added, so the last segment has all of them.
    let outputs = held(job, last).await?.outputs;
    let fields: Vec<_> = outputs.into_iter().map(|output| output.rows.batch.fields).collect();
    for number in 0..=last {
        let segment = held(job, number).await?;
        for (output, &index) in indexes.iter().enumerate() {
            sink.write(output, &segment.outputs[index].rows.batch.arranged(&fields[index])).await?;
        }
    }
    Ok(())
}

/// Each is asked for by its number, so one that is gone is an error and never a shorter file.
async fn held(job: &Job, number: u64) -> Result<Segment> {
    let missing = || format::damaged(format_args!("segment {number} of the run is missing"));
    let key = job.engine.read::<String>(&keys::held_segment(&job.ticket, number)).await?.ok_or_else(missing)?;
    Segment::decode(&job.engine.blobs.get(&key.value).await?.ok_or_else(missing)?)
}
