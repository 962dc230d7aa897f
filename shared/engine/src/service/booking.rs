//! What ties a run to the entry of the inbox that it serves. The two are written together.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use weir_core::plan::{Pipeline, Plan, Target};
use weir_core::space::Space;
use weir_core::{Result, digest};

use super::batch::BatchCall;
use super::entry::Entry;
use crate::history::Versioned;
use crate::replay::{SinkId, counterparts};
use crate::{Engine, Run, Status, Write};

/// What a run keeps of its entry.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Served {
    /// Its name in the inbox.
    pub entry: String,
    pub moment: Option<Timestamp>,
    pub links: u32,
    pub batch: Option<BatchCall>,
    /// If its rows are an event's, where in it they are. Then a position is the same row in every run of that event.
    pub records: Option<String>,
    /// For each sink, the position up to which earlier runs of the event have given it its rows.
    pub had: Vec<u64>,
}

impl Served {
    /// `before` is what a run that is continued has had.
    pub(super) fn of(entry: &Entry, before: Option<Self>) -> Self {
        let before = before.unwrap_or_default();
        let batch = entry.batch.clone().or(before.batch);
        Self { entry: entry.key().name, moment: entry.moment, links: entry.links, batch, ..before }
    }
}

/// An entry whose turn it is.
pub(crate) struct Booking {
    pub(super) entry: Versioned<Entry>,
    /// Of the pipeline.
    pub(super) version: u64,
    /// The entry's run, as it was when the entry was given its turn.
    pub(super) run: Option<Versioned<Run>>,
}

impl Booking {
    fn promised(&self) -> Option<&Versioned<Run>> {
        self.run.as_ref().filter(|run| !run.value.has_begun())
    }

    /// A run that has ended since must not be followed by another for the same entry.
    pub async fn still_holds(&self, engine: &Engine, space: &Space) -> Result<bool> {
        let Some(seen) = &self.run else { return Ok(true) };
        Ok(engine.run_named(space, &seen.value.report.run).await?.version == seen.version)
    }

    /// Makes a new run the entry's. Two events that are alike are still two, so neither continues the other's run.
    pub fn claim(&self, mut run: Run) -> Versioned<Run> {
        if self.entry.value.by.is_kept() {
            run.digest = digest(run.digest + &self.entry.value.id, 32);
        }
        let Some(promised) = self.promised() else { return Versioned { version: 0, value: run } };
        run.report.run = promised.value.report.run.clone();
        Versioned { version: promised.version, value: run }
    }

    /// The entry's latest run that may have written rows.
    pub fn earlier(&self) -> Option<&str> {
        let Entry { run, earlier, .. } = &self.entry.value;
        run.as_deref().filter(|_| self.promised().is_none()).or(earlier.as_deref())
    }

    /// Whether the entry is an event, and this run has had it.
    pub fn repeats(&self, run: &Run) -> bool {
        run.reads_an_event() && self.earlier() == Some(&run.report.run)
    }

    /// Gives the writes that commit with the run's start.
    pub fn tie(&self, run: &mut Run, pipeline: &Pipeline, plan: &Plan, earlier: Option<&Run>) -> Result<Vec<Write>> {
        let mut entry = self.entry.value.clone();
        let reads_it_all = plan.legs().len() == 1 && run.replay.is_none() && run.watermark.is_none();
        let records = pipeline.event_records().filter(|_| reads_it_all);
        let mut served = Served { records, ..Served::of(&entry, run.served.take()) };
        if let Some(earlier) = earlier.filter(|it| it.served.as_ref().is_some_and(|it| it.records == served.records)) {
            served.had = earlier.positions_for(plan)?;
        }
        served.batch.iter_mut().for_each(|batch| batch.note_sinks(plan));
        (run.served, run.report.version) = (Some(served), Some(self.version));
        run.report.trigger.get_or_insert(entry.by);
        let unmark = entry.unmark();
        (entry.run, entry.tries, entry.fresh) = (Some(run.report.run.clone()), entry.tries + 1, false);
        Ok(self.entry.becomes(&entry).into_iter().chain(unmark).collect())
    }
}

impl Run {
    /// How far this run of an event, and those before it, have brought each sink of a later one. A sink that is
    /// replaced needs all the rows again.
    fn positions_for(&self, plan: &Plan) -> Result<Vec<u64>> {
        let Some(Served { had, .. }) = self.served.as_ref().filter(|it| it.records.is_some()) else {
            return Ok(Vec::new());
        };
        let sinks = plan.sinks.iter().zip(counterparts(&SinkId::all(plan), &self.sink_ids)?);
        let positions = sinks.map(|(sink, ours)| {
            let is_replaced =
                sink.replaces_all() || !sink.within().is_empty() || matches!(sink.target, Target::File(_));
            ours.filter(|_| !is_replaced).map_or(0, |at| self.settled[at].max(had.get(at).copied().unwrap_or(0)))
        });
        Ok(positions.collect())
    }

    /// The position up to which a sink needs no rows of this run.
    pub(crate) fn had(&self, sink: usize) -> u64 {
        self.served.as_ref().and_then(|served| served.had.get(sink).copied()).unwrap_or(0)
    }

    /// Its positions mean the same in any other run of its entry.
    pub(crate) fn reads_an_event(&self) -> bool {
        self.served.as_ref().is_some_and(|served| served.records.is_some())
    }

    /// Whether a new run of the same entry would give no sink a row twice.
    pub(super) fn can_be_repeated(&self) -> bool {
        let is_untouched = || self.report.sinks.iter().all(|sink| sink.counts.written == 0);
        self.report.status == Status::Failed && !self.is_in_doubt && (self.reads_an_event() || is_untouched())
    }
}
