//! The rejected rows of a run that some sink of a plan has not had.

use std::collections::BTreeMap;

use weir_connectors::Provenance;
use weir_core::Result;
use weir_core::plan::Plan;
use weir_core::redact::Redactor;
use weir_core::space::Space;
use weir_core::wording::counted;

use super::Replay;
use super::sinks::{SinkId, counterparts};
use crate::{Engine, RejectedRow, Rejects, Status};

/// What a replay would do with a run's rejected rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owed {
    pub to_send: u64,
    shared: u64,
    delivered: u64,
    broken: u64,
    sealed: u64,
    made: u64,
}

impl Owed {
    /// Why some are not sent.
    pub fn remarks(&self) -> Vec<String> {
        let reasons = [
            (self.shared, "other rows of the record were written, so only a new run can complete it"),
            (self.delivered, "an earlier replay has sent the record"),
            (self.broken, "the source could not split the record into values, or its `where` failed"),
            (self.sealed, "the record holds a secret that has changed since"),
            (self.made, "a script stands between the source's records and the row, so only a new run can send it"),
        ];
        let remark = |(rows, why)| format!("{} not sent: {why}", counted(rows, "rejected row"));
        reasons.into_iter().filter(|(rows, _)| *rows > 0).map(remark).collect()
    }
}

pub struct Debt {
    pub position: u64,
    pub record: String,
    /// The plan's sinks that have had it.
    pub had: Vec<usize>,
}

pub struct Debts {
    rejects: Rejects,
    /// For each of the plan's sinks, its place in the run.
    sinks: Vec<Option<usize>>,
    earlier: Vec<Earlier>,
    redactor: Redactor,
    /// The plan has a `per: run` step, past which a row cannot be kept from one sink alone.
    has_legs: bool,
    pub owed: Owed,
}

/// What an earlier replay did with the rows that it was given.
struct Earlier {
    /// As in [`Debts`].
    sinks: Vec<Option<usize>>,
    /// Those that its rows had in the first run.
    positions: Vec<u64>,
    settled: Vec<u64>,
    /// Those of its rows that it rejected, each with the sinks that took it all the same.
    rejected: BTreeMap<u64, Vec<usize>>,
}

impl Earlier {
    async fn read(engine: &Engine, mut rejects: Rejects, sinks: &[SinkId]) -> Result<Self> {
        let mut rejected = BTreeMap::new();
        while let Some(rows) = rejects.next().await? {
            rejected.extend(rows.into_iter().filter(|row| row.leg == 0).map(|row| (row.position, row.written_by)));
        }
        let run = rejects.run;
        let positions = match run.replay.and_then(|replay| replay.positions) {
            Some(key) => engine.decoded(&key).await?,
            None => Vec::new(),
        };
        // Nobody knows which of a script's rows were made of which, so it has had them all or none.
        let (is_scripted, has_succeeded) = (run.leg.last > 0, run.report.status == Status::Succeeded);
        let settled =
            run.settled.iter().map(|it| if is_scripted && (has_succeeded || *it > 0) { u64::MAX } else { *it });
        Ok(Self { sinks: counterparts(sinks, &run.sink_ids)?, positions, settled: settled.collect(), rejected })
    }

    fn gave(&self, first_position: u64, sink: usize) -> bool {
        let (Ok(index), Some(sink)) = (self.positions.binary_search(&first_position), self.sinks[sink]) else {
            return false;
        };
        let position = index as u64 + 1;
        self.rejected.get(&position).map_or(position <= self.settled[sink], |written_by| written_by.contains(&sink))
    }
}

impl Debts {
    pub async fn open(engine: &Engine, space: &Space, replay: &Replay, plan: &Plan) -> Result<Self> {
        let (rejects, ids, mut earlier) = (engine.rejects(space, &replay.of).await?, SinkId::all(plan), Vec::new());
        for run in &replay.after {
            earlier.push(Earlier::read(engine, engine.rejects(space, run).await?, &ids).await?);
        }
        let sinks = counterparts(&ids, &rejects.run.sink_ids)?;
        let (redactor, has_legs) = (plan.redactor.clone(), plan.legs().len() > 1);
        Ok(Self { rejects, sinks, earlier, redactor, has_legs, owed: Owed::default() })
    }

    /// Some at a time, in order.
    pub async fn next(&mut self) -> Result<Option<(Provenance, Vec<Debt>)>> {
        let Some(blob) = self.rejects.next_blob().await? else { return Ok(None) };
        Ok(Some((blob.provenance, blob.rows.iter().filter_map(|row| self.debt(row)).collect())))
    }

    /// Also gives the positions of those to send.
    pub async fn count(mut self) -> Result<(Owed, Vec<u64>)> {
        let mut positions = Vec::new();
        while let Some((_, debts)) = self.next().await? {
            positions.extend(debts.iter().map(|debt| debt.position));
        }
        Ok((self.owed, positions))
    }

    fn debt(&mut self, row: &RejectedRow) -> Option<Debt> {
        let had_first = |sink: &usize| self.sinks[*sink].is_some_and(|first| row.written_by.contains(&first));
        let has_had = |sink: &usize| had_first(sink) || self.earlier.iter().any(|it| it.gave(row.position, *sink));
        let had: Vec<_> = (0..self.sinks.len()).filter(has_had).collect();
        let (count, record) = match row.revealed(&self.redactor) {
            _ if row.is_made => (&mut self.owed.made, None),
            _ if (0..self.sinks.len()).all(|sink| had_first(&sink)) => (&mut self.owed.shared, None),
            _ if had.len() == self.sinks.len() => (&mut self.owed.delivered, None),
            _ if self.has_legs && !had.is_empty() => (&mut self.owed.made, None),
            _ if row.is_broken => (&mut self.owed.broken, None),
            None => (&mut self.owed.sealed, None),
            record => (&mut self.owed.to_send, record),
        };
        *count += 1;
        Some(Debt { position: row.position, record: record?, had })
    }
}
