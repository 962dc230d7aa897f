//! What a rejected row does to the rows around it. Pure, and above the sinks, so it is the same for all of them.
//!
//! The first rejected row fails the run, and the chunks before its own are committed.

use weir_connectors::Counts;
use weir_core::Error;
use weir_core::rows::{Reject, Rows};

use crate::segment::Segment;

pub struct Verdict {
    /// The position up to which rows may be committed.
    pub through: u64,
    pub stop: Option<Stop>,
}

/// Why the run goes no further.
pub struct Stop {
    pub by: Culprit,
    pub error: Error,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Culprit {
    /// The source or the pipeline's steps rejected a row.
    Pipeline,
    /// This sink or its own steps rejected a row.
    Sink(usize),
    /// A database refused a chunk.
    Database,
}

/// `by_sink` has the rows that each sink rejected.
pub fn decide(segment: &Segment, by_sink: &[Vec<Reject>]) -> Verdict {
    let before_sinks = segment.rejects.iter().map(|reject| (Culprit::Pipeline, reject));
    let at_sinks = by_sink
        .iter()
        .enumerate()
        .flat_map(|(sink, rejects)| rejects.iter().map(move |reject| (Culprit::Sink(sink), reject)));
    let Some((by, reject)) = before_sinks.chain(at_sinks).min_by_key(|(_, reject)| reject.position) else {
        return Verdict { through: segment.end(), stop: None };
    };
    let through =
        segment.chunk_ends.iter().copied().take_while(|end| *end < reject.position).last().unwrap_or(segment.start);
    Verdict { through, stop: Some(Stop { by, error: Error::reject(reject) }) }
}

/// A sink's counts for source rows among which none was rejected, if it writes `rows`.
pub fn count(segment: &Segment, rows: &Rows, after: u64, through: u64) -> Counts {
    let [read, written] = [&segment.rows, rows].map(|rows| rows.between(after, through).len() as u64);
    Counts { read, filtered: read - written, rejected: 0, written }
}

pub fn rejected(rows: u64) -> Counts {
    Counts { read: rows, rejected: rows, ..Counts::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chunks_before_the_first_rejected_row_are_committed() {
        let rejects = |positions: &[u64]| {
            positions.iter().map(|&position| Reject { position, step: String::new(), reason: String::new() }).collect()
        };
        let decided = |before: &[u64], at_sink: &[u64]| {
            let segment =
                Segment { start: 100, chunk_ends: vec![110, 120, 125], rejects: rejects(before), ..Segment::default() };
            let verdict = decide(&segment, &[Vec::new(), rejects(at_sink)]);
            (verdict.through, verdict.stop.map(|stop| stop.by))
        };
        assert_eq!(decided(&[], &[]), (125, None));
        assert_eq!(decided(&[110], &[]), (100, Some(Culprit::Pipeline)));
        assert_eq!(decided(&[124, 111], &[]), (110, Some(Culprit::Pipeline)));
        assert_eq!(decided(&[124], &[120]), (110, Some(Culprit::Sink(1))));
    }
}
