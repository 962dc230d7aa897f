/// What a run did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The run's id, which `weir log` and `weir rejects` take.
    pub run: String,
    /// The pipeline's name.
    pub pipeline: String,
    /// The rows that the source gave.
    pub read: u64,
    /// Those that were dropped before the sinks.
    pub filtered: u64,
    /// Those that were rejected before the sinks.
    pub rejected: u64,
    /// Those that were rejected before the sinks or at one, which is what `error_limit` counts.
    pub rejected_anywhere: u64,
    /// In the pipeline's order.
    pub sinks: Vec<SinkReport>,
    /// What may not be as it was meant.
    pub warnings: Vec<String>,
    /// The run was cut short by something other than its rows, and the same call continues it.
    pub can_continue: bool,
    json: String,
}

/// What became of the rows at one sink.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SinkReport {
    /// Its `name`, or else that of its table, dataset or file.
    pub name: String,
    /// The rows that reached it.
    pub read: u64,
    /// Those that its own steps dropped.
    pub filtered: u64,
    /// Those that it, or its own steps, refused.
    pub rejected: u64,
    /// Those that are in its destination.
    pub written: u64,
}

impl Report {
    /// All of it, with its times, notes and summaries, as `weir run --json` prints it.
    pub fn json(&self) -> &str {
        &self.json
    }

    pub(crate) fn of(report: weir_engine::Report) -> Self {
        let json = serde_json::to_string(&report).expect("a report is plain data");
        let weir_engine::Report { run, pipeline, read, filtered, rejected, rejected_anywhere, .. } = report;
        let sinks = report.sinks.into_iter().map(SinkReport::of).collect();
        let (warnings, can_continue) = (report.warnings, report.can_continue);
        Self { run, pipeline, read, filtered, rejected, rejected_anywhere, sinks, warnings, can_continue, json }
    }
}

impl SinkReport {
    fn of(weir_engine::SinkReport { name, counts, .. }: weir_engine::SinkReport) -> Self {
        Self { name, read: counts.read, filtered: counts.filtered, rejected: counts.rejected, written: counts.written }
    }
}
