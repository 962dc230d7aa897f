use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use weir_core::plan::{self, Mode};

/// How far a pipeline has come at one destination. A database keeps it beside the rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// No earlier epoch may write.
    pub epoch: u64,
    pub run: String,
    /// The source rows of `run` that have been dealt with.
    pub done: u64,
    /// The rows after those that an API has been sent. A batch can end among the rows that one source row became.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub sent: usize,
    /// For each output.
    pub counts: Vec<Counts>,
    /// Where the rows that the last transaction rejected were stored before it, by their segments.
    pub rejects: BTreeMap<u64, String>,
    /// The source rows that the run had rejected by then, anywhere.
    pub rejected_rows: u64,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Which ledger is a destination's, and which run asks.
#[derive(Clone, Debug)]
pub struct LedgerId {
    pub store: String,
    pub space: String,
    pub pipeline: String,
    /// Two URLs can lead to one database, so connections are told apart by their first sink's number.
    pub connection: String,
    pub run: String,
    /// The run that a replay completes, whose groups are not replaced a second time. Otherwise `run`.
    pub first_run: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub read: u64,
    pub filtered: u64,
    pub rejected: u64,
    pub written: u64,
    /// For `update` and `delete`, the written rows whose key the table does not have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmatched: Option<u64>,
}

impl Counts {
    /// Those of a sink that has had no rows.
    pub fn of(sink: &plan::Sink) -> Self {
        let matches_keys = sink.sql().is_some_and(|sql| matches!(sql.mode, Mode::Update | Mode::Delete));
        Self { unmatched: matches_keys.then_some(0), ..Self::default() }
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.filtered += more.filtered;
        self.rejected += more.rejected;
        self.written += more.written;
        self.unmatched = self.unmatched.map(|unmatched| unmatched + more.unmatched.unwrap_or(0));
    }
}
