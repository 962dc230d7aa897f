//! What a rejected row does to the rows around it. Pure, and above the sinks, so it is the same for all of them.

use std::collections::BTreeMap;

use weir_core::plan::Scope;

use crate::segment::Segment;

#[derive(Clone, Copy)]
pub struct Terms {
    pub scope: Scope,
    pub error_limit: Option<u64>,
    /// The source rows that were rejected outside the segment.
    pub earlier: u64,
}

/// The source rows of a segment that were rejected anywhere. One that a database refused has the position of the
/// last row that was refused with it.
pub type Rejected = BTreeMap<u64, Option<u64>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The position up to which rows may be committed.
    pub through: u64,
    /// The position up to which rejected rows count. It is past `through` if the run stops at one.
    pub seen: u64,
    /// The row at which the run fails.
    pub stop: Option<u64>,
}

pub fn decide(terms: Terms, segment: &Segment, rejected: &Rejected) -> Verdict {
    let allowed = terms.error_limit.map(|limit| limit.saturating_sub(terms.earlier + 1) as usize);
    let at_limit = allowed.filter(|allowed| *allowed < rejected.len()).and_then(|allowed| rejected.keys().nth(allowed));
    let mut refused = rejected.iter().filter(|(_, refused)| refused.is_some()).map(|(position, _)| position);
    let fatal = if terms.scope == Scope::Run { refused.next() } else { None };
    let Some(&stop) = at_limit.into_iter().chain(fatal).min() else {
        return Verdict { through: segment.end(), seen: segment.end(), stop: None };
    };
    let chunk = segment.chunk_ends.partition_point(|end| *end < stop);
    let chunk_start = chunk.checked_sub(1).map_or(segment.start, |before| segment.chunk_ends[before]);
    let (through, seen) = match terms.scope {
        Scope::Row => (stop - 1, stop),
        // A refused chunk is rejected whole, though the limit is reached inside it.
        Scope::Chunk => {
            let refused = rejected.range(chunk_start + 1..=segment.chunk_ends[chunk]).find_map(|(_, refused)| *refused);
            (chunk_start, refused.unwrap_or(stop))
        }
        Scope::Run => (segment.start, stop),
    };
    Verdict { through, seen, stop: Some(stop) }
}

/// The last position of each stretch of rows past `after` that a database takes or refuses as one.
pub fn units(scope: Scope, segment: &Segment, after: u64) -> Vec<u64> {
    match scope {
        Scope::Chunk => segment.chunk_ends.iter().copied().filter(|end| *end > after).collect(),
        Scope::Row | Scope::Run => (after + 1..=segment.end()).collect(),
    }
}

pub fn is_at_limit(error_limit: Option<u64>, rejected_rows: u64) -> bool {
    error_limit.is_some_and(|limit| rejected_rows >= limit.max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For rows 101 to 125 in chunks of ten: how far they are committed, and how far rejected rows count if it fails.
    fn decided(
        scope: Scope,
        limit: Option<u64>,
        earlier: u64,
        bad: &[u64],
        refused: &[(u64, u64)],
    ) -> (u64, Option<u64>) {
        let segment = Segment { start: 100, chunk_ends: vec![110, 120, 125], ..Segment::default() };
        let refused =
            refused.iter().flat_map(|&(first, last)| (first..=last).map(move |position| (position, Some(last))));
        let rejected = bad.iter().map(|position| (*position, None)).chain(refused).collect();
        let verdict = decide(Terms { scope, error_limit: limit, earlier }, &segment, &rejected);
        (verdict.through, verdict.stop.map(|_| verdict.seen))
    }

    #[test]
    fn the_scope_decides_what_is_committed_before_the_row_that_fails_the_run() {
        assert_eq!(decided(Scope::Chunk, Some(0), 0, &[], &[]), (125, None));
        assert_eq!(decided(Scope::Row, Some(0), 0, &[115, 124], &[]), (114, Some(115)));
        assert_eq!(decided(Scope::Chunk, Some(1), 0, &[115, 124], &[]), (110, Some(115)));
        assert_eq!(decided(Scope::Chunk, Some(0), 0, &[110], &[]), (100, Some(110)));
        assert_eq!(decided(Scope::Run, Some(0), 0, &[115], &[]), (100, Some(115)));
    }

    #[test]
    fn the_limit_counts_source_rows_of_the_whole_run() {
        assert_eq!(decided(Scope::Chunk, Some(3), 0, &[101, 124], &[]), (125, None));
        assert_eq!(decided(Scope::Chunk, Some(3), 1, &[101, 124], &[]), (120, Some(124)));
        assert_eq!(decided(Scope::Chunk, Some(3), 2, &[101, 124], &[]), (100, Some(101)));
        assert_eq!(decided(Scope::Chunk, None, 1000, &[101, 124], &[]), (125, None));
    }

    #[test]
    fn a_refusal_costs_its_row_its_chunk_or_the_run() {
        assert_eq!(decided(Scope::Row, Some(2), 0, &[], &[(115, 115)]), (125, None));
        assert_eq!(decided(Scope::Chunk, Some(11), 0, &[], &[(111, 120)]), (125, None));
        assert_eq!(decided(Scope::Chunk, Some(2), 0, &[], &[(111, 120)]), (110, Some(120)));
        assert_eq!(decided(Scope::Run, None, 0, &[101], &[(115, 115)]), (100, Some(115)));
    }
}
