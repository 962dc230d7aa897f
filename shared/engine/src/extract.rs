//! The extract stage: reads on from the saved position, and publishes segments with the position after them.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use tokio::sync::mpsc;
use weir_connectors::{Page, Source, open_source};
use weir_core::Result;
use weir_core::rows::{Batch, Faults, Rows};

use crate::job::compute;
use crate::run::{Queued, SourceState, remark};
use crate::segment::Segment;
use crate::transform::transform;
use crate::{Job, Progress, format, keys};

/// How the extract shares the work with the other stages.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    /// It returns after so many segments or so much time, and transforms in other processes take them on.
    Rounds { segment_bytes: usize, segments: u64, time: Duration },
    /// It reads to the end while a load follows in the same process. A segment is transformed before it is
    /// stored, so it is stored only once.
    Overlapped { segment_bytes: usize },
}

/// How many segments an overlapped extract may be ahead of the load. They wait on disk.
const LEAD: usize = 8;

impl Pace {
    /// Whether this much is a segment. Overlapped, the first ones are small, so that the load starts soon.
    fn is_segment(self, index: u64, bytes: usize, age: Duration) -> bool {
        match self {
            Self::Rounds { segment_bytes, .. } => bytes >= segment_bytes || age > Duration::from_secs(30),
            Self::Overlapped { segment_bytes } => {
                let fraction = [8, 4, 2].get(index as usize).unwrap_or(&1);
                bytes >= segment_bytes / fraction || age > Duration::from_secs(2)
            }
        }
    }

    fn is_round(self, done: u64, age: Duration) -> bool {
        matches!(self, Self::Rounds { segments, time, .. } if done >= segments || age >= time)
    }
}

/// What one conditional write publishes.
struct Cut {
    first_index: u64,
    /// One, or two if a page has changed the columns.
    segments: Vec<BoxFuture<'static, Result<Bytes>>>,
    read: u64,
    checkpoint: Option<String>,
    source: SourceState,
    warnings: Vec<String>,
}

impl Job {
    /// A source that fails is no error here: that is noted in the run, and what came before is loaded.
    pub async fn extract(&self, pace: Pace) -> Result<()> {
        let at_once = self.plan.parallel.min(std::thread::available_parallelism().map_or(1, usize::from));
        let (cuts, mut waiting) = mpsc::channel(at_once);
        let publish_all = async move {
            while let Some(cut) = waiting.recv().await
                && self.publish(cut, pace).await?
            {}
            Ok(())
        };
        tokio::try_join!(self.read(pace, cuts), publish_all).map(drop).map_err(|error| self.presentable(error))
    }

    async fn read(&self, pace: Pace, cuts: mpsc::Sender<Cut>) -> Result<()> {
        let (run, began) = (self.run(), Instant::now());
        let checkpoint: Option<String> = match &run.checkpoint {
            Some(key) if let Some(bytes) = self.blob(key).await? => Some(format::decode(&bytes)?),
            Some(_) => return Ok(()),
            None => None,
        };
        let mut cutter = Cutter { job: self, pace, index: run.segments, read: run.report.read, pages: Vec::new() };
        let mut source = match open_source(&self.plan, checkpoint.as_deref()).await {
            Ok(source) => source,
            Err(error) => {
                let _ = cuts.send(cutter.cut(None, SourceState::Failed(self.presentable(error)))).await;
                return Ok(());
            }
        };
        while let Ok(slot) = cuts.reserve().await {
            let state = cutter.fill(&mut *source).await;
            let is_last = state != SourceState::Reading;
            slot.send(cutter.cut(Some(&*source), state));
            if is_last || pace.is_round(cutter.index - run.segments, began.elapsed()) {
                break;
            }
        }
        Ok(())
    }

    /// False if a twin published first, or the run is over.
    async fn publish(&self, cut: Cut, pace: Pace) -> Result<bool> {
        let is_transformed = matches!(pace, Pace::Overlapped { .. });
        if is_transformed {
            let _ = self.changes().wait_for(|run| run.queue.len() < LEAD || run.is_over()).await;
        }
        let store = async |kind, bytes: BoxFuture<'static, Result<Bytes>>| {
            let key = keys::fresh_blob(&self.ticket, kind);
            self.engine.blobs.put(&key, bytes.await?).await.map(|()| key)
        };
        let checkpoint = cut.checkpoint.map(|text| async move { Ok(format::encode(&text).into()) }.boxed());
        let (blobs, mut checkpoint) = tokio::try_join!(
            try_join_all(cut.segments.into_iter().map(|bytes| store("segment", bytes))),
            try_join_all(checkpoint.map(|bytes| store("checkpoint", bytes))),
        )?;
        let (checkpoint, outdated) = (checkpoint.pop(), self.run().checkpoint);
        let published = self.update(|run| {
            if run.segments != cut.first_index || run.source != SourceState::Reading {
                return None;
            }
            run.queue.extend((run.segments..).zip(&blobs).map(|(index, blob)| Queued {
                index,
                blob: blob.clone(),
                is_transformed,
            }));
            run.segments += blobs.len() as u64;
            run.checkpoint = checkpoint.clone().or(run.checkpoint.take());
            (run.report.read, run.source) = (cut.read, cut.source.clone());
            remark(&mut run.report.warnings, cut.warnings.clone());
            Some(Vec::new())
        });
        let is_published = published.await?;
        if let Some(outdated) = outdated.filter(|_| is_published && checkpoint.is_some()) {
            self.discard(&outdated).await;
        }
        Ok(is_published)
    }
}

/// Gathers pages into segments.
struct Cutter<'a> {
    job: &'a Job,
    pace: Pace,
    /// Of the next segment.
    index: u64,
    /// The source rows before `pages`.
    read: u64,
    pages: Vec<Page>,
}

impl Cutter<'_> {
    /// Reads pages until they make a segment, one changes the columns, or the source ends.
    async fn fill(&mut self, source: &mut dyn Source) -> SourceState {
        let (began, mut rows, mut bytes) = (Instant::now(), self.read, 0);
        loop {
            let page = match source.read().await {
                Ok(page) => page,
                Err(error) => return SourceState::Failed(self.job.presentable(error)),
            };
            rows += page.batch.len as u64;
            bytes += page.batch.bytes() + page.batch.len * size_of::<u64>();
            self.job.progress.send_replace(Progress { rows, share: source.share_read() });
            // A page without rows is worth keeping only for its columns, and the next one has those too.
            self.pages.pop_if(|page| page.batch.len == 0);
            let is_wider = self.pages.last().is_some_and(|last| last.batch.fields != page.batch.fields);
            self.pages.push(page);
            if source.is_done() {
                return SourceState::Done;
            }
            if is_wider || self.pace.is_segment(self.index, bytes, began.elapsed()) {
                return SourceState::Reading;
            }
        }
    }

    fn cut(&mut self, source: Option<&dyn Source>, state: SourceState) -> Cut {
        let mut pages = std::mem::take(&mut self.pages);
        let first_fields = pages.first().map(|page| page.batch.fields.clone());
        let wider = pages.pop_if(|page| Some(&page.batch.fields) != first_fields.as_ref());
        let first_index = self.index;
        let groups = [pages, Vec::from_iter(wider)].into_iter().filter(|pages| !pages.is_empty());
        let segments: Vec<_> = groups.map(|pages| self.start_segment(pages)).collect();
        let source = source.filter(|_| !segments.is_empty());
        Cut {
            first_index,
            segments,
            read: self.read,
            checkpoint: source.filter(|source| !source.is_done()).map(Source::checkpoint),
            warnings: source.filter(|source| source.is_done()).map(Source::warnings).unwrap_or_default(),
            source: state,
        }
    }

    fn start_segment(&mut self, pages: Vec<Page>) -> BoxFuture<'static, Result<Bytes>> {
        let (plan, pace, start) = (self.job.plan.clone(), self.pace, self.read);
        self.read += pages.iter().map(|page| page.batch.len as u64).sum::<u64>();
        self.index += 1;
        let work = move || match (assemble(pages, start, plan.chunk_size), pace) {
            (segment, Pace::Rounds { .. }) => segment.encode(),
            (segment, Pace::Overlapped { .. }) => transform(&plan, segment).encode(),
        };
        compute(work).boxed()
    }
}

/// Joins pages that have the same columns and follow the source's first `start` rows.
pub(crate) fn assemble(pages: Vec<Page>, start: u64, chunk_size: usize) -> Segment {
    let (mut segment, mut faults, mut batches) = (Segment { start, ..Segment::default() }, Faults::new(), Vec::new());
    for page in pages {
        let (before, len) = (segment.end(), page.batch.len);
        faults.extend(page.faults.into_iter().map(|(row, fault)| ((before - start) as usize + row, fault)));
        segment
            .chunk_ends
            .extend((0..len).step_by(chunk_size).map(|first| before + len.min(first + chunk_size) as u64));
        batches.push(page.batch);
    }
    segment.rows =
        Rows::numbered(Batch::concat(&batches), start).sift(None, faults, "the source", &mut segment.rejects);
    segment
}
