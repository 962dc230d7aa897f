//! The finish stage: closes the ledgers, writes the report, and frees the pipeline.

use weir_connectors::{Counts, Destination, Ledger};
use weir_core::wording::{counted, excerpt};
use weir_core::{Class, Error, Result, limits};

use crate::run::{Lease, SourceState, remark};
use crate::{Engine, Item, Job, Key, Order, Report, Run, Stage, Status, Ticket, Write, keys, next};

/// How the driver came to `finish`.
#[derive(Clone, Debug)]
pub enum Ending {
    /// [`next`] said so.
    Reached,
    /// A stage failed.
    Caught(Error),
    Stopped,
}

/// The counts of each sink that has a ledger, or why they cannot be had.
type Closed = Vec<Result<Vec<(usize, Counts)>>>;

impl Engine {
    /// Ends the run, or gives the report that it ended with. A driver that has the `job` at hand passes it.
    pub async fn finish(&self, ticket: &Ticket, job: Option<&Job>, ending: Ending) -> Result<Report> {
        let mut closed = None;
        let report = loop {
            let mut run = self.run(ticket).await?;
            if run.value.report.status != Status::Running {
                break run.value.report;
            }
            // With nothing queued, every ledger is past all that a straggler could hold.
            if closed.is_none() && !run.value.queue.is_empty() {
                closed = Some(self.close_ledgers(ticket, job).await);
            }
            conclude(&mut run.value, &ending, closed.iter().flatten());
            run.value.report.ended_at = Some(self.now());
            let (report, mut writes) = (&run.value.report, vec![run.put(keys::run(&ticket.space, &ticket.run))]);
            if report.status == Status::Succeeded {
                let key = keys::pipeline(&ticket.space, &report.pipeline);
                let mut lease = self.read::<Lease>(&key).await?.unwrap_or_default();
                lease.value.last_success = Some(report.started_at);
                writes.push(lease.put(key));
            }
            if self.store.commit(writes).await? {
                break run.value.report;
            }
        };
        if !report.can_continue {
            self.clear_away(ticket).await;
        }
        Ok(report)
    }

    async fn close_ledgers(&self, ticket: &Ticket, job: Option<&Job>) -> Closed {
        let job = match job {
            Some(job) => job.clone(),
            None => match self.job(ticket).await {
                Ok(job) => job,
                Err(error) => return vec![Err(error)],
            },
        };
        let mut closed = Vec::new();
        for destination in Destination::all(&job.plan).iter().filter(|destination| destination.has_ledger()) {
            closed.push(close(&job, destination).await.map_err(|error| job.presentable(error)));
        }
        closed
    }

    /// Deletes what a run staged. A failure here does not change how the run ended, so it is only logged.
    pub(crate) async fn clear_away(&self, ticket: &Ticket) {
        let (partition, folder) = (keys::held(ticket), keys::staged(ticket));
        let clear = async {
            self.blobs.delete_all(&folder).await?;
            while let items = self.store.list(&partition, Order::Ascending, None, 100).await?
                && !items.is_empty()
            {
                let delete = |item: Item| Write::Delete(Key { partition: partition.clone(), name: item.name });
                self.store.commit(items.into_iter().map(delete).collect()).await?;
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = clear.await {
            tracing::warn!("cannot clear away {folder}: {error}");
        }
    }
}

/// Moves the ledger to the next epoch, so that no load of this one can still commit, and reads what arrived.
async fn close(job: &Job, destination: &Destination) -> Result<Vec<(usize, Counts)>> {
    let mut sink = job.open(destination).await?;
    let found = sink.begin().await?;
    let ledger = Ledger { epoch: found.epoch.max(job.ticket.epoch + 1), ..found };
    sink.commit(&ledger).await?;
    Ok(destination.sinks.iter().copied().zip(ledger.counts).filter(|_| ledger.run == job.ticket.run).collect())
}

fn conclude<'a>(run: &mut Run, ending: &Ending, closed: impl Iterator<Item = &'a Result<Vec<(usize, Counts)>>>) {
    let source_error = if let SourceState::Failed(error) = &run.source { Some(error.clone()) } else { None };
    let (status, error) = match (next(run), ending) {
        // All the work was done, so whatever went wrong afterwards does not matter.
        (Stage::Finish, _) => run
            .failure
            .clone()
            .or(source_error)
            .map_or((Status::Succeeded, None), |error| (Status::Failed, Some(error))),
        (_, Ending::Stopped) => (Status::Stopped, None),
        (_, Ending::Caught(error)) => (Status::Failed, Some(error.clone())),
        (_, Ending::Reached) => (Status::Failed, Some(Error::retry("the run was ended before its work was done"))),
    };
    let (is_stage_error, report) = (next(run) != Stage::Finish, &mut run.report);
    for ledger in closed {
        match ledger {
            Ok(sinks) => {
                for (index, counts) in sinks {
                    // The report may know of rejected rows too, but only the ledger of a commit whose reply was lost.
                    if counts.written > report.sinks[*index].counts.written {
                        report.sinks[*index].counts = *counts;
                    }
                }
            }
            Err(same) if Some(same) == error.as_ref() => {}
            Err(other) => {
                remark(&mut report.warnings, [format!("more rows may have been written than are counted: {other}")])
            }
        }
    }
    report.status = status;
    // A stage that fails for a wrong password, say, is no fault of the rows, and a new run would repeat those written.
    let is_worth_mending = is_stage_error && report.sinks.iter().any(|sink| sink.counts.written > 0);
    report.can_continue = error.as_ref().is_some_and(|error| error.class == Class::Retry || is_worth_mending);
    report.error = error.map(|error| excerpt(&error.message, limits::MESSAGE_CHARS).into());
    if !report.can_continue {
        let rounded =
            |(column, count): (&String, &u64)| format!("{} rounded to fit {column}", counted(*count, "value"));
        remark(&mut report.warnings, run.rounded.iter().map(rounded));
        run.queue.clear();
    }
}
