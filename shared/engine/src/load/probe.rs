//! Finds the rows that a database refuses. Rows go many at a time under a savepoint; if they are refused, half as
//! many do, or those before the row that the database names, until the refused row or chunk stands alone.

use std::collections::BTreeSet;

use weir_connectors::{Parcel, Sink};
use weir_core::plan::Scope;
use weir_core::{Class, Error, Result};

use super::account::Account;
use super::scope;

/// How many source rows to send at once. More take fewer round trips, but the work on those before a refused one is
/// wasted. For a given gap between refusals, the sum of the two is least at √(2 × overhead × gap).
#[derive(Clone, Copy, Default)]
pub struct Stride {
    /// `None` before the first refusal.
    gap: Option<u64>,
    since_refusal: u64,
}

impl Stride {
    /// The rows that a database takes in the time of an attempt's round trips.
    const OVERHEAD: u64 = 500;

    fn rows(self) -> u64 {
        self.gap
            .map(|gap| gap.max(self.since_refusal))
            .map_or(u64::MAX, |gap| (2 * Self::OVERHEAD * gap).isqrt().min(gap))
    }

    fn meet_refusal(&mut self) {
        let since = std::mem::take(&mut self.since_refusal);
        self.gap = Some(self.gap.map_or(since, |gap| gap.midpoint(since)));
    }
}

pub struct Probe<'a> {
    sink: &'a mut dyn Sink,
    /// For each output.
    outputs: Vec<Output>,
    is_strict: bool,
    pub stride: Stride,
    /// For each output.
    pub unmatched: Vec<u64>,
}

struct Output {
    /// Its place in the plan.
    sink: usize,
    /// The rows that were rejected before, and the others.
    lost: BTreeSet<usize>,
    parcel: Parcel,
}

struct Refused {
    /// The sink whose rows it was, by its place in the plan.
    sink: usize,
    error: Error,
    /// Of the row, if the database has named it.
    position: Option<u64>,
}

impl<'a> Probe<'a> {
    pub fn new(
        sink: &'a mut dyn Sink,
        sinks: &[usize],
        account: &Account<'_>,
        parcels: &[Parcel],
        stride: Stride,
        is_strict: bool,
    ) -> Self {
        let output = |(&sink, parcel): (&usize, &Parcel)| {
            let (lost, Parcel { rows, groups }) = (account.lost(sink), parcel.clone());
            let rows = if lost.is_empty() { rows } else { rows.retain(|row| !lost.contains(&row)) };
            Output { sink, lost, parcel: Parcel { rows, groups } }
        };
        let outputs = sinks.iter().zip(parcels).map(output).collect();
        Self { sink, outputs, is_strict, stride, unmatched: vec![0; sinks.len()] }
    }

    /// Writes the rows past position `after`, as far as the verdict allows after each refusal. Gives how far that is.
    pub async fn write(&mut self, account: &mut Account<'_>, scope: Scope, mut after: u64) -> Result<u64> {
        let all = scope::units(scope, account.segment, after);
        let mut units = &all[..all.partition_point(|end| *end <= account.verdict().through)];
        // So many of the next units were refused together, and the database may have named the last.
        let (mut suspects, mut is_named) = (0_usize, false);
        while !units.is_empty() {
            let count = match suspects {
                0 => units.partition_point(|end| end - after <= self.stride.rows()).max(1),
                2.. if is_named => suspects - 1,
                _ => suspects.div_ceil(2),
            };
            let through = units[count - 1];
            match self.attempt(after, through, true).await? {
                None => {
                    self.stride.since_refusal += through - after;
                    (after, units, suspects) = (through, &units[count..], suspects.saturating_sub(count));
                }
                Some(Refused { position, .. }) if count > 1 => {
                    let named = position.map(|position| units.partition_point(|end| *end < position) + 1);
                    (suspects, is_named) = (named.unwrap_or(count), named.is_some());
                }
                Some(refused) => {
                    self.refuse(account, scope, (after, through), refused).await?;
                    let allowed = account.verdict().through;
                    (units, suspects) = (&units[1..units.partition_point(|end| *end <= allowed).max(1)], 0);
                    after = if through <= allowed { through } else { after };
                }
            }
        }
        Ok(after)
    }

    /// Writes these source rows to every output, or to none if they are refused or not `to_keep`.
    async fn attempt(&mut self, after: u64, through: u64, to_keep: bool) -> Result<Option<Refused>> {
        let parcels: Vec<_> = self.outputs.iter().map(|output| output.parcel.between(after, through)).collect();
        let Some(mut at) = parcels.iter().position(|parcel| !parcel.is_empty()) else { return Ok(None) };
        self.sink.mark(self.is_strict).await?;
        let (mut unmatched, mut done) = (self.unmatched.clone(), Ok(()));
        for (output, parcel) in parcels.iter().enumerate().filter(|(_, parcel)| !parcel.is_empty()) {
            (at, done) = (output, self.sink.write(output, parcel).await.map(|more| unmatched[output] += more));
            if done.is_err() {
                break;
            }
        }
        if done.is_ok() && to_keep {
            done = self.sink.keep().await;
        }
        match done {
            Err(error) if error.class != Class::Reject => Err(error),
            Ok(()) if to_keep => {
                self.unmatched = unmatched;
                Ok(None)
            }
            done => {
                let (sink, positions) = (self.outputs[at].sink, &parcels[at].rows.positions);
                let refused = |error: Error| Refused {
                    sink,
                    position: error.row.and_then(|row| positions.get(row).copied()),
                    error,
                };
                match (self.sink.revert().await, done.err()) {
                    (Err(failed), Some(refusal)) if failed.class == Class::Fail => Err(Error::fail(format!(
                        "the database refused a row, and undid the whole transaction for it, as SQLite's `ROLLBACK` \
                         does where `ABORT` would not: {refusal}"
                    ))),
                    (reverted, refusal) => reverted.map(|()| refusal.map(refused)),
                }
            }
        }
    }

    async fn refuse(
        &mut self,
        account: &mut Account<'_>,
        scope: Scope,
        unit: (u64, u64),
        refused: Refused,
    ) -> Result<()> {
        let Refused { sink, error, position } = self.narrow(unit, refused).await?;
        let row = position.map_or("a row".into(), |position| format!("row {position}"));
        let reason = match scope {
            Scope::Chunk => format!(
                "the database refused {row}, so its chunk (rows {} to {}) was rolled back \
                 (`transaction: row` rejects only that row): {error}",
                unit.0 + 1,
                unit.1
            ),
            Scope::Row | Scope::Run => format!("the database refused {row}: {error}"),
        };
        self.outputs.iter().for_each(|output| account.refuse(output.sink, &output.lost, unit, sink, &reason));
        self.stride.meet_refusal();
        Ok(())
    }

    /// Finds the first row of a refused unit that the database will not take. A deferred constraint does not tell.
    async fn narrow(&mut self, (after, through): (u64, u64), mut refused: Refused) -> Result<Refused> {
        let (mut taken, mut first) = (after, through);
        while taken + 1 < first && refused.position.is_none() {
            let middle = taken.midpoint(first);
            match self.attempt(after, middle, false).await? {
                None => taken = middle,
                Some(again) => (first, refused) = (middle, again),
            }
        }
        let is_sure = !self.is_strict || first < through || after + 1 == through;
        Ok(Refused { position: refused.position.or(is_sure.then_some(first)), ..refused })
    }
}
