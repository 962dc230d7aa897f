//! A dictionary's rows with one key, among which a lookup's comparisons choose.
//!
//! They are sorted by `order` and then by the compared columns, and halved again and again. Each part knows the least
//! and the greatest value of those columns, so a search of ranges, dates or prefixes passes over nearly all of them.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use super::Lookup;
use super::comparison::Test;
use super::index::{Match, rank};
use crate::value::{Value, Zone};

/// A part of so few rows is not halved.
const FEW: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Candidates {
    rows: Vec<Match>,
    /// Those with a value that could not be read, which might be one that matches.
    unreadable: Vec<Match>,
    tree: OnceLock<Tree>,
}

#[derive(Clone)]
struct Tree {
    sorted: Vec<usize>,
    /// For each place in `sorted`, where the rows that `order` cannot tell from that one end.
    ties_end: Vec<usize>,
    whole: Part,
}

#[derive(Clone)]
struct Part {
    places: Range<usize>,
    /// For each comparison, the rows with its least and its greatest value.
    extremes: Vec<[usize; 2]>,
    halves: Option<Box<[Part; 2]>>,
}

struct Search<'a> {
    rows: &'a [Match],
    tree: &'a Tree,
    lookup: &'a Lookup,
    tests: &'a [Test<'a>],
    zone: &'a Zone,
    /// No row from this place on can change the answer.
    end: usize,
    found: Option<Match>,
}

impl Candidates {
    pub fn add(&mut self, row: Match, lookup: &Lookup) {
        self.tree.take();
        if row.is_unreadable {
            self.unreadable.push(row);
        } else if lookup.compared().all(|column| !row.value(column).is_null()) {
            self.rows.push(row);
        }
    }

    /// The row that comes first among those that pass every test.
    pub fn first(&self, lookup: &Lookup, tests: &[Test<'_>], zone: &Zone) -> Option<Match> {
        let tree = self.tree.get_or_init(|| Tree::new(&self.rows, lookup));
        let mut search = Search { rows: &self.rows, tree, lookup, tests, zone, end: self.rows.len(), found: None };
        search.visit(&tree.whole);
        for row in &self.unreadable {
            if search.all_hold(row, |test, value| value.is_null() || test.holds(value)) {
                search.meet(row);
            }
        }
        search.found
    }
}

impl Tree {
    fn new(rows: &[Match], lookup: &Lookup) -> Self {
        let by_values = |one: &Match, other: &Match| {
            let mut ranks = lookup.compared().map(|column| rank(one.value(column), other.value(column), false));
            ranks.find(|rank| rank.is_ne()).unwrap_or(Ordering::Equal)
        };
        let mut sorted: Vec<_> = (0..rows.len()).collect();
        sorted.sort_by(|a, b| rows[*a].order(&rows[*b], lookup).then_with(|| by_values(&rows[*a], &rows[*b])));
        let mut ties_end = Vec::new();
        for tied in sorted.chunk_by(|a, b| rows[*a].order(&rows[*b], lookup).is_eq()) {
            ties_end.resize(ties_end.len() + tied.len(), ties_end.len() + tied.len());
        }
        Self { whole: Part::new(0..rows.len(), &sorted, rows, lookup), sorted, ties_end }
    }
}

impl Part {
    fn new(places: Range<usize>, sorted: &[usize], rows: &[Match], lookup: &Lookup) -> Self {
        let middle = places.start.midpoint(places.end);
        let halves = [places.start..middle, middle..places.end];
        let halves = (places.len() > FEW).then(|| Box::new(halves.map(|half| Self::new(half, sorted, rows, lookup))));
        let extremes = lookup.compared().enumerate().filter_map(|(index, column)| {
            let among = match &halves {
                Some(halves) => &[halves[0].extremes[index], halves[1].extremes[index]].concat(),
                None => &sorted[places.clone()],
            };
            let by_value = |a: &&usize, b: &&usize| rank(rows[**a].value(column), rows[**b].value(column), false);
            Some([*among.iter().min_by(by_value)?, *among.iter().max_by(by_value)?])
        });
        Self { extremes: extremes.collect(), places, halves }
    }
}

impl Search<'_> {
    fn visit(&mut self, part: &Part) {
        let may_hold = |((test, column), extremes): ((&Test<'_>, usize), &[usize; 2])| {
            let [least, greatest] = extremes.map(|row| self.rows[row].value(column));
            test.may_hold(least, greatest)
        };
        let mut tests = self.tests.iter().zip(self.lookup.compared()).zip(&part.extremes);
        if part.places.start >= self.end || !tests.all(may_hold) {
            return;
        }
        if let Some(halves) = &part.halves {
            return halves.iter().for_each(|half| self.visit(half));
        }
        for place in part.places.clone() {
            let row = &self.rows[self.tree.sorted[place]];
            if place < self.end && self.all_hold(row, |test, value| test.holds(value)) {
                self.end = if self.meet(row).fault.is_some() { 0 } else { self.tree.ties_end[place] };
            }
        }
    }

    fn all_hold(&self, row: &Match, holds: impl Fn(&Test<'_>, Value<'_>) -> bool) -> bool {
        self.tests.iter().zip(self.lookup.compared()).all(|(test, column)| holds(test, row.value(column)))
    }

    fn meet(&mut self, row: &Match) -> &Match {
        if let Some(found) = &mut self.found {
            found.meet(row.clone(), self.lookup, self.zone);
        }
        self.found.get_or_insert_with(|| row.clone())
    }
}
