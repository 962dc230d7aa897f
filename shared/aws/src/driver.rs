//! Gives runs their executions, and ends those that have lost them.

use weir_core::plan::Definition;
use weir_core::space::Space;
use weir_core::{Error, Result};
use weir_engine::{Ending, Job, Run, Service, Status, Ticket};

use crate::Stack;
use crate::lambda::log_as;
use crate::stages::State;

pub async fn begin(stack: &Stack, job: &Job, definition: &Definition) -> Result<()> {
    log_as(&job.ticket.run);
    let launched = match job.share(definition).await {
        Ok(()) => launch(stack, &job.ticket.space, &job.run()).await,
        failed => failed,
    };
    if let Err(error) = &launched {
        // Nothing drives the run, so it is ended here, and the pipeline is free at once.
        stack.engine.finish(&job.ticket, Some(job), Ending::Caught(error.clone())).await?;
    }
    launched
}

pub async fn hand_over(stack: &Stack, ticket: &Ticket) -> Result<Run> {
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

/// The run's execution may be hours from its next stage, so a new one takes over, and goes straight to `finish`.
pub async fn interrupt(stack: &Stack, space: &Space, run: &Run) -> Result<()> {
    let input = stack.executions.input_if_running(run).await?;
    if input.is_some_and(|input| serde_json::from_str(&input).is_ok_and(|state: State| state.is_at_finish())) {
        return Ok(());
    }
    hand_over(stack, &Ticket::of(space, run)).await?;
    stack.executions.abort(run, "the run was stopped").await
}

/// The execution of this `ticket` is over. If it left its run unfinished, `why` says how that came.
pub async fn ended(stack: &Stack, ticket: &Ticket, why: Option<String>) -> Result<()> {
    log_as(&ticket.run);
    let run = stack.engine.current(&ticket.space, &ticket.run).await?;
    match why.filter(|_| run.report.status == Status::Running && run.epoch == ticket.epoch) {
        Some(why) if run.stored_pipeline().is_some() => {
            stack.engine.finish(ticket, None, Ending::Caught(Error::retry(why))).await?;
        }
        // Whoever sent its definition sends that again, and must not get a second run if this one's work was done.
        Some(why) => {
            let mut report = run.report.clone();
            (report.status, report.error, report.can_continue) = (Status::Failed, Some(why), true);
            stack.engine.host.ended(&ticket.space, &report);
        }
        None => {}
    }
    stack.or_later(Service(stack).ended(&ticket.space, &run).await).await
}
