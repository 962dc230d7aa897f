//! Writes a segment to one database, exactly once: the ledger moves in the transaction that holds the rows.

use weir_connectors::{Counts, Ledger, Sink};
use weir_core::{Class, Error, Result};

use super::scope::{self, Verdict};
use crate::Ticket;
use crate::segment::{Output, Segment};

pub struct Committer<'a> {
    pub sink: &'a mut dyn Sink,
    pub ticket: &'a Ticket,
    pub segment: &'a Segment,
    pub outputs: &'a [&'a Output],
}

impl Committer<'_> {
    /// Commits what the verdict allows and the ledger lacks, and gives the run's counts for each output.
    ///
    /// All chunks go together. If they are refused, half as many do, until the refused chunk stands alone.
    /// Then the verdict is moved back to before it.
    pub async fn commit(mut self, verdict: &mut Verdict) -> Result<Vec<Counts>> {
        let mut at_once = usize::MAX;
        loop {
            let ledger = self.begin().await?;
            let ends = self.segment.chunk_ends.iter().copied();
            let chunks: Vec<_> =
                ends.filter(|end| (ledger.done + 1..=verdict.through).contains(end)).take(at_once).collect();
            let Some(&through) = chunks.last() else { return self.sink.undo().await.map(|()| ledger.counts) };
            let refusal = match self.move_to(&ledger, through).await {
                Ok(counts) if through == verdict.through => return Ok(counts),
                Ok(_) => continue,
                Err(error) if error.class == Class::Reject => error,
                Err(error) => return Err(error),
            };
            self.sink.undo().await?;
            at_once = chunks.len() / 2;
            if at_once == 0 {
                let error = self.explain(ledger.done, through, refusal).await?;
                *verdict = Verdict { through: ledger.done, seen: ledger.done, failure: Some(error) };
                let refused = |output: &Output| scope::rejected(output.rows.between(ledger.done, through).len() as u64);
                return Ok(self.counts(&ledger, refused));
            }
        }
    }

    /// Starts a transaction, and gives the ledger as it stands for this run.
    async fn begin(&mut self) -> Result<Ledger> {
        let (found, Ticket { run, epoch, .. }) = (self.sink.begin().await?, self.ticket);
        if found.epoch > *epoch {
            return Err(self.ticket.superseded());
        }
        let (done, counts) = match found.run == *run {
            true => (found.done, found.counts),
            false => (0, vec![Counts::default(); self.outputs.len()]),
        };
        if done < self.segment.start {
            return Err(Error::fail(format!(
                "the database has lost rows that this run wrote: its ledger is at row {done}, and the run at row {}; \
                 was it restored, or is it another one? `--fresh` starts a new run",
                self.segment.start
            )));
        }
        Ok(Ledger { epoch: *epoch, run: run.clone(), done, counts })
    }

    async fn move_to(&mut self, ledger: &Ledger, through: u64) -> Result<Vec<Counts>> {
        self.write(ledger.done, through).await?;
        let counts = self.counts(ledger, |output| scope::count(self.segment, output, ledger.done, through));
        let moved = Ledger { done: through, counts, ..ledger.clone() };
        self.sink.commit(&moved).await.map(|()| moved.counts)
    }

    async fn write(&mut self, after: u64, through: u64) -> Result<()> {
        for (index, Output { rows, .. }) in self.outputs.iter().enumerate() {
            self.sink.write(index, &rows.batch.slice(rows.between(after, through))).await?;
        }
        Ok(())
    }

    fn counts(&self, ledger: &Ledger, more: impl Fn(&Output) -> Counts) -> Vec<Counts> {
        let mut counts = ledger.counts.clone();
        counts.iter_mut().zip(self.outputs).for_each(|(counts, output)| *counts += more(output));
        counts
    }

    /// Finds the first row of a refused chunk that the database will not take, in transactions that are all undone.
    async fn explain(&mut self, after: u64, through: u64, refusal: Error) -> Result<Error> {
        let (mut taken, mut refused, mut first) = (after, through + 1, None);
        while taken + 1 < refused {
            let middle = taken.midpoint(refused);
            self.sink.begin().await?;
            match self.write(after, middle).await {
                Ok(()) => taken = middle,
                Err(error) if error.class == Class::Reject => (refused, first) = (middle, Some(error)),
                Err(error) => return Err(error),
            }
            self.sink.undo().await?;
        }
        let chunk = format!("rows {} to {through}", after + 1);
        Ok(Error::reject(match first {
            Some(error) => {
                format!("the database refused row {refused}, so its chunk ({chunk}) was rolled back: {error}")
            }
            // A deferred constraint is checked only at the commit.
            None => format!("the database refused the chunk of {chunk}: {refusal}"),
        }))
    }
}
