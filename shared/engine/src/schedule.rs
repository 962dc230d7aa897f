//! The schedule stage: starts a run or continues the last one, under a new epoch.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use sha2::{Digest, Sha256};
use weir_connectors::{Counts, Destination, lookup_warnings, source_stamp};
use weir_core::mistake::Mistakes;
use weir_core::plan::{Params, Pipeline, Plan};
use weir_core::space::Space;
use weir_core::{Class, Error, Result, limits};

use crate::history::Versioned;
use crate::run::{SourceState, remark};
use crate::{Engine, Job, Report, Run, Shelf, SinkReport, Status, Ticket, format, host, keys};

pub struct Start {
    pub pipeline: Pipeline,
    pub space: Space,
    pub params: Params,
    /// Abandon a run that was cut short, in place of continuing it.
    pub fresh: bool,
}

/// Why nothing ran.
#[derive(Debug)]
pub enum Refusal {
    /// The pipeline or a parameter is wrong.
    Mistakes(Mistakes),
    /// The pipeline is running already, or something that it needs cannot be reached.
    Other(Error),
}

impl Refusal {
    pub(crate) fn redacted(self, plan: &weir_core::plan::Plan) -> Self {
        if let Self::Other(error) = self { Self::Other(plan.redactor.redact_error(error)) } else { self }
    }
}

impl Engine {
    pub async fn schedule(&self, start: &Start) -> Result<Job, Refusal> {
        let Start { pipeline, space, .. } = start;
        loop {
            let (mut lease, mut last) = self.latest(space, &pipeline.name).await?;
            if let Some(last) = last.as_ref().map(|last| &last.value)
                && last.report.status == Status::Running
                && self.host.is_driving(last).await?
            {
                return Err(already_running(last).into());
            }
            let new = self.new_run(start, last.as_ref().map(|last| &last.value), lease.value.last_success).await?;
            let mut run = match last.take_if(|last| !start.fresh && last.value.is_continued_by(&new)) {
                Some(Versioned { version, value }) => Versioned { version, value: value.continued(&new) },
                None => Versioned { version: 0, value: new },
            };
            let plan = pipeline.plan(&host::inputs(&*self.host, space, pipeline, &run.value).await?)?;
            if run.version == 0 {
                run.value.take_in(&plan);
                remark(&mut run.value.report.warnings, lookup_warnings(&plan));
            } else if run.value.segments == 0 {
                run.value.source_stamp = source_stamp(&plan);
            } else if run.value.source_stamp != source_stamp(&plan) {
                return Err(source_changed(&run.value).into());
            }
            let ticket = Ticket::of(space, &run.value);
            lease.value.run = ticket.run.clone();
            let mut abandoned = last.filter(|last| last.value.is_unfinished());
            let surprise = abandoned.as_ref().filter(|last| !start.fresh && last.value.report.read > 0);
            run.value.report.warnings.extend(surprise.map(|last| not_continued(&last.value)));
            let mut writes =
                vec![run.put(keys::run(space, &ticket.run)), lease.put(keys::pipeline(space, &pipeline.name))];
            if let Some(abandoned) = &mut abandoned {
                abandoned.value.abandon(&run.value);
                writes.push(abandoned.put(keys::run(space, &abandoned.value.report.run)));
            }
            if self.store.commit(writes).await? {
                if let Some(abandoned) = abandoned {
                    self.clear_away(&Ticket::of(space, &abandoned.value)).await;
                }
                if run.version > 0 {
                    tracing::info!("continuing the run {}, which was cut short", ticket.run);
                }
                return Ok(Job::new(self, ticket, plan, Versioned { version: run.version + 1, ..run }));
            }
        }
    }

    /// Refuses a start that repeats the run under way. For a host that makes any other start wait its turn.
    pub async fn refuse_repeat(&self, start: &Start) -> Result<()> {
        match self.latest(&start.space, &start.pipeline.name).await?.1.map(|last| last.value) {
            Some(last) if last.report.status == Status::Running && last.params == start.params => {
                Err(already_running(&last))
            }
            _ => Ok(()),
        }
    }

    /// Gives the run to the next epoch, so that a new execution can take it on. Safe to repeat.
    pub async fn hand_over(&self, ticket: &Ticket) -> Result<Run> {
        loop {
            let mut run = self.stored_run(ticket).await?;
            if run.value.report.status != Status::Running || run.value.epoch == ticket.epoch + 1 {
                return Ok(run.value);
            }
            ticket.check(&run.value)?;
            (run.value.epoch, run.value.claimed_at) = (ticket.epoch + 1, self.host.now());
            if self.store.commit(vec![run.put(keys::run(&ticket.space, &ticket.run))]).await? {
                return Ok(run.value);
            }
        }
    }

    /// A pipeline's epochs rise from run to run, so the ledger can tell a straggler of any earlier one. They keep up
    /// with the clock, so that a store restored from a backup is not taken for one.
    pub(crate) async fn new_run(
        &self,
        start: &Start,
        last: Option<&Run>,
        last_success: Option<jiff::Timestamp>,
    ) -> Result<Run> {
        let (needs, shelf, mut vars) =
            (start.pipeline.needs(None), Shelf::variables(&*self.store, &start.space), BTreeMap::new());
        for name in &needs.vars {
            vars.extend(shelf.get(name).await?.map(|value| (name.clone(), value)));
        }
        if format::encode(&(&start.params, &vars)).len() > limits::PARAMS_BYTES {
            let limit = limits::PARAMS_BYTES / 1024;
            return Err(Error::fail(format!("the parameters and variables are larger than {limit} KB")));
        }
        let (same, now) = (start.pipeline.fingerprint(), self.now());
        let env = host::environment(&*self.host, &needs);
        let digest = Sha256::digest(format::encode(&(same, &start.params, env)));
        Ok(Run {
            report: Report {
                run: keys::new_id(now),
                pipeline: start.pipeline.name.clone(),
                started_at: now,
                ..Report::default()
            },
            epoch: last.map_or(1, |last| last.epoch + 1).max(now.as_millisecond() as u64),
            claimed_at: now,
            digest: hex::encode(digest),
            params: start.params.clone(),
            vars,
            last_success,
            ..Run::default()
        })
    }

    /// To the millisecond, which is as much as a report needs.
    pub(crate) fn now(&self) -> jiff::Timestamp {
        let now = self.host.now();
        jiff::Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
    }
}

fn already_running(run: &Run) -> Error {
    Error::fail(format!("the pipeline `{}` is already running, as {}", run.report.pipeline, run.report.run))
}

fn not_continued(run: &Run) -> String {
    format!(
        "the run {} was cut short, and is not continued: it is too old, or its file, parameters or environment differ; \
         an `insert` sink gets the rows that it wrote again",
        run.report.run
    )
}

fn source_changed(run: &Run) -> Error {
    Error::fail(format!(
        "the run {} was cut short, and its source's file or database has changed since, so it cannot be continued; \
         `--fresh` abandons it and reads the source from its start",
        run.report.run
    ))
}

impl Run {
    fn take_in(&mut self, plan: &Plan) {
        self.parallel = plan.parallel;
        self.source_stamp = source_stamp(plan);
        self.holds_back = Destination::all(plan).iter().any(Destination::is_held_back);
        self.report.sinks =
            plan.sinks.iter().map(|sink| SinkReport { name: sink.name.clone(), counts: Counts::default() }).collect();
    }

    /// Its process died, or it gave up on a service that was down.
    fn is_unfinished(&self) -> bool {
        self.report.status == Status::Running || self.report.can_continue
    }

    fn is_continued_by(&self, new: &Self) -> bool {
        let age = new.claimed_at.duration_since(self.report.started_at).unsigned_abs();
        self.is_unfinished() && self.digest == new.digest && age < limits::RUN_AGE
    }

    fn continued(mut self, new: &Self) -> Self {
        if matches!(&self.source, SourceState::Failed(error) if error.class == Class::Retry) {
            self.source = SourceState::Reading;
        }
        let report =
            Report { status: Status::Running, error: None, can_continue: false, ended_at: None, ..self.report };
        Self { report, epoch: new.epoch, claimed_at: new.claimed_at, ..self }
    }

    fn abandon(&mut self, successor: &Self) {
        if self.report.status == Status::Running {
            self.report.status = Status::Failed;
            self.report.error =
                Some(format!("the run was cut short, and {} started afresh in its place", successor.report.run));
            self.report.ended_at = Some(successor.claimed_at);
        }
        self.report.can_continue = false;
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Mistakes> for Refusal {
    fn from(mistakes: Mistakes) -> Self {
        Self::Mistakes(mistakes)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        if let Refusal::Other(error) = refusal { error } else { Self::fail(refusal) }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mistakes(mistakes) => mistakes.fmt(f),
            Self::Other(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}
