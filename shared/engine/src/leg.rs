//! The legs of a run. Each but the last keeps its segments, as for a sink that is held back, and a `per: run` script
//! reads those as the source of the next. So what came before a script is not read again if it is tried again.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use weir_core::plan;
use weir_core::rows::Batch;
use weir_core::{Error, Result};
use weir_script::{Batches, Feed};

use crate::run::SourceState;
use crate::{Job, Run};

/// The one under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Leg {
    pub index: usize,
    pub last: usize,
    /// The segments of the leg before. Its own follow them.
    pub input: Range<u64>,
    /// The last of those, and of its own, whose rows have columns. Columns are only ever added, so it has them all.
    input_widest: Option<u64>,
    pub widest: Option<u64>,
    /// The rows that its script has made.
    made: u64,
}

impl Run {
    /// Of the last row that the leg has published. Each leg counts its rows from 1.
    pub(crate) fn position(&self) -> u64 {
        if self.leg.index == 0 { self.report.read } else { self.leg.made }
    }

    pub(crate) fn set_position(&mut self, position: u64) {
        *(if self.leg.index == 0 { &mut self.report.read } else { &mut self.leg.made }) = position;
    }

    /// Starts the next leg, if there is one and this one has come to its end.
    pub(crate) fn turn_to_next_leg(&mut self) {
        let Leg { index, last, ref input, widest, .. } = self.leg;
        if index < last && self.source == SourceState::Done && self.queue.is_empty() && self.failure.is_none() {
            let input = input.end..self.segments;
            self.leg = Leg { index: index + 1, last, input, input_widest: widest, ..Leg::default() };
            (self.source, self.checkpoint) = (SourceState::Reading, None);
        }
    }
}

/// The rows that came through the leg before.
pub(crate) struct Kept {
    job: Job,
    leg: Leg,
    /// They are just the source's.
    is_direct: bool,
}

impl Kept {
    pub fn of(job: &Job) -> Arc<Self> {
        let Run { leg, replay, .. } = job.run();
        let is_direct = job.plan.legs()[leg.index].first_step == 1 && replay.is_none();
        Arc::new(Self { job: job.clone(), leg, is_direct })
    }
}

#[async_trait]
impl Feed for Kept {
    /// All have the same columns, so a script knows them from the start.
    async fn open(&self) -> Result<Batches> {
        let fields = match self.leg.input_widest {
            Some(index) => kept(self.job.clone(), index).await?.fields,
            None => Vec::new(),
        };
        let job = self.job.clone();
        let batches = stream::iter(self.leg.input.clone()).then(move |index| kept(job.clone(), index));
        Ok(batches.map(move |batch| batch?.widened(&fields).map_err(Error::fail)).boxed())
    }

    fn origin(&self) -> Option<&plan::Source> {
        self.is_direct.then_some(&self.job.plan.source)
    }
}

async fn kept(job: Job, segment: u64) -> Result<Batch> {
    Ok(job.held_segment(segment).await?.0.rows.batch)
}
