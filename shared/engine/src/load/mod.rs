//! The load stage: applies transformed segments in order, and the held-back sinks last.

mod commit;
mod held;
mod scope;

use std::time::Instant;

use commit::Committer;
use futures_util::StreamExt;
use scope::Verdict;
use weir_connectors::{Backoff, Counts, Destination, LedgerId, Notes, Sink};
use weir_core::plan::Retry;
use weir_core::rows::Rows;
use weir_core::{Error, Result};

use crate::job::compute;
use crate::run::{Queued, SourceState, remark};
use crate::segment::{Output, Segment};
use crate::{Job, Run, Stage, Write, format, keys, next};

/// How many rejected rows a report's warnings tell of.
const EXAMPLES: usize = 10;

/// Keeps its connections from one call to the next.
pub struct Loader {
    job: Job,
    outlets: Vec<Outlet>,
}

struct Outlet {
    destination: Destination,
    sink: Option<Box<dyn Sink>>,
    has_opened: bool,
}

/// What became of one segment.
#[derive(Default)]
struct Outcome {
    filtered: u64,
    /// Before the sinks.
    rejected: u64,
    /// The source rows that were rejected anywhere without ending the run, and the first of them.
    rejected_rows: u64,
    examples: Vec<String>,
    /// For a sink with a ledger, its counts in the whole run. For a held-back one, those of this segment.
    sinks: Vec<Counts>,
    failure: Option<Error>,
}

impl Job {
    pub(crate) async fn open(&self, destination: &Destination) -> Result<Box<dyn Sink>> {
        let id = LedgerId {
            store: self.engine.store_id().await?,
            space: self.ticket.space.to_string(),
            pipeline: self.run().report.pipeline,
            connection: destination.sinks[0] + 1,
            run: self.ticket.run.clone(),
        };
        destination.open(&self.plan, id).await
    }
}

impl Outlet {
    async fn sink(&mut self, job: &Job) -> Result<&mut dyn Sink> {
        let sink = match self.sink.take() {
            Some(sink) => sink,
            None => job.open(&self.destination).await?,
        };
        self.has_opened = true;
        Ok(&mut **self.sink.insert(sink))
    }
}

impl Loader {
    pub fn new(job: &Job) -> Self {
        let outlet = |destination| Outlet { destination, sink: None, has_opened: false };
        Self { job: job.clone(), outlets: Destination::all(&job.plan).into_iter().map(outlet).collect() }
    }

    /// Loads what is ready. After the `deadline` it starts no further segment.
    pub async fn load(&mut self, deadline: Option<Instant>) -> Result<()> {
        self.load_ready(deadline).await.map_err(|error| self.job.presentable(error))
    }

    async fn load_ready(&mut self, deadline: Option<Instant>) -> Result<()> {
        let (job, run) = (self.job.clone(), self.job.run());
        if next(&run) == Stage::Load && run.queue.is_empty() && run.source == SourceState::Done {
            return self.release().await;
        }
        // The next segment is fetched while this one is written.
        let fetches = run
            .queue
            .into_iter()
            .take_while(|segment| segment.is_transformed)
            .map(|queued| tokio::spawn(fetch(job.clone(), queued)));
        let mut segments = futures_util::stream::iter(fetches).buffered(2);
        while let Some(fetched) = segments.next().await
            && let Some((queued, segment)) = fetched.map_err(Error::fail)??
        {
            let (outcome, notes) = self.apply_until_it_holds(&segment).await?;
            if !self.record(&queued, &outcome, &notes).await?
                || outcome.failure.is_some()
                || deadline.is_some_and(|at| Instant::now() > at)
            {
                break;
            }
        }
        Ok(())
    }

    /// A connection that drops is opened again, and its ledger tells what arrived. One that has never opened
    /// is more likely a wrong address than an outage, and is reported at once.
    async fn apply_until_it_holds(&mut self, segment: &Segment) -> Result<(Outcome, Notes)> {
        let (mut backoff, mut notes) = (Backoff::new(Retry::default()), Notes::default());
        loop {
            notes.rounded.clear();
            match self.apply(segment, &mut notes).await {
                Ok(outcome) => return Ok((outcome, notes)),
                Err(error) if self.outlets.iter().all(|outlet| outlet.has_opened) => {
                    self.outlets.iter_mut().for_each(|outlet| outlet.sink = None);
                    backoff.after(self.job.presentable(error), None).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn apply(&mut self, segment: &Segment, notes: &mut Notes) -> Result<Outcome> {
        if segment.failure.is_some() {
            return Ok(Outcome { failure: segment.failure.clone(), ..Outcome::default() });
        }
        let outputs = self.prepare(segment, notes).await?;
        let rejected = scope::rejected_rows(segment, &outputs);
        let mut verdict = scope::decide(segment, &rejected, self.job.run().rejected_rows, self.job.plan.error_limit);

        let mut sinks = vec![Counts::default(); outputs.len()];
        for outlet in &mut self.outlets {
            let own: Vec<_> = outlet.destination.sinks.iter().map(|sink| &outputs[*sink]).collect();
            let counts = if outlet.destination.is_held_back() {
                let count = |output: &&Output| scope::count(segment, output, segment.start, verdict.through);
                own.iter().map(|output| Counts { written: 0, ..count(output) }).collect()
            } else {
                let sink = outlet.sink(&self.job).await?;
                Committer { sink, ticket: &self.job.ticket, segment, outputs: &own }.commit(&mut verdict).await?
            };
            outlet.destination.sinks.iter().zip(counts).for_each(|(sink, counts)| sinks[*sink] = counts);
        }

        let Verdict { through, seen, failure } = verdict;
        for (counts, output) in sinks.iter_mut().zip(&outputs) {
            *counts += scope::rejected(scope::among(&output.rejects, through, seen));
        }
        let dropped = through - segment.start - segment.rows.between(segment.start, through).len() as u64;
        let passed_over = rejected.iter().take_while(|reject| reject.position < seen + u64::from(failure.is_none()));
        Ok(Outcome {
            filtered: dropped - scope::among(&segment.rejects, segment.start, through),
            rejected: scope::among(&segment.rejects, segment.start, seen),
            rejected_rows: passed_over.clone().count() as u64,
            examples: passed_over.take(EXAMPLES).map(|it| self.job.plan.redactor.redact(&it.to_string())).collect(),
            sinks,
            failure,
        })
    }

    /// For each sink, the rows as it will take them, and those that it or its steps rejected.
    async fn prepare(&mut self, segment: &Segment, notes: &mut Notes) -> Result<Vec<Output>> {
        let mut outputs = segment.outputs.clone();
        for outlet in &mut self.outlets {
            outlet.sink(&self.job).await?;
        }
        for outlet in &mut self.outlets {
            for (own, index) in outlet.destination.sinks.clone().into_iter().enumerate() {
                let (Output { rows, rejects }, name) = (&mut outputs[index], &self.job.plan.sinks[index].name);
                let (batch, faults) = outlet.sink(&self.job).await?.prepare(own, &rows.batch, notes).await?;
                let fitted = Rows { batch, positions: rows.positions.clone() };
                *rows = fitted.sift(None, faults, &format!("the sink {name}"), rejects);
            }
        }
        Ok(outputs)
    }

    /// Takes the segment off the queue. False if a twin did that first.
    async fn record(&self, queued: &Queued, outcome: &Outcome, notes: &Notes) -> Result<bool> {
        let (job, is_held) = (&self.job, self.job.run().holds_back);
        let recorded = job.update(|run| {
            run.queue.first().filter(|first| first.index == queued.index)?;
            self.count(run, outcome, notes);
            run.failure = outcome.failure.clone().map(|error| job.presentable(error));
            match (&run.failure, &outcome.sinks[..]) {
                (None, _) => drop(run.queue.remove(0)),
                // No twin can get past this segment either, so there is no ledger for `finish` to close.
                (Some(_), []) => run.queue.clear(),
                (Some(_), _) => {}
            }
            let hold = Write::Put {
                key: keys::held_segment(&job.ticket, queued.index),
                expected: 0,
                body: format::encode(&queued.blob),
            };
            Some(Vec::from_iter(is_held.then_some(hold)))
        });
        let is_recorded = recorded.await?;
        if is_recorded && !is_held {
            job.discard(&queued.blob).await;
        }
        Ok(is_recorded)
    }

    fn count(&self, run: &mut Run, outcome: &Outcome, notes: &Notes) {
        run.report.filtered += outcome.filtered;
        run.report.rejected += outcome.rejected;
        let room = EXAMPLES.saturating_sub(run.rejected_rows as usize);
        remark(&mut run.report.warnings, outcome.examples.iter().take(room).cloned());
        run.rejected_rows += outcome.rejected_rows;
        for (index, (sink, counts)) in run.report.sinks.iter_mut().zip(&outcome.sinks).enumerate() {
            let is_held =
                |outlet: &Outlet| outlet.destination.is_held_back() && outlet.destination.sinks.contains(&index);
            if self.outlets.iter().any(is_held) { sink.counts += *counts } else { sink.counts = *counts }
        }
        remark(&mut run.report.notes, notes.changes.clone());
        for (column, count) in &notes.rounded {
            *run.rounded.entry(column.clone()).or_default() += count;
        }
    }
}

async fn fetch(job: Job, queued: Queued) -> Result<Option<(Queued, Segment)>> {
    let Some(bytes) = job.blob(&queued.blob).await? else { return Ok(None) };
    Ok(Some((queued, compute(move || Segment::decode(&bytes)).await?)))
}
