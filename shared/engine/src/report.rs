use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use weir_connectors::Counts;

use crate::Summaries;

/// What a run did, or has done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    pub run: String,
    pub pipeline: String,
    pub status: Status,
    /// What failed, where, and what to do.
    pub error: Option<String>,
    /// The run was cut short by something other than its rows, and the same start continues it.
    pub can_continue: bool,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub read: u64,
    pub filtered: u64,
    /// Before the sinks.
    pub rejected: u64,
    /// The source rows that were rejected anywhere, which is what `error_limit` counts.
    #[serde(default)]
    pub rejected_anywhere: u64,
    pub warnings: Vec<String>,
    /// Tables and columns that were created or widened.
    pub notes: Vec<String>,
    pub sinks: Vec<SinkReport>,
    /// As it is stored, the largest may be NULL. [`crate::Engine::report`] gives them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summaries: Option<Summaries>,
    /// The run whose rejected rows this one sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay_of: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SinkReport {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Succeeded,
    Failed,
    Stopped,
}
