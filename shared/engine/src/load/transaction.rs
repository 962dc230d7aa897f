//! Writes segments to one destination, exactly once: its ledger moves in the transaction that holds the rows.

use weir_connectors::{Counts, Ledger, Parcel};
use weir_core::{Error, Result};

use super::account::Account;
use super::keep::Keeper;
use super::outlet::Outlet;
use super::probe::Probe;
use super::send::Sending;
use crate::Job;
use crate::rejects::RejectsBlob;

pub struct Transaction<'a> {
    job: &'a Job,
    pub outlet: &'a mut Outlet,
    /// As it will be committed.
    pub ledger: Ledger,
    /// It had heard of this run before.
    pub is_known: bool,
    /// Each savepoint also tests the constraints that wait for the commit.
    is_strict: bool,
    is_changed: bool,
}

impl<'a> Transaction<'a> {
    /// The ledger must have come at least to position `expected`.
    pub async fn begin(job: &'a Job, outlet: &'a mut Outlet, expected: u64, is_strict: bool) -> Result<Self> {
        let (found, ticket) = (outlet.sink(job).await?.begin().await?, &job.ticket);
        if found.epoch > ticket.epoch {
            return Err(ticket.superseded());
        }
        let found = outlet.drafted.take().unwrap_or(found);
        let is_known = found.run == ticket.run;
        let counts = outlet.destination.sinks.iter().map(|sink| Counts::of(&job.plan.sinks[*sink])).collect();
        let ledger = if is_known { found } else { Ledger { run: ticket.run.clone(), counts, ..Ledger::default() } };
        if ledger.done < expected {
            return Err(Error::fail(format!(
                "the database has lost rows that this run wrote: its ledger is at row {}, and the run at row {expected}; \
                 was it restored, or is it another one? `--fresh` starts a new run",
                ledger.done
            )));
        }
        Ok(Self {
            job,
            outlet,
            ledger: Ledger { epoch: ticket.epoch, ..ledger },
            is_known,
            is_strict,
            is_changed: false,
        })
    }

    pub async fn clear(&mut self) -> Result<()> {
        self.is_changed = true;
        self.outlet.sink(self.job).await?.clear().await
    }

    /// Writes the rows that the ledger lacks and the verdict allows. `parcels` are the segment's, as they were fitted.
    /// Gives false if some are left, because it is time to save what cannot be undone.
    pub async fn carry(&mut self, account: &mut Account<'_>, parcels: &[Parcel], keeper: &mut Keeper) -> Result<bool> {
        let (sinks, segment) = (self.outlet.destination.sinks.clone(), account.segment);
        match self.ledger.rejects.get(&account.index) {
            Some(key) => {
                account.adopt(self.job.engine.decoded::<RejectsBlob>(key).await?.losses, &sinks, self.ledger.done)
            }
            None if !self.outlet.destination.is_held_back => account.adopt(Vec::new(), &sinks, self.ledger.done),
            None => {}
        }
        let (after, losses) = (self.ledger.done.clamp(segment.start, segment.end()), account.loss_count());
        let (reached, halt) = match self.outlet.destination.can_undo() {
            true => (self.write(account, parcels, after).await?, None),
            false => self.send(account, &parcels[0], after).await?,
        };
        account.reach(&sinks, reached);
        if reached > after || account.loss_count() > losses {
            self.ledger
                .counts
                .iter_mut()
                .zip(&sinks)
                .for_each(|(it, sink)| *it += account.counts(*sink, (after, reached)));
            self.ledger.rejects.retain(|_, _| self.outlet.destination.is_held_back);
            (self.ledger.done, self.ledger.rejected_rows, self.is_changed) = (reached, account.rejected_rows(), true);
            if !account.is_as_counted() {
                self.ledger.rejects.extend(keeper.store(self.job, account).await?.map(|key| (account.index, key)));
            }
        }
        let Some(error) = halt else { return Ok(reached >= account.verdict().through) };
        self.end().await?;
        self.outlet.is_hopeless = true;
        Err(error)
    }

    async fn write(&mut self, account: &mut Account<'_>, parcels: &[Parcel], after: u64) -> Result<u64> {
        let (sinks, stride, scope) = (self.outlet.destination.sinks.clone(), self.outlet.stride, self.job.plan.scope);
        let mut probe = Probe::new(self.outlet.sink(self.job).await?, &sinks, account, parcels, stride, self.is_strict);
        let reached = probe.write(account, scope, after).await?;
        let (unmatched, stride) = (probe.unmatched, probe.stride);
        self.outlet.stride = stride;
        for (counts, unmatched) in self.ledger.counts.iter_mut().zip(unmatched) {
            *counts += Counts { unmatched: Some(unmatched), ..Counts::default() };
        }
        Ok(reached)
    }

    /// A refusal costs only its row. Gives how far it came, and the error that stopped it.
    async fn send(&mut self, account: &mut Account<'_>, parcel: &Parcel, after: u64) -> Result<(u64, Option<Error>)> {
        if after == account.segment.end() {
            return Ok((after, None));
        }
        let (rows, sink, parallel) = (&parcel.rows, self.outlet.destination.sinks[0], self.job.plan.parallel);
        let courier = self.outlet.sink(self.job).await?.courier().expect("a sink that cannot undo has a courier");
        let mut sending =
            Sending { courier, rows, sink, parallel, next: rows.between(0, after).end + self.ledger.sent };
        let (halt, next) = (sending.send(account).await, sending.next);
        let furthest =
            rows.positions[..next].last().map_or(after, |last| after.max(*last)).max(account.verdict().through);
        let reached = rows.positions.get(next).map_or(furthest, |unsent| furthest.min(unsent - 1));
        let sent = next - rows.between(0, reached).end;
        self.is_changed |= sent != std::mem::replace(&mut self.ledger.sent, sent);
        Ok((reached, halt))
    }

    /// Commits, if there is anything to.
    pub async fn end(&mut self) -> Result<()> {
        let sink = self.outlet.sink(self.job).await?;
        if std::mem::take(&mut self.is_changed) { sink.commit(&self.ledger).await } else { sink.undo().await }
    }

    pub async fn undo(&mut self) -> Result<()> {
        self.outlet.sink(self.job).await?.undo().await
    }
}
