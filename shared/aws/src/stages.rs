//! The five stages as the state machine calls them. `events/` has a sample of each payload.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::Instant;
use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Pipeline};
use weir_core::space::Space;
use weir_core::{Error, Result, json, limits};
use weir_engine::{Adjustment, Ending, Job, Loader, Report, Run, Stage, Start, Status, Ticket, next};

use crate::Stack;
use crate::error::Caught;
use crate::executions::Executions;
use crate::lambda::log_as;
use crate::stack::STAGE_TIME;

/// The state of an execution. It holds only ids, however large the run.
#[derive(Serialize, Deserialize)]
pub struct State {
    ticket: Ticket,
    next: Next,
    /// How many seconds the machine waits before that stage.
    #[serde(default)]
    wait: u64,
    segments: Vec<u64>,
    parallel: usize,
    /// The loads and waits of this execution so far.
    rounds: u32,
    #[serde(default, skip_serializing)]
    error: Option<Caught>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Next {
    Extract,
    Transform,
    Load,
    HandOver,
    Finish,
}

impl State {
    fn new(stack: &Stack, ticket: Ticket, run: &Run, rounds: u32) -> Self {
        let (next, segments) = match next(run) {
            Stage::Finish => (Next::Finish, Vec::new()),
            _ if rounds >= stack.execution_rounds => (Next::HandOver, Vec::new()),
            Stage::Extract => (Next::Extract, Vec::new()),
            Stage::Transform(segments) => (Next::Transform, segments),
            Stage::Load => (Next::Load, Vec::new()),
        };
        let wait = run.wait(stack.engine.host.now()).filter(|_| !matches!(next, Next::HandOver));
        let (wait, parallel) = (wait.map_or(0, |wait| wait.as_secs() + 1), run.parallel.min(limits::AWS_PARALLEL));
        tracing::info!(read = run.report.read, ?next, wait, "done");
        Self { ticket, next, wait, segments, parallel, rounds: rounds + u32::from(wait > 0), error: None }
    }
}

/// Either a pipeline to start, or the ticket of a run that needs a new execution.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    definition: Option<String>,
    /// The name of that file. Its ending tells a task's script from a pipeline file.
    file: Option<String>,
    /// The text of its rule packages, decision tables and modules, by their paths.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    space: Space,
    #[serde(default)]
    params: BTreeMap<String, Box<RawValue>>,
    #[serde(default)]
    fresh: bool,
    /// What is done to the pipeline's watermark before it starts.
    watermark: Option<Adjustment>,
    /// A run whose rejected rows are sent in place of the source's.
    replay: Option<String>,
    hand_over: Option<Ticket>,
}

#[derive(Serialize)]
pub struct Started {
    #[serde(flatten)]
    report: Report,
    execution: String,
}

#[derive(Deserialize)]
pub struct Item {
    ticket: Ticket,
    segment: u64,
}

type ReadFile = fn(&str) -> Result<String, String>;

/// `open` compiles scripts. It is handed in so that no other function depends on the compiler.
pub async fn schedule(
    stack: &Stack,
    request: Request,
    open: fn(Definition, ReadFile) -> Result<Pipeline, Mistakes>,
) -> Result<Started> {
    let run = match (request.hand_over, request.definition) {
        (Some(ticket), None) => hand_over(stack, &ticket).await?,
        (None, Some(text)) => {
            let stem = request.file.as_deref().map(Path::new).and_then(Path::file_stem);
            let default_name = stem.map(|stem| stem.to_string_lossy().into());
            let label = request.file.unwrap_or_else(|| "pipeline".into());
            let definition = Definition { label, text, default_name, files: request.files, ..Definition::default() };
            let missing = |path: &str| Err(format!("{path} is not among the `files` that came with the pipeline"));
            let pipeline = open(definition, missing).map_err(Error::fail)?;
            let as_text = |value: &RawValue| (value.get() != "null").then(|| json::unquoted(value.get()).into_owned());
            let params = request.params.into_iter().map(|(name, value)| (name, as_text(&value))).collect();
            let asked = Start { params, fresh: request.fresh, ..Start::new(pipeline, request.space) };
            if let Some(adjustment) = &request.watermark {
                stack.engine.adjust_watermarks(&asked.space, &asked.pipeline.name, adjustment).await?;
            }
            match request.replay {
                Some(run) => start(stack, &stack.engine.as_replay(asked, &run).await?.0).await?,
                None => start(stack, &asked).await?,
            }
        }
        _ => return Err(Error::fail("the payload needs `definition`, the text of a pipeline file")),
    };
    Ok(Started { execution: Executions::arn(&run)?, report: run.report })
}

async fn start(stack: &Stack, start: &Start) -> Result<Run> {
    let job = stack.engine.schedule(start).await?;
    log_as(&job.ticket.run);
    let launched = match job.share(&start.pipeline.definition).await {
        Ok(()) => launch(stack, &start.space, &job.run()).await,
        failed => failed,
    };
    if let Err(error) = &launched {
        // Nothing drives the run, so it is ended here, and the pipeline is free at once.
        stack.engine.finish(&job.ticket, Some(&job), Ending::Caught(error.clone())).await?;
    }
    launched.map(|()| job.run())
}

async fn hand_over(stack: &Stack, ticket: &Ticket) -> Result<Run> {
    log_as(&ticket.run);
    let run = stack.engine.hand_over(ticket).await?;
    if run.report.status == Status::Running {
        launch(stack, &ticket.space, &run).await?;
    }
    Ok(run)
}

async fn launch(stack: &Stack, space: &Space, run: &Run) -> Result<()> {
    let state = State::new(stack, Ticket::of(space, run), run, 0);
    stack.executions.start(run, serde_json::to_string(&state).map_err(Error::fail)?).await
}

pub async fn extract(stack: &Stack, state: State) -> Result<State> {
    log_as(&state.ticket.run);
    let work = async |job: &Job| job.extract(stack.pace).await;
    let run = stack.engine.if_due(&state.ticket, |stage| *stage == Stage::Extract, work).await?;
    Ok(State::new(stack, state.ticket, &run, state.rounds))
}

pub async fn transform(stack: &Stack, Item { ticket, segment }: Item) -> Result<()> {
    log_as(&ticket.run);
    let work = async |job: &Job| job.transform(segment).await;
    stack.engine.if_due(&ticket, |stage| matches!(stage, Stage::Transform(_)), work).await?;
    tracing::info!(segment, "done");
    Ok(())
}

pub async fn load(stack: &Stack, state: State) -> Result<State> {
    log_as(&state.ticket.run);
    let deadline = Some(Instant::now() + STAGE_TIME);
    let work = async |job: &Job| Loader::new(job).load(deadline).await;
    let run = stack.engine.if_due(&state.ticket, |stage| *stage == Stage::Load, work).await?;
    Ok(State::new(stack, state.ticket, &run, state.rounds + 1))
}

pub async fn finish(stack: &Stack, state: State) -> Result<Report> {
    log_as(&state.ticket.run);
    let ending = state.error.map_or(Ending::Reached, |caught| Ending::Caught(caught.into()));
    // A hand-over that failed may have taken the next epoch already, with no execution to end it.
    let ticket = match state.next {
        Next::HandOver => Ticket::of(&state.ticket.space, &stack.engine.hand_over(&state.ticket).await?),
        _ => state.ticket,
    };
    let mut report = stack.engine.finish(&ticket, None, ending).await?;
    // A state holds at most 256 KB.
    report.summaries = report.summaries.map(|summaries| summaries.abridged());
    tracing::info!(status = ?report.status, read = report.read, error = report.error, "the run has ended");
    Ok(report)
}
