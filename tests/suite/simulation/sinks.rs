//! Databases with transactions, savepoints and locks; an API; and files. None has a key, so each would take a row twice.

use std::collections::BTreeMap;
use std::ops::Range;

use async_trait::async_trait;
use tokio::time::{Duration, Instant, sleep};
use weir_connectors::{Courier, Destination, Ledger, LedgerId, Notes, Parcel, Sink};
use weir_core::limits::LOCK_WAIT;
use weir_core::plan;
use weir_core::rows::{Faults, Rows};
use weir_core::value::Value;
use weir_core::{Error, Result};

use super::faults::Process;
use super::scenario::{Kind, Sabotage, SinkSetting};

#[derive(Default)]
pub struct Targets {
    /// By the run that wrote them and their sink.
    pub rows: BTreeMap<(String, usize), Vec<u64>>,
    /// The endings that the callback was told of.
    pub told: Vec<String>,
    /// By pipeline and connection, as the locks are.
    ledgers: BTreeMap<String, Ledger>,
    /// The transaction that holds each lock.
    locks: BTreeMap<String, u64>,
}

pub struct Connection {
    process: Process,
    /// Empty for a callback.
    sinks: Vec<usize>,
    has_ledger: bool,
    id: LedgerId,
    transaction: u64,
    /// Each row with its sink.
    written: Vec<(usize, u64)>,
    cleared: Vec<usize>,
    replaces: Vec<usize>,
    /// How much was written before the savepoint, and whether that is strict.
    savepoint: (usize, bool),
}

fn ids(rows: &Rows) -> impl Iterator<Item = u64> {
    let id = |value| if let Value::Int(id) = value { id as u64 } else { panic!("{value:?} is no id") };
    rows.batch.columns.iter().take(1).flat_map(|column| column.values()).map(id)
}

impl Connection {
    pub fn new(process: &Process, to: &Destination, all: &[plan::Sink], mut id: LedgerId) -> Self {
        let sinks = if id.connection.starts_with("callback") { Vec::new() } else { to.sinks.clone() };
        id.connection = format!("{} of {}", id.connection, id.pipeline);
        let replaces = sinks.iter().copied().filter(|sink| all[*sink].sql().is_none_or(plan::SqlSink::replaces_all));
        let (process, replaces, written, cleared) = (process.clone(), replaces.collect(), Vec::new(), Vec::new());
        Self {
            process,
            sinks,
            has_ledger: to.has_ledger,
            id,
            transaction: 0,
            written,
            cleared,
            replaces,
            savepoint: (0, false),
        }
    }

    fn setting(&self, sink: usize) -> &SinkSetting {
        &self.process.world.scenario.sinks[sink]
    }

    fn is_api(&self) -> bool {
        self.sinks.first().is_some_and(|sink| self.setting(*sink).kind == Kind::Api)
    }

    fn refuse_any(
        &self,
        rows: &[(usize, u64)],
        bad: fn(&SinkSetting) -> &std::collections::BTreeSet<u64>,
    ) -> Result<()> {
        let is_mended = self.process.world.state().is_mended;
        let first = rows.iter().position(|(sink, id)| !is_mended && bad(self.setting(*sink)).contains(id));
        first
            .map_or(Ok(()), |row| Err(Error { row: Some(row), ..Error::reject(format!("{} is refused", rows[row].1)) }))
    }

    /// A call in the transaction, which the server ends if it keeps another waiting for too long.
    async fn call<T>(&mut self, call: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let process = self.process.clone();
        let checked = || {
            let holds_lock = process.world.state().targets.locks.get(&self.id.connection) == Some(&self.transaction);
            if holds_lock || !self.has_ledger { work(self) } else { Err(Error::retry("the transaction has timed out")) }
        };
        process.call(call, checked).await
    }

    fn end(&mut self) {
        let locks = &mut self.process.world.state().targets.locks;
        locks.retain(|_, holder| *holder != self.transaction);
        (self.written, self.cleared) = (Vec::new(), Vec::new());
    }

    fn publish(&mut self) {
        let (world, run) = (self.process.world.clone(), &self.id.run);
        self.process.note(format_args!("writes {:?}", self.written));
        let rows = &mut world.state().targets.rows;
        self.cleared.iter().for_each(|sink| drop(rows.remove(&(run.clone(), *sink))));
        self.written.drain(..).for_each(|(sink, id)| rows.entry((run.clone(), sink)).or_default().push(id));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.end();
    }
}

#[async_trait]
impl Courier for Connection {
    fn batch_size(&self) -> usize {
        [1, 5][self.process.world.scenario.pages.len() % 2]
    }

    fn lane(&self, _: &Rows, _: usize) -> Option<String> {
        None
    }

    async fn send(&self, rows: &Rows, sent: Range<usize>, _: bool) -> Result<Faults> {
        let rows: Vec<_> = ids(&rows.slice(sent)).map(|id| (self.sinks[0], id)).collect();
        sleep(Duration::from_millis(fastrand::u64(..1500))).await;
        let send = || {
            self.refuse_any(&rows, |sink| &sink.refused)?;
            self.refuse_any(&rows, |sink| &sink.unfit)?;
            self.process.note(format_args!("sends {rows:?}"));
            let taken = &mut self.process.world.state().targets.rows;
            taken.entry((self.id.run.clone(), self.sinks[0])).or_default().extend(rows.iter().map(|(_, id)| id));
            Ok(Faults::new())
        };
        self.process.call("Courier::send", send).await
    }
}

#[async_trait]
impl Sink for Connection {
    fn fit(&mut self, output: usize, parcel: Parcel, _: &mut Notes) -> Result<(Parcel, Faults)> {
        let Some(&sink) = self.sinks.get(output).filter(|_| !self.is_api()) else { return Ok((parcel, Faults::new())) };
        let fault = |(row, id)| Some((row, self.refuse_any(&[(sink, id)], |sink| &sink.unfit).err()?.message));
        let faults = ids(&parcel.rows).enumerate().filter_map(fault).collect();
        Ok((parcel, faults))
    }

    fn courier(&self) -> Option<&dyn Courier> {
        Some(self)
    }

    async fn begin(&mut self) -> Result<Ledger> {
        if !self.has_ledger {
            return Ok(Ledger::default());
        }
        let (world, began, connection) = (self.process.world.clone(), Instant::now(), self.id.connection.clone());
        while world.state().targets.locks.contains_key(&connection) && began.elapsed() < LOCK_WAIT {
            sleep(Duration::from_millis(500)).await;
        }
        self.transaction = fastrand::u64(1..);
        world.state().targets.locks.insert(connection.clone(), self.transaction);
        let read = |_: &mut Self| Ok(world.state().targets.ledgers.get(&connection).cloned().unwrap_or_default());
        let ledger = self.call("Sink::begin", read).await?;
        Ok(if world.scenario.sabotage == Some(Sabotage::NoEpoch) && !self.sinks.is_empty() {
            Ledger { epoch: 0, ..ledger }
        } else {
            ledger
        })
    }

    async fn clear(&mut self) -> Result<()> {
        let clear = |this: &mut Self| {
            this.cleared = if this.is_api() { Vec::new() } else { this.replaces.clone() };
            Ok(())
        };
        self.call("Sink::clear", clear).await
    }

    async fn mark(&mut self, is_strict: bool) -> Result<()> {
        self.savepoint = (self.written.len(), is_strict);
        self.call("Sink::mark", |_| Ok(())).await
    }

    async fn keep(&mut self) -> Result<()> {
        let tested = if self.savepoint.1 { self.written.clone() } else { Vec::new() };
        self.call("Sink::keep", |this| this.refuse_any(&tested, |sink| &sink.deferred).map_err(Error::reject)).await
    }

    async fn revert(&mut self) -> Result<()> {
        self.written.truncate(self.savepoint.0);
        self.call("Sink::revert", |_| Ok(())).await
    }

    async fn write(&mut self, output: usize, parcel: &Parcel) -> Result<u64> {
        let rows: Vec<_> =
            self.sinks.get(output).iter().flat_map(|sink| ids(&parcel.rows).map(|id| (**sink, id))).collect();
        let write = |this: &mut Self| {
            // Not every refusal names its row.
            this.refuse_any(&rows, |sink| &sink.refused)
                .map_err(|it| Error { row: it.row.filter(|_| fastrand::bool()), ..it })?;
            this.written.extend(rows);
            Ok(0)
        };
        self.call("Sink::write", write).await
    }

    async fn commit(&mut self, ledger: &Ledger) -> Result<()> {
        let commit = |this: &mut Self| {
            this.refuse_any(&this.written, |sink| &sink.deferred)?;
            this.publish();
            let world = this.process.world.clone();
            world.state().targets.told.extend(this.sinks.is_empty().then(|| this.id.run.clone()));
            world.state().targets.ledgers.insert(this.id.connection.clone(), ledger.clone());
            this.end();
            Ok(())
        };
        self.call("Sink::commit", commit).await
    }

    async fn undo(&mut self) -> Result<()> {
        self.end();
        self.process.call("Sink::undo", || Ok(())).await
    }
}
