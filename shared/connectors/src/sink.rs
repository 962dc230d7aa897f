use std::collections::BTreeMap;
use std::ops::AddAssign;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_core::Result;
use weir_core::plan::{self, Connection, Plan, Target};
use weir_core::rows::{Batch, Faults};

use crate::file::FileSink;
use crate::sql;

/// Where the rows of some of a plan's sinks go, all in one transaction. `output` numbers those sinks from 0.
///
/// Each round is `prepare` for every output, `begin`, `write` for every output, and `commit` or `undo`.
/// An error of class `Reject` from `write` or `commit` means that these rows were refused. After any other
/// error the outcome of the transaction is unknown, and only a new `begin` on a new sink tells it.
#[async_trait]
pub trait Sink: Send {
    /// Makes room for these columns, and converts the rows to what it can hold. Runs outside a transaction.
    async fn prepare(&mut self, output: usize, batch: &Batch, notes: &mut Notes) -> Result<(Batch, Faults)>;

    /// Starts a transaction, and gives the ledger, which nobody else can then read or move until it ends.
    async fn begin(&mut self) -> Result<Ledger>;

    async fn write(&mut self, output: usize, batch: &Batch) -> Result<()>;

    /// Makes the rows and this ledger appear together.
    async fn commit(&mut self, ledger: &Ledger) -> Result<()>;

    async fn undo(&mut self) -> Result<()>;
}

/// How far a pipeline has come at one destination. It is kept there, beside the rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    /// No earlier epoch may write.
    pub epoch: u64,
    pub run: String,
    /// The source rows of `run` that have been dealt with.
    pub done: u64,
    /// For each output.
    pub counts: Vec<Counts>,
}

/// Which row of `_weir_ledger` is this destination's, and which run asks.
#[derive(Clone, Debug)]
pub struct LedgerId {
    pub store: String,
    pub space: String,
    pub pipeline: String,
    /// Two URLs can lead to one database, so connections are told apart by their first sink's number.
    pub connection: usize,
    pub run: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub read: u64,
    pub filtered: u64,
    pub rejected: u64,
    pub written: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.filtered += more.filtered;
        self.rejected += more.rejected;
        self.written += more.written;
    }
}

/// What a sink did that the report should tell.
#[derive(Debug, Default)]
pub struct Notes {
    pub changes: Vec<String>,
    /// How many values were rounded, for each column.
    pub rounded: BTreeMap<String, u64>,
}

/// Sinks that commit together: those on one connection, or all files.
#[derive(Clone, Debug)]
pub struct Destination {
    /// Their indexes in the plan.
    pub sinks: Vec<usize>,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Database(Connection),
    Files,
}

impl Destination {
    /// In the order of their first sinks.
    pub fn all(plan: &Plan) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for (index, sink) in plan.sinks.iter().enumerate() {
            let kind = match &sink.target {
                Target::Sql(sql) => Kind::Database(sql.connection.clone()),
                Target::File(_) => Kind::Files,
            };
            match all.iter_mut().find(|known| known.kind == kind) {
                Some(known) => known.sinks.push(index),
                None => all.push(Self { sinks: vec![index], kind }),
            }
        }
        all
    }

    /// Whether it takes all of a run's rows in one step, at the end.
    pub fn is_held_back(&self) -> bool {
        self.kind == Kind::Files
    }

    pub fn has_ledger(&self) -> bool {
        matches!(self.kind, Kind::Database(_))
    }

    pub async fn open(&self, plan: &Plan, ledger: LedgerId) -> Result<Box<dyn Sink>> {
        let sinks = self.sinks.iter().map(|index| &plan.sinks[*index]);
        match &self.kind {
            Kind::Database(_) => {
                sql::sink::open(sinks.filter_map(as_sql).cloned().collect(), ledger, &plan.context).await
            }
            Kind::Files => Ok(Box::new(FileSink::open(sinks.filter_map(as_file), &plan.context.zone)?)),
        }
    }
}

/// Whether a sink could take rows with these columns, and what a run would change for them. Nothing is written.
pub async fn check_sink(plan: &Plan, sink: &plan::Sink, batch: &Batch) -> Result<Vec<String>> {
    match &sink.target {
        Target::Sql(sql) => sql::sink::check(sql, batch, &plan.context).await,
        Target::File(_) => Ok(Vec::new()),
    }
}

fn as_sql(sink: &plan::Sink) -> Option<&plan::SqlSink> {
    if let Target::Sql(sql) = &sink.target { Some(sql) } else { None }
}

fn as_file(sink: &plan::Sink) -> Option<&plan::File> {
    if let Target::File(file) = &sink.target { Some(file) } else { None }
}
