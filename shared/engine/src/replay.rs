//! A replay is a run whose source is another run's rejected rows. Each goes only to the sinks that have not had it,
//! in that run or in an earlier replay.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_connectors::{Page, Provenance, Rereader, Source, file_sizes};
use weir_core::plan::{Plan, Target};
use weir_core::redact::Redactor;
use weir_core::space::Space;
use weir_core::wording::counted;
use weir_core::{Error, Result};

use crate::{Engine, Job, Refusal, Rejects, Run, Start};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub of: String,
    /// The replays of the same run that came before.
    pub after: Vec<String>,
    /// For each sink, the size that its file had.
    pub file_sizes: Vec<u64>,
}

impl Replay {
    /// A sink that would be written whole is added to.
    pub fn adapt(&self, plan: &mut Plan) {
        for (index, sink) in plan.sinks.iter_mut().enumerate() {
            match &mut sink.target {
                Target::Sql(sql) if sql.replaces_all() => sql.mode = sql.writing(),
                Target::File(file) => file.kept_bytes = self.file_sizes.get(index).copied().unwrap_or(0),
                _ => {}
            }
        }
    }

    pub fn measure_files(&mut self, plan: &mut Plan) {
        self.file_sizes = file_sizes(plan);
        self.adapt(plan);
    }
}

/// What a replay would do with a run's rejected rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owed {
    pub to_send: u64,
    /// Every sink has had them, or another row of their record.
    pub delivered: u64,
    /// They could not be split into values.
    pub broken: u64,
}

impl Owed {
    /// Why some are not sent.
    pub fn remarks(&self) -> Vec<String> {
        let reasons = [
            (self.delivered, "every sink has had them, or other rows of the same records"),
            (self.broken, "the source could not split them into values"),
        ];
        let remark = |(rows, why)| format!("{} not sent: {why}", counted(rows, "rejected row"));
        reasons.into_iter().filter(|(rows, _)| *rows > 0).map(remark).collect()
    }
}

impl Engine {
    /// Makes `start` a replay of this run, or of the run that this one replayed, with that run's parameters where it
    /// has none of its own.
    pub async fn as_replay(&self, mut start: Start, run: &str) -> Result<(Start, Owed), Refusal> {
        let mut origin = self.run_named(&start.space, run).await?.value;
        if let Some(replay) = &origin.replay {
            origin = self.run_named(&start.space, &replay.of).await?.value;
        }
        let id = origin.report.run.clone();
        if origin.is_unfinished() {
            return Err(
                Error::fail(format!("the run {id} has not ended; let it, or continue it with `weir run`")).into()
            );
        }
        if origin.holds_back {
            let why = "before it wrote the sinks that take all their rows at the end; run the pipeline again instead";
            return Err(Error::fail(format!("the run {id} ended {why}")).into());
        }
        for (name, value) in origin.params.into_iter().filter(|(name, _)| start.pipeline.has_param(name)) {
            start.params.entry(name).or_insert(value);
        }
        let (plan, replay) =
            (self.trial_plan(&start).await?, Replay { of: id, after: origin.replays, ..Replay::default() });
        let mut debts = Debts::open(self, &start.space, &replay, &plan).await?;
        while debts.next().await?.is_some() {}
        Ok((Start { replay: Some(replay.of), ..start }, debts.owed))
    }
}

/// A sink is known by its name, and among those with one name by its turn.
type SinkId = (String, usize);

fn sink_ids<'a>(names: impl Iterator<Item = &'a String>) -> Vec<SinkId> {
    let mut ids: Vec<SinkId> = Vec::new();
    for name in names {
        ids.push((name.clone(), ids.iter().filter(|(other, _)| other == name).count()));
    }
    ids
}

fn sinks_of(run: &Run) -> Vec<SinkId> {
    sink_ids(run.report.sinks.iter().map(|sink| &sink.name))
}

/// What an earlier replay did with the rows that it was given.
struct Earlier {
    sinks: Vec<SinkId>,
    settled: Vec<u64>,
    /// Those that it rejected, each with the sinks that took it all the same.
    rejected: BTreeMap<u64, Vec<usize>>,
    /// Of the last row that it was given.
    position: u64,
}

impl Earlier {
    async fn read(mut rejects: Rejects) -> Result<Self> {
        let mut rejected = BTreeMap::new();
        while let Some(rows) = rejects.next().await? {
            rejected.extend(rows.into_iter().map(|row| (row.position, row.written_by)));
        }
        Ok(Self { sinks: sinks_of(&rejects.run), settled: rejects.run.settled, rejected, position: 0 })
    }

    /// Follows the next row through it.
    fn deliver(&mut self, had: &mut BTreeSet<SinkId>) {
        if self.sinks.iter().all(|sink| had.contains(sink)) {
            return;
        }
        self.position += 1;
        let took = |sink: &usize| match self.rejected.get(&self.position) {
            Some(written_by) => written_by.contains(sink),
            None => self.position <= self.settled[*sink],
        };
        had.extend((0..self.sinks.len()).filter(took).map(|sink| self.sinks[sink].clone()));
    }
}

/// The rejected rows that some sink of a plan has not had.
struct Debts {
    rejects: Rejects,
    earlier: Vec<Earlier>,
    sinks: Vec<SinkId>,
    owed: Owed,
}

/// A record, and the plan's sinks that have had it.
type Debt = (String, Vec<usize>);

impl Debts {
    async fn open(engine: &Engine, space: &Space, replay: &Replay, plan: &Plan) -> Result<Self> {
        let (rejects, mut earlier) = (engine.rejects(space, &replay.of).await?, Vec::new());
        for run in &replay.after {
            earlier.push(Earlier::read(engine.rejects(space, run).await?).await?);
        }
        Ok(Self { rejects, earlier, sinks: sink_ids(plan.sinks.iter().map(|sink| &sink.name)), owed: Owed::default() })
    }

    async fn next(&mut self) -> Result<Option<(Provenance, Vec<Debt>)>> {
        let Some(blob) = self.rejects.next_blob().await? else { return Ok(None) };
        let (first_sinks, mut debts) = (sinks_of(&self.rejects.run), Vec::new());
        self.owed.broken += blob.rows.iter().filter(|row| row.is_broken).count() as u64;
        for row in blob.rows.into_iter().filter(|row| !row.is_broken) {
            let mut had = row.written_by.iter().map(|sink| first_sinks[*sink].clone()).collect();
            self.earlier.iter_mut().for_each(|replay| replay.deliver(&mut had));
            let had: Vec<_> = (0..self.sinks.len()).filter(|sink| had.contains(&self.sinks[*sink])).collect();
            if had.len() == self.sinks.len() {
                self.owed.delivered += 1;
            } else {
                self.owed.to_send += 1;
                debts.push((row.record, had));
            }
        }
        Ok(Some((blob.provenance, debts)))
    }
}

pub(crate) struct ReplaySource {
    debts: Debts,
    reader: Rereader,
    redactor: Redactor,
    /// Never empty, until the last has been read.
    pages: VecDeque<Page>,
}

impl ReplaySource {
    pub async fn open(job: &Job, replay: &Replay) -> Result<Self> {
        let debts = Debts::open(&job.engine, &job.ticket.space, replay, &job.plan).await?;
        let (reader, redactor) = (Rereader::new(&job.plan), job.plan.redactor.clone());
        let mut this = Self { debts, reader, redactor, pages: VecDeque::new() };
        this.look_ahead().await.map(|()| this)
    }

    async fn look_ahead(&mut self) -> Result<()> {
        while self.pages.is_empty()
            && let Some((provenance, debts)) = self.debts.next().await?
        {
            let reveal = |(record, _): &Debt| self.redactor.reveal_json(record);
            let records: Vec<_> = debts.iter().map(reveal).collect::<Result<_>>()?;
            let (records, mut debts): (Vec<_>, _) = (records.iter().map(String::as_str).collect(), debts.iter());
            for mut page in self.reader.read(&provenance, &records)? {
                for (row, (_, had)) in debts.by_ref().take(page.batch.len).enumerate() {
                    page.delivered.extend(had.iter().map(|sink| (row, *sink)));
                }
                self.pages.push_back(page);
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Source for ReplaySource {
    async fn read(&mut self) -> Result<Page> {
        let page = self.pages.pop_front().unwrap_or_default();
        self.look_ahead().await.map(|()| page)
    }

    fn is_done(&self) -> bool {
        self.pages.is_empty()
    }

    /// Reading it again costs little.
    fn can_continue(&self) -> bool {
        false
    }

    fn checkpoint(&self) -> String {
        String::new()
    }

    fn warnings(&self) -> Vec<String> {
        self.debts.owed.remarks()
    }
}
