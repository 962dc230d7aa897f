//! A run's report in the shape of URule's `BatchResult`, for the batch endpoint and for the callback of its runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weir_core::plan::{Mode, Plan, Target};
use weir_core::value::Zone;

use super::{Denial, Service, Stored};
use crate::{Report, Run, SinkReport, Status};

/// What that shape has and a report lacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct BatchCall {
    id: u64,
    ip: String,
    zone: String,
    /// Each sink's table and mode.
    sinks: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BatchResult {
    pub batch_id: u64,
    pub batch_name: String,
    /// In the pipeline's `timezone`.
    #[schema(example = "2024-03-09 08:05:00")]
    pub start_time: String,
    pub end_time: Option<String>,
    /// The caller's.
    pub ip: String,
    pub read_count: u64,
    /// The rows that steps dropped, and those that each item did.
    pub filter_count: u64,
    /// `started`, `completed`, `failed` or `stopped`.
    pub status: &'static str,
    pub msg: String,
    pub run: String,
    pub item_results: Vec<BatchItem>,
}

/// A sink.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BatchItem {
    pub name: String,
    pub read_count: u64,
    pub filter_count: u64,
    pub write_count: u64,
    pub table_name: String,
    pub update_mode: String,
}

impl BatchCall {
    pub(super) fn new(id: u64, ip: &str, plan: &Plan) -> Self {
        Self { id, ip: ip.into(), zone: plan.context.zone.name().into(), sinks: Vec::new() }
    }

    pub(super) fn note_sinks(&mut self, plan: &Plan) {
        let sinks = plan.sinks.iter().map(|sink| match &sink.target {
            Target::Sql(sql) => (sql.table.to_string(), sql.mode),
            Target::Dataset(dataset) => (dataset.name.clone(), dataset.mode),
            Target::File(_) => (sink.name.clone(), Mode::Replace),
            Target::Http(_) => (sink.name.clone(), Mode::Insert),
        });
        self.sinks = sinks.map(|(table, mode)| (table, format!("{mode:?}").to_lowercase())).collect();
    }

    fn time(&self, time: Timestamp) -> String {
        let wall_clock = Zone::named(&self.zone).unwrap_or_default().wall_clock(time.as_microsecond());
        Timestamp::from_microsecond(wall_clock).unwrap_or(time).strftime("%F %T").to_string()
    }
}

impl Run {
    /// `None` unless it was started through the batch endpoint.
    pub(crate) fn as_batch(&self, report: &Report) -> Option<BatchResult> {
        let call = self.served.as_ref()?.batch.as_ref()?;
        let item = |(SinkReport { name, counts }, (table, mode)): (&SinkReport, &(String, String))| BatchItem {
            name: name.clone(),
            read_count: counts.read,
            filter_count: counts.filtered,
            write_count: counts.written,
            table_name: table.clone(),
            update_mode: mode.clone(),
        };
        Some(BatchResult {
            batch_id: call.id,
            batch_name: report.pipeline.clone(),
            start_time: call.time(report.started_at),
            end_time: report.ended_at.map(|time| call.time(time)),
            ip: call.ip.clone(),
            read_count: report.read,
            filter_count: report.filtered + report.sinks.iter().map(|sink| sink.counts.filtered).sum::<u64>(),
            status: match report.status {
                Status::Running => "started",
                Status::Succeeded => "completed",
                Status::Failed => "failed",
                Status::Stopped => "stopped",
            },
            msg: report.error.clone().unwrap_or_default(),
            run: report.run.clone(),
            item_results: report.sinks.iter().zip(&call.sinks).map(item).collect(),
        })
    }
}

impl Service<'_> {
    /// A batch's credentials show only the runs that were started with them.
    pub async fn batch_result(self, stored: &Stored, run: &str) -> Result<BatchResult, Denial> {
        let missing = || Denial::NotFound("the batch has no such run".into());
        let run = match self.run(&stored.space, run).await {
            Err(Denial::NotFound(_)) => return Err(missing()),
            run => run?.value,
        };
        let result = run.as_batch(&self.engine().report(&run).await?);
        let is_own =
            |result: &BatchResult| result.batch_name == stored.name && stored.batch_id() == Some(result.batch_id);
        result.filter(is_own).ok_or_else(missing)
    }
}
