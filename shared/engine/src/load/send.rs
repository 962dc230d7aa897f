//! Sends rows to an API, in order: batches are halved until their refused rows stand alone, and single rows go
//! several at a time if none of them can overtake another that it depends on.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;
use weir_connectors::Courier;
use weir_core::rows::Rows;
use weir_core::{Class, Error};

use super::account::Account;

/// How often the progress of what cannot be undone is saved, and so how much of it a crash can repeat.
const SAVE_EVERY: Duration = Duration::from_secs(2);

/// A save may store all of the segment's rejected rows anew, so it waits this much longer for each.
const SAVE_PER_REJECT: Duration = Duration::from_millis(10);

pub struct Sending<'a> {
    pub courier: &'a dyn Courier,
    pub rows: &'a Rows,
    /// Its place in the plan.
    pub sink: usize,
    pub parallel: usize,
    /// The rows before this one have been taken or refused.
    pub next: usize,
}

impl Sending<'_> {
    /// Goes on until the verdict says to stop, or it is time to save. Gives the error that stopped it.
    pub async fn send(&mut self, account: &mut Account<'_>) -> Option<Error> {
        let (courier, rows, began) = (self.courier, self.rows, Instant::now());
        let (mut through, size) = (account.verdict().through, courier.batch_size());
        let end = rows.between(0, through).end;
        let (mut under_way, mut lanes) = (FuturesOrdered::new(), VecDeque::new());
        // A save straight after a refusal would forget the halves, and the refused part would be sent again.
        let (mut launched, mut halves, mut may_save) = (self.next, VecDeque::new(), false);
        loop {
            // The rows that one source row became stay together.
            let is_due = |row: usize| {
                let position = rows.positions.get(row);
                position.is_some_and(|it| *it <= through || (row > 0 && *it == rows.positions[row - 1]))
            };
            let is_time = may_save && began.elapsed() > SAVE_EVERY + SAVE_PER_REJECT * account.rejected_here();
            while !is_time && lanes.len() < self.parallel && is_due(launched) {
                let start = launched - launched % size;
                let whole = start..(start + size).min(end.max(launched + 1));
                if halves.is_empty() {
                    halves.extend(parts_from(whole.clone(), launched));
                }
                let lane = courier.lane(rows, launched);
                if !lanes.is_empty() && (lane.is_none() || lanes.contains(&None) || lanes.contains(&lane)) {
                    break;
                }
                let Some(part) = halves.pop_front() else { break };
                launched = part.end;
                lanes.push_back(lane);
                under_way.push_back(courier.send(rows, part.clone(), part != whole).map(|sent| (part, sent)));
            }
            let (part, sent) = under_way.next().await?;
            lanes.pop_front();
            let refused = match sent {
                Ok(refused) => refused,
                Err(error) if error.class != Class::Reject => return Some(error),
                Err(error) if part.len() == 1 => [(0, error.message)].into(),
                Err(_) => {
                    (launched, may_save) = (part.start, false);
                    halved(part).into_iter().rev().for_each(|half| halves.push_front(half));
                    continue;
                }
            };
            if !refused.is_empty() {
                account.reject(self.sink, refused.into_iter().map(|(row, why)| (part.start + row, why)).collect());
                through = account.verdict().through;
            }
            (self.next, may_save) = (part.end, true);
        }
    }
}

fn halved(rows: Range<usize>) -> [Range<usize>; 2] {
    let middle = rows.start + rows.len() / 2;
    [rows.start..middle, middle..rows.end]
}

/// What is left of a batch that was being halved, in the parts that it would have been sent in, under the same keys.
fn parts_from(batch: Range<usize>, next: usize) -> Vec<Range<usize>> {
    match batch {
        _ if batch.end <= next => Vec::new(),
        _ if batch.start >= next => vec![batch],
        _ => halved(batch).into_iter().flat_map(|half| parts_from(half, next)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::parts_from;

    #[test]
    fn a_batch_that_was_left_half_way_goes_on_in_the_same_parts() {
        assert_eq!(parts_from(10..20, 11), [11..12, 12..15, 15..20]);
        assert_eq!(parts_from(10..20, 16), [16..17, 17..20]);
    }
}
