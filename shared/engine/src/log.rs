//! A run's log: each step, with the count and a sample of the rows into and out of it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use weir_core::plan::Plan;
use weir_core::rows::{Batch, write_json_lines};
use weir_core::space::Space;
use weir_core::wording::excerpt;
use weir_core::{Result, limits};

use crate::segment::Segment;
use crate::{Engine, Job, Report, Run};

const SAMPLE_ROWS: usize = 3;
const SAMPLE_CHARS: usize = 2000;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Log {
    pub report: Report,
    /// How often it was cut short and continued.
    pub continuations: u32,
    pub steps: Vec<StepLog>,
    /// By its scripts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub printed: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct StepLog {
    pub step: String,
    /// As it stands in the pipeline file.
    pub text: String,
    #[serde(flatten)]
    pub trace: Trace,
}

/// What one step did to some rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Trace {
    #[serde(flatten)]
    pub flow: Flow,
    /// The first rows, as JSON that may be cut short.
    pub sample_in: Vec<String>,
    pub sample_out: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Flow {
    #[serde(rename = "in")]
    pub rows_in: u64,
    #[serde(rename = "out")]
    pub rows_out: u64,
    pub rejected: u64,
}

impl Trace {
    pub(crate) fn before(rows: &Batch, plan: &Plan) -> Self {
        let flow = Flow { rows_in: rows.len as u64, ..Flow::default() };
        Self { flow, sample_in: sample(rows, plan), sample_out: Vec::new() }
    }

    pub(crate) fn after(self, rows: &Batch, rejected: usize, plan: &Plan) -> Self {
        let flow = Flow { rows_out: rows.len as u64, rejected: rejected as u64, ..self.flow };
        Self { flow, sample_out: sample(rows, plan), ..self }
    }
}

fn sample(rows: &Batch, plan: &Plan) -> Vec<String> {
    let mut lines = String::new();
    write_json_lines(&rows.slice(0..rows.len.min(SAMPLE_ROWS)), &plan.context.zone, &mut lines);
    lines.lines().map(|line| excerpt(&plan.redactor.redact(line), SAMPLE_CHARS).into()).collect()
}

/// Those of the pipeline's steps, and then of each sink's, with their places. A `per: run` script's rows go in at the
/// end of one leg, and come out at the start of the next.
fn traces<'a>(segment: &'a Segment, plan: &Plan) -> impl Iterator<Item = (usize, &'a Trace)> + use<'a> {
    let places = plan.legs()[segment.leg].first_step.saturating_sub(1)..limits::LOGGED_STEPS;
    places.zip(segment.passages().flat_map(|passage| &passage.traces))
}

impl Run {
    pub(crate) fn add_flows(&mut self, segment: &Segment, plan: &Plan) {
        for (index, Trace { flow: more, .. }) in traces(segment, plan) {
            self.flows.resize(self.flows.len().max(index + 1), Flow::default());
            let flow = &mut self.flows[index];
            flow.rows_in += more.rows_in;
            flow.rows_out += more.rows_out;
            flow.rejected += more.rejected;
        }
    }
}

impl Job {
    /// The blob of the run's log, which is stored anew if this segment has the first rows into or out of a step.
    pub(crate) async fn log_with(&self, segment: &Segment) -> Result<Option<String>> {
        let run = self.run();
        let is_first = |(index, Trace { flow, .. }): (usize, &Trace)| match run.flows.get(index) {
            Some(before) => (before.rows_in == 0 && flow.rows_in > 0) || (before.rows_out == 0 && flow.rows_out > 0),
            None => true,
        };
        if !traces(segment, &self.plan).any(is_first) {
            return Ok(run.log);
        }
        let steps = self.plan.steps.iter().chain(self.plan.sinks.iter().flat_map(|sink| &sink.steps));
        let mut logs: Vec<StepLog> = match &run.log {
            Some(key) => self.engine.decoded(key).await?,
            None => steps
                .map(|it| StepLog {
                    step: it.label.clone(),
                    text: self.plan.redactor.redact(&it.text),
                    ..StepLog::default()
                })
                .collect(),
        };
        for (index, new) in traces(segment, &self.plan) {
            let trace = &mut logs[index].trace;
            for (sample, new) in [(&mut trace.sample_in, &new.sample_in), (&mut trace.sample_out, &new.sample_out)] {
                sample.extend(new.iter().take(SAMPLE_ROWS - sample.len()).cloned());
            }
        }
        self.keep("log", &logs).await.map(Some)
    }
}

impl Engine {
    /// Its steps are gone once its rejected rows are.
    pub async fn log(&self, space: &Space, run: &str) -> Result<Log> {
        let run = self.run_named(space, run).await?.value;
        let mut steps: Vec<StepLog> = match run.log.as_ref().filter(|_| !self.has_expired(&run)) {
            Some(key) => self.decoded(key).await?,
            None => Vec::new(),
        };
        steps.iter_mut().zip(&run.flows).for_each(|(step, flow)| step.trace.flow = *flow);
        let printed = if self.has_expired(&run) { Vec::new() } else { self.printed(&run.printed).await? };
        Ok(Log { report: self.report(&run).await?, continuations: run.continuations, steps, printed })
    }
}
