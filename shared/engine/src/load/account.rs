//! What becomes of each row of a segment: at every sink it is written, filtered or rejected.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use weir_connectors::Counts;
use weir_core::Error;
use weir_core::plan::{Plan, Scope};
use weir_core::rows::{Faults, Reject, Rows};
use weir_core::wording::{counted, excerpt};

use super::scope::{self, Rejected, Terms, Verdict};
use crate::Cause;
use crate::segment::{Passage, Segment};

/// A chunk's rows all have the reason of the one that was refused.
const REASON_CHARS: usize = 1000;

/// A row that came through a sink's steps, and that it does not write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    position: u64,
    /// Its place among the sink's rows. `None` for a row that `when` dropped, and whose group could not be emptied.
    row: Option<usize>,
    cause: Cause,
    /// If a database refused it, the last position that was refused with it.
    refused_through: Option<u64>,
}

#[derive(Clone)]
pub struct Account<'a> {
    plan: &'a Plan,
    pub index: u64,
    pub segment: &'a Segment,
    earlier: u64,
    /// For each sink.
    pub losses: Vec<Vec<Loss>>,
    /// For each sink, the position up to which its rows are written.
    reached: Vec<u64>,
    rejected: Rejected,
    /// For a segment that was held back, how many losses it had then.
    counted_losses: Option<usize>,
}

impl<'a> Account<'a> {
    /// `earlier` source rows were rejected outside this segment.
    pub fn new(plan: &'a Plan, index: u64, segment: &'a Segment, earlier: u64) -> Self {
        let sinks = segment.outputs.len();
        let (losses, reached) = (vec![Vec::new(); sinks], vec![segment.start; sinks]);
        let mut this =
            Self { plan, index, segment, earlier, losses, reached, rejected: Rejected::new(), counted_losses: None };
        this.recount();
        this
    }

    fn recount(&mut self) {
        self.rejected = self.segment.passages().flat_map(|it| &it.rejects).map(|it| (it.position, None)).collect();
        for loss in self.losses.iter().flatten() {
            note(&mut self.rejected, loss);
        }
    }

    /// For a segment that was counted once already, so that its rejected rows are among the `earlier` ones.
    pub fn discount(&mut self) {
        self.earlier = self.earlier.saturating_sub(self.rejected.len() as u64);
        self.counted_losses = Some(self.loss_count());
    }

    pub fn loss_count(&self) -> usize {
        self.losses.iter().map(Vec::len).sum()
    }

    /// Whether its rejected rows have been stored as they are.
    pub fn is_as_counted(&self) -> bool {
        self.counted_losses == Some(self.loss_count())
    }

    /// Takes in what an earlier attempt found. For `sinks`, up to position `done`, that is all there is to know.
    pub fn adopt(&mut self, stored: Vec<Vec<Loss>>, sinks: &[usize], done: u64) {
        sinks.iter().for_each(|sink| self.losses[*sink].retain(|loss| loss.position > done));
        for (losses, stored) in self.losses.iter_mut().zip(stored) {
            let known: BTreeSet<_> = stored.iter().map(|loss| (loss.position, loss.row)).collect();
            losses.retain(|loss| !known.contains(&(loss.position, loss.row)));
            losses.extend(stored);
        }
        self.recount();
    }

    fn rows(&self, sink: usize) -> &'a Rows {
        &self.segment.outputs[sink].parcel.rows
    }

    /// The places among the sink's rows of those that it does not write.
    pub fn lost(&self, sink: usize) -> BTreeSet<usize> {
        self.losses[sink].iter().filter_map(|loss| loss.row).collect()
    }

    fn cause(&self, sink: usize, reason: &str) -> Cause {
        let reason = excerpt(&self.plan.redactor.redact(reason), REASON_CHARS).into();
        Cause { step: format!("the sink {}", self.plan.sinks[sink].name), reason }
    }

    fn lose(&mut self, sink: usize, loss: Loss) {
        note(&mut self.rejected, &loss);
        self.losses[sink].push(loss);
    }

    /// Rejects rows in this sink alone.
    pub fn reject(&mut self, sink: usize, faults: Faults) {
        for (row, fault) in faults {
            let (position, cause) = (self.rows(sink).positions[row], self.cause(sink, &fault));
            self.lose(sink, Loss { position, row: Some(row), cause, refused_through: None });
        }
    }

    /// Rejects in `sink` all that it has of these source rows, but for those that were `lost` before.
    pub fn refuse(
        &mut self,
        sink: usize,
        lost: &BTreeSet<usize>,
        (after, through): (u64, u64),
        by: usize,
        reason: &str,
    ) {
        let (parcel, cause) = (&self.segment.outputs[sink].parcel, self.cause(by, reason));
        let rows = parcel.rows.between(after, through).filter(|row| !lost.contains(row));
        let groups: BTreeSet<_> = parcel.groups.positions[parcel.groups.between(after, through)].iter().collect();
        let bare = groups.into_iter().filter(|position| parcel.rows.between(**position - 1, **position).is_empty());
        for (position, row) in rows.map(|row| (parcel.rows.positions[row], Some(row))).chain(bare.map(|it| (*it, None)))
        {
            self.lose(sink, Loss { position, row, cause: cause.clone(), refused_through: Some(through) });
        }
    }

    pub fn reach(&mut self, sinks: &[usize], done: u64) {
        sinks.iter().for_each(|sink| self.reached[*sink] = done.clamp(self.segment.start, self.segment.end()));
    }

    pub fn verdict(&self) -> Verdict {
        let terms = Terms { scope: self.plan.scope, error_limit: self.plan.error_limit, earlier: self.earlier };
        scope::decide(terms, self.segment, &self.rejected)
    }

    /// Up to here rejected rows are counted and kept. One connection may be past the row at which another stops the run.
    fn horizon(&self) -> u64 {
        let seen = if self.counted_losses.is_some() { self.segment.end() } else { self.verdict().seen };
        self.reached.iter().copied().fold(seen, u64::max)
    }

    pub fn rejected_here(&self) -> u32 {
        self.rejected.len() as u32
    }

    /// The source rows of the whole run that have been rejected.
    pub fn rejected_rows(&self) -> u64 {
        self.earlier + self.rejected.range(..=self.horizon()).count() as u64
    }

    /// Why the run goes no further.
    pub fn failure(&self) -> Option<Error> {
        let stop = self.verdict().stop?;
        let error = Error::reject(self.describe(stop, &self.causes()[&stop]));
        Some(match self.plan.error_limit {
            _ if self.plan.scope == Scope::Run && self.rejected[&stop].is_some() => error,
            Some(limit @ 2..) => {
                error.at(format_args!("`error_limit` was reached, at {}", counted(limit, "rejected row")))
            }
            _ => error,
        })
    }

    fn describe(&self, position: u64, causes: &[Cause]) -> String {
        match causes {
            // A refusal names its own row.
            [.., Cause { reason, .. }] if self.rejected[&position].is_some() => reason.clone(),
            _ => Reject { position, step: causes[0].step.clone(), reason: causes[0].reason.clone() }.to_string(),
        }
    }

    /// The first rejected rows, but for the one that fails the run.
    pub fn examples(&self, count: usize) -> Vec<String> {
        let (causes, stop) = (self.causes(), self.verdict().stop);
        let before = causes.iter().take_while(|(position, _)| stop.is_none_or(|stop| **position < stop));
        before.take(count).map(|(position, causes)| self.describe(*position, causes)).collect()
    }

    /// Of each source row that was rejected, in the order of its way through the pipeline.
    pub fn causes(&self) -> BTreeMap<u64, Vec<Cause>> {
        const MOST: usize = 10;
        let (mut causes, horizon) = (BTreeMap::<_, Vec<_>>::new(), self.horizon());
        let rejects = self.segment.passages().flat_map(|passage| &passage.rejects);
        let rejects = rejects.map(|it| (it.position, Cause { step: it.step.clone(), reason: it.reason.clone() }));
        let (refused, unfit): (Vec<_>, _) =
            self.losses.iter().flatten().partition(|loss| loss.refused_through.is_some());
        let losses = unfit.into_iter().chain(refused).map(|loss| (loss.position, loss.cause.clone()));
        for (position, cause) in rejects.chain(losses).filter(|(position, _)| *position <= horizon) {
            let known = causes.entry(position).or_default();
            known.extend((known.len() < MOST && !known.contains(&cause)).then_some(cause));
        }
        causes
    }

    /// For each of `positions`, the sinks that have a row of it to write.
    pub fn takers(&self, positions: impl Iterator<Item = u64>) -> Vec<Vec<usize>> {
        let lost: Vec<_> = (0..self.losses.len()).map(|sink| self.lost(sink)).collect();
        let takes = |sink: usize, at: u64| self.rows(sink).between(at - 1, at).any(|row| !lost[sink].contains(&row));
        positions.map(|at| (0..lost.len()).filter(|sink| takes(*sink, at)).collect()).collect()
    }

    /// The source's `filtered` and `rejected`.
    pub fn before_sinks(&self) -> Counts {
        let (Segment { start, passage, rows, .. }, through) = (self.segment, self.verdict().through);
        let counts = tally(through - start, passage, (*start, through), 0, rows.between(*start, through).len() as u64);
        Counts { rejected: among(passage, (*start, self.horizon())), ..counts }
    }

    /// A sink's counts for these source rows, if it writes those that it has not lost.
    pub fn counts(&self, sink: usize, (after, through): (u64, u64)) -> Counts {
        let [read, rows] = [&self.segment.rows, self.rows(sink)].map(|rows| rows.between(after, through).len() as u64);
        let losses = || self.losses[sink].iter().filter(|loss| is_in(loss.position, (after, through)));
        let written = rows - losses().filter(|loss| loss.row.is_some()).count() as u64;
        tally(read, &self.segment.outputs[sink].passage, (after, through), losses().count() as u64, written)
    }

    /// What a sink rejected past position `done`, on the way to the row that fails the run.
    pub fn uncommitted(&self, sink: usize, done: u64) -> Counts {
        let rejected = self.counts(sink, (done, self.horizon())).rejected;
        Counts { read: rejected, rejected, ..Counts::default() }
    }
}

fn note(rejected: &mut Rejected, loss: &Loss) {
    let known = rejected.entry(loss.position).or_default();
    *known = known.or(loss.refused_through);
}

fn is_in(position: u64, (after, through): (u64, u64)) -> bool {
    after < position && position <= through
}

fn among(passage: &Passage, span: (u64, u64)) -> u64 {
    passage.rejects.iter().filter(|reject| is_in(reject.position, span)).count() as u64
}

/// The rows that are neither rejected nor written were filtered.
fn tally(read: u64, passage: &Passage, span: (u64, u64), lost: u64, written: u64) -> Counts {
    let added: u64 = passage.added.iter().filter(|(position, _)| is_in(*position, span)).map(|(_, more)| more).sum();
    let rejected = among(passage, span) + lost;
    Counts { read, filtered: (read + added).saturating_sub(rejected + written), rejected, written, unmatched: None }
}
