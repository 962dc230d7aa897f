//! The legs of a run. Each but the last keeps its segments, as for a sink that is held back, and a `per: run` script
//! reads those as the source of the next. So what came before a script is not read again if it is tried again.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_connectors::{Page, Source};
use weir_core::plan;
use weir_core::rows::Field;
use weir_core::{Error, Result};
use weir_script::Feed;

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
    async fn open(&self) -> Result<Box<dyn Source>> {
        let fields = match self.leg.input_widest {
            Some(index) => self.job.held_segment(index).await?.0.rows.batch.fields,
            None => Vec::new(),
        };
        Ok(Box::new(KeptSource { job: self.job.clone(), segments: self.leg.input.clone(), fields }))
    }

    fn origin(&self) -> Option<&plan::Source> {
        self.is_direct.then_some(&self.job.plan.source)
    }
}

/// All its pages have the same columns, so a script knows them from the start.
struct KeptSource {
    job: Job,
    segments: Range<u64>,
    fields: Vec<Field>,
}

#[async_trait]
impl Source for KeptSource {
    async fn read(&mut self) -> Result<Page> {
        let Some(index) = self.segments.next() else { return Ok(Page::default()) };
        let batch = self.job.held_segment(index).await?.0.rows.batch;
        Ok(Page { batch: batch.widened(&self.fields).map_err(Error::fail)?, ..Page::default() })
    }

    fn is_done(&self) -> bool {
        self.segments.is_empty()
    }

    fn checkpoint(&self) -> String {
        String::new()
    }
}
