//! CloudWatch metrics, as a log line in the embedded metric format.

use jiff::Timestamp;
use serde_json::{Value, json};
use weir_core::space::Space;
use weir_engine::{Report, Status};

/// Each value of a dimension is paid for, and must be ASCII, so the pipeline is only a field to search by.
pub fn of_ending(stack: &str, space: &Space, report: &Report, now: Timestamp) -> Value {
    let runs = [("RunsSucceeded", Status::Succeeded), ("RunsFailed", Status::Failed), ("RunsStopped", Status::Stopped)];
    let runs = runs.map(|(name, status)| (name, u64::from(report.status == status)));
    let written = report.sinks.iter().map(|sink| sink.counts.written).sum();
    let rows = [("RowsRead", report.read), ("RowsWritten", written), ("RowsRejected", report.rejected_anywhere)];
    // A run that is continued ends again, with these rows among its counts.
    let counts: Vec<_> = runs.into_iter().chain(rows.into_iter().filter(|_| !report.can_continue)).collect();
    let metrics: Vec<_> = counts.iter().map(|(name, _)| json!({"Name": name, "Unit": "Count"})).collect();
    let directive = json!({"Namespace": "weir", "Dimensions": [["Stack"]], "Metrics": metrics});
    let mut line = json!({
        "_aws": {"Timestamp": now.as_millisecond(), "CloudWatchMetrics": [directive]},
        "Stack": stack,
        "space": space,
        "pipeline": report.pipeline,
        "run": report.run,
        "error": report.error,
    });
    counts.into_iter().for_each(|(name, count)| line[name] = count.into());
    line
}
