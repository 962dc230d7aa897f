//! A dictionary's rows by their keys. Keys are compared here, and not by a database's collation, so a lookup gives
//! the same answer from every database and from a dictionary of any size.

use std::cmp::Ordering;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::Lookup;
use super::candidates::Candidates;
use crate::rows::{Batch, Faults, write_key};
use crate::value::{Fault, Value, Zone};

#[derive(Default)]
pub struct Index(HashMap<Vec<u8>, Answer>);

/// What a dictionary has for one key.
#[derive(Clone)]
pub(super) enum Answer {
    Match(Match),
    /// The lookup has comparisons, which choose among these.
    Candidates(Arc<Candidates>),
}

/// The row that comes first among those with one key.
#[derive(Clone)]
pub(super) struct Match {
    pub page: Arc<Batch>,
    pub row: usize,
    /// Why a row with this key cannot be given an answer.
    pub fault: Option<Fault>,
    pub is_unreadable: bool,
}

impl Index {
    /// Adds a page with the columns of [`Lookup::selections`]. `faults` are its rows that could not be read.
    pub fn add(&mut self, lookup: &Lookup, page: Batch, mut faults: Faults, zone: &Zone) {
        let (page, mut key) = (Arc::new(page), Vec::new());
        for row in 0..page.len {
            if write_key(&page.columns[..lookup.matches.len()], row, &mut key).is_none() {
                continue;
            }
            let fault = faults.remove(&row).map(|fault| format!("its match cannot be read: {fault}"));
            let new = Match { page: page.clone(), row, is_unreadable: fault.is_some(), fault };
            match self.0.get_mut(&key) {
                Some(Answer::Match(known)) => known.meet(new, lookup, zone),
                Some(Answer::Candidates(known)) => Arc::make_mut(known).add(new, lookup),
                None => drop(self.0.insert(key.clone(), Answer::new(new, lookup))),
            }
        }
    }

    pub(super) fn get(&self, key: &[u8]) -> Option<&Answer> {
        self.0.get(key)
    }
}

impl Answer {
    fn new(first: Match, lookup: &Lookup) -> Self {
        if lookup.comparisons.is_empty() {
            return Self::Match(first);
        }
        let mut candidates = Candidates::default();
        candidates.add(first, lookup);
        Self::Candidates(candidates.into())
    }
}

impl Match {
    pub fn value(&self, column: usize) -> Value<'_> {
        self.page.columns[column].get(self.row)
    }

    /// Its place beside `other`, by the lookup's `order`.
    pub fn order(&self, other: &Self, lookup: &Lookup) -> Ordering {
        let ranks = lookup.order.iter().zip(lookup.ordered());
        let mut ranks = ranks.map(|(order, column)| rank(self.value(column), other.value(column), order.is_descending));
        ranks.find(|rank| rank.is_ne()).unwrap_or(Ordering::Equal)
    }

    pub fn meet(&mut self, other: Self, lookup: &Lookup, zone: &Zone) {
        // A row whose place in the order cannot be read might come first.
        let is_unranked = |row: &Self| row.is_unreadable && lookup.ordered().any(|at| row.value(at).is_null());
        let differs = |column: &usize| rank(other.value(*column), self.value(*column), false).is_ne();
        match other.order(self, lookup) {
            _ if is_unranked(self) => {}
            _ if is_unranked(&other) => *self = other,
            Ordering::Less => *self = other,
            Ordering::Greater => {}
            Ordering::Equal if self.fault.is_some() || other.fault.is_some() => {
                self.fault = self.fault.take().or(other.fault)
            }
            Ordering::Equal => {
                self.fault = lookup.taken().find(differs).map(|column| {
                    let (name, one, other) = (&self.page.fields[column].name, self.value(column), other.value(column));
                    let (one, other) = (one.quoted(zone), other.quoted(zone));
                    format!(
                        "it has several matches, whose `{name}` is {one} and {other}; `order` can say which comes first"
                    )
                });
            }
        }
    }
}

/// NULL comes last in either direction.
pub(super) fn rank(one: Value<'_>, other: Value<'_>, is_descending: bool) -> Ordering {
    match one.compare(other) {
        Some(order) if is_descending => order.reverse(),
        Some(order) => order,
        None => one.is_null().cmp(&other.is_null()),
    }
}

/// The answers for the last `size` keys that were fetched, among them that there is no match.
///
/// The oldest go first, whether or not they are in use. Keys that were fetched together share a page, and so the
/// page goes with them.
pub struct Cache {
    size: usize,
    answers: HashMap<Arc<[u8]>, Option<Answer>>,
    oldest_first: VecDeque<Arc<[u8]>>,
}

impl Cache {
    pub fn new(size: usize) -> Self {
        Self { size, answers: HashMap::new(), oldest_first: VecDeque::new() }
    }

    /// What is known of these keys, and one row for each key that is not.
    pub fn recall(&self, keys: &Batch) -> (Index, Vec<usize>) {
        let (mut index, mut unknown, mut seen, mut key) =
            (Index::default(), Vec::new(), std::collections::HashSet::new(), Vec::new());
        for row in 0..keys.len {
            if write_key(&keys.columns, row, &mut key).is_none() || seen.contains(&key) {
                continue;
            }
            seen.insert(key.clone());
            match self.answers.get(&key[..]) {
                Some(answer) => index.0.extend(answer.clone().map(|found| (key.clone(), found))),
                None => unknown.push(row),
            }
        }
        (index, unknown)
    }

    /// Takes the answers for these `rows` of `keys` out of what was `fetched` for them, into the cache and `index`.
    pub fn learn(&mut self, keys: &Batch, rows: &[usize], mut fetched: Index, index: &mut Index) {
        let mut key = Vec::new();
        for &row in rows {
            write_key(&keys.columns, row, &mut key);
            let (answer, shared) = (fetched.0.remove(&key), Arc::<[u8]>::from(&key[..]));
            index.0.extend(answer.clone().map(|found| (key.clone(), found)));
            self.answers.insert(shared.clone(), answer);
            self.oldest_first.push_back(shared);
        }
        for oldest in self.oldest_first.drain(..self.oldest_first.len().saturating_sub(self.size)) {
            self.answers.remove(&oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Builder;
    use crate::value::Type;

    #[test]
    fn the_cache_forgets_its_oldest_keys_and_asks_for_each_key_once() {
        let mut column = Builder::new(Type::Int, 0);
        [Some(1), Some(2), Some(1), None, Some(3)]
            .iter()
            .for_each(|key| column.push(key.map_or(Value::Null, Value::Int)));
        let (keys, mut cache) = (Batch { columns: vec![column.finish()], len: 5, ..Batch::default() }, Cache::new(2));

        let (mut index, unknown) = cache.recall(&keys);
        cache.learn(&keys, &unknown, Index::default(), &mut index);

        assert_eq!((unknown, cache.recall(&keys).1), (vec![0, 1, 4], vec![0]));
    }
}
