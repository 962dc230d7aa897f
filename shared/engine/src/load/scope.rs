//! What a rejected row does to the rows around it. Pure, and above the sinks, so it is the same for all of them.
//!
//! A rejected row costs only itself, until one reaches `error_limit`. That fails the run, and the chunks before
//! its own are committed.

use weir_connectors::Counts;
use weir_core::Error;
use weir_core::rows::{Reject, Rows};
use weir_core::wording::counted;

use crate::segment::{Output, Segment};

pub struct Verdict {
    /// The position up to which rows may be committed.
    pub through: u64,
    /// The position up to which rejected rows count. It is past `through` if the run stops at one.
    pub seen: u64,
    /// Why the run goes no further.
    pub failure: Option<Error>,
}

/// One entry for each source row that was rejected anywhere, in order.
pub fn rejected_rows<'a>(segment: &'a Segment, outputs: &'a [Output]) -> Vec<&'a Reject> {
    let mut all: Vec<_> = segment.rejects.iter().chain(outputs.iter().flat_map(|output| &output.rejects)).collect();
    all.sort_by_key(|reject| reject.position);
    all.dedup_by_key(|reject| reject.position);
    all
}

/// `earlier` rows were rejected before this segment.
pub fn decide(segment: &Segment, rejected: &[&Reject], earlier: u64, error_limit: Option<u64>) -> Verdict {
    let last = error_limit.and_then(|limit| Some((limit, rejected.get(limit.saturating_sub(earlier + 1) as usize)?)));
    let Some((limit, last)) = last else {
        return Verdict { through: segment.end(), seen: segment.end(), failure: None };
    };
    let through = segment.chunk_ends.iter().copied().take_while(|end| *end < last.position).last();
    let failure = match limit {
        ..=1 => Error::reject(last),
        _ => Error::reject(last).at(format_args!("`error_limit` was reached, at {}", counted(limit, "rejected row"))),
    };
    Verdict { through: through.unwrap_or(segment.start), seen: last.position, failure: Some(failure) }
}

/// How many of `rejects` are past position `after`, up to and with `through`.
pub fn among(rejects: &[Reject], after: u64, through: u64) -> u64 {
    rejects.iter().filter(|reject| after < reject.position && reject.position <= through).count() as u64
}

/// A sink's counts for these source rows, if it writes those that it has.
pub fn count(segment: &Segment, output: &Output, after: u64, through: u64) -> Counts {
    let [read, written] = [&segment.rows, &output.rows].map(|rows: &Rows| rows.between(after, through).len() as u64);
    let rejected = among(&output.rejects, after, through);
    Counts { read, filtered: read - written - rejected, rejected, written }
}

pub fn rejected(rows: u64) -> Counts {
    Counts { read: rows, rejected: rows, ..Counts::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rejects(positions: &[u64]) -> Vec<Reject> {
        positions.iter().map(|&position| Reject { position, step: String::new(), reason: String::new() }).collect()
    }

    /// How far rows are committed, and at which row the run stops.
    fn decided(before_sinks: &[u64], at_sinks: &[u64], earlier: u64, limit: Option<u64>) -> (u64, Option<u64>) {
        let chunk_ends = vec![110, 120, 125];
        let segment = Segment { start: 100, chunk_ends, rejects: rejects(before_sinks), ..Segment::default() };
        let outputs = [(); 2].map(|()| Output { rejects: rejects(at_sinks), ..Output::default() });
        let verdict = decide(&segment, &rejected_rows(&segment, &outputs), earlier, limit);
        (verdict.through, verdict.failure.map(|_| verdict.seen))
    }

    #[test]
    fn the_chunks_before_the_first_rejected_row_are_committed() {
        assert_eq!(decided(&[], &[], 0, Some(0)), (125, None));
        assert_eq!(decided(&[110], &[], 0, Some(0)), (100, Some(110)));
        assert_eq!(decided(&[124, 111], &[], 0, Some(1)), (110, Some(111)));
        assert_eq!(decided(&[124], &[120], 0, Some(1)), (110, Some(120)));
    }

    #[test]
    fn the_limit_counts_source_rows_of_the_whole_run() {
        assert_eq!(decided(&[124], &[101], 0, Some(3)), (125, None));
        assert_eq!(decided(&[124], &[101], 1, Some(3)), (120, Some(124)));
        assert_eq!(decided(&[124], &[101], 2, Some(3)), (100, Some(101)));
        assert_eq!(decided(&[124], &[101], 1000, None), (125, None));
    }
}
