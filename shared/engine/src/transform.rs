//! The transform stage: one segment in; out come the rows for each sink, and the rejected rows.

use weir_core::expr::{Checker, Schema};
use weir_core::mistake::Mistakes;
use weir_core::plan::Plan;
use weir_core::rows::{Batch, Reject, Rows};
use weir_core::step::Step;
use weir_core::{Error, Result};

use crate::job::compute;
use crate::segment::{Output, Segment};
use crate::{Job, keys};

impl Job {
    /// Does nothing if that segment has been transformed already.
    pub async fn transform(&self, index: u64) -> Result<()> {
        let Some(queued) =
            self.run().queue.into_iter().find(|segment| segment.index == index && !segment.is_transformed)
        else {
            return Ok(());
        };
        let Some(bytes) = self.blob(&queued.blob).await? else { return Ok(()) };
        let (plan, key) = (self.plan.clone(), keys::fresh_blob(&self.ticket, "segment"));
        self.engine
            .blobs
            .put(&key, compute(move || transform(&plan, Segment::decode(&bytes)?).encode()).await?)
            .await?;
        let published = self.update(|run| {
            let segment = run.queue.iter_mut().find(|segment| segment.blob == queued.blob)?;
            (segment.blob, segment.is_transformed) = (key.clone(), true);
            Some(Vec::new())
        });
        if published.await? {
            self.discard(&queued.blob).await;
        }
        Ok(())
    }
}

pub(crate) fn transform(plan: &Plan, mut segment: Segment) -> Segment {
    let reached = apply(plan, &plan.steps, std::mem::take(&mut segment.rows), &mut segment.rejects);
    let outputs = reached.and_then(|rows| {
        segment.rows =
            Rows { batch: Batch { len: rows.batch.len, ..Batch::default() }, positions: rows.positions.clone() };
        let output = |sink: &weir_core::plan::Sink| {
            let mut rejects = Vec::new();
            Ok(Output { rows: apply(plan, &sink.steps, rows.clone(), &mut rejects)?, rejects })
        };
        plan.sinks.iter().map(output).collect()
    });
    match outputs {
        Ok(outputs) => segment.outputs = outputs,
        Err(mistakes) => segment.failure = Some(plan.redactor.redact_error(misfit(plan, &mistakes))),
    }
    let at_sinks = segment.outputs.iter_mut().flat_map(|output| &mut output.rejects);
    segment.rejects.iter_mut().chain(at_sinks).for_each(|reject| reject.reason = plan.redactor.redact(&reject.reason));
    segment
}

fn misfit(plan: &Plan, mistakes: &Mistakes) -> Error {
    let advice =
        if plan.source.fields.is_none() { " (`fields` can give a column and its type beforehand)" } else { "" };
    Error::fail(format!("the steps do not fit the rows read so far{advice}:\n{mistakes}"))
}

/// Checks `steps` against these rows' columns, and applies them.
pub(crate) fn apply(plan: &Plan, steps: &[Step], rows: Rows, rejects: &mut Vec<Reject>) -> Result<Rows, Mistakes> {
    // Nothing was read that could say which columns there are, so no name is wrong.
    if rows.batch.fields.is_empty() && rows.batch.len == 0 {
        return Ok(rows);
    }
    let (mut checker, mut schema) = (Checker::with_rows(&plan.context), Schema::closed(&rows.batch.fields));
    let operators: Vec<_> = steps.iter().map(|step| step.compile(&mut schema, &mut checker)).collect();
    let operators = checker.finish(operators).map_err(|mistakes| plan.document.mistakes(mistakes))?;
    Ok(operators.iter().fold(rows, |rows, operator| operator.apply(rows, &plan.context.zone, rejects)))
}
