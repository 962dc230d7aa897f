//! `histogram`: how many numbers fall in each of some equal stretches.

use serde::{Deserialize, Serialize};

use crate::limits::NUMERIC_DIGITS;
use crate::value::{Decimal, Value};

/// Where each bucket starts, and where the last one ends. Values are compared with these, which the report shows.
#[derive(Clone, Debug)]
pub struct Edges(Vec<Decimal>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Histogram {
    edges: Vec<String>,
    /// Below the first edge, in each bucket, and above the last edge.
    counts: Vec<u64>,
}

impl Edges {
    /// `buckets` is at least 1.
    pub fn new(from: Decimal, to: Decimal, buckets: u16) -> Result<Self, String> {
        if to <= from {
            return Err("`to` must be greater than `from`".into());
        }
        let edge = |index: u16| {
            let [near, far, all] = [buckets - index, index, buckets].map(|weight| Decimal::from(i64::from(weight)));
            Some(from.times(near)?.plus(to.times(far)?)?.over(all)?.trimmed())
        };
        let edges: Option<Vec<_>> = (0..=buckets).map(edge).collect();
        let edges = edges.filter(|edges| edges.is_sorted_by(|a, b| a < b));
        edges.map(Self).ok_or_else(|| format!("the edges of these buckets need more than {NUMERIC_DIGITS} digits"))
    }

    pub(super) fn histogram<'a>(&self, numbers: impl Iterator<Item = Value<'a>>) -> Histogram {
        let floats: Vec<_> = self.0.iter().map(|edge| edge.to_float()).collect();
        let mut counts = vec![0; self.0.len() + 1];
        for number in numbers {
            counts[match number {
                Value::Int(number) => place(&self.0, number.into()),
                Value::Numeric(number) => place(&self.0, number),
                Value::Float(number) => place(&floats, number),
                _ => continue,
            }] += 1;
        }
        let text = |edge: &Decimal| {
            let mut text = String::new();
            edge.write(&mut text);
            text
        };
        Histogram { edges: self.0.iter().map(text).collect(), counts }
    }
}

/// A bucket holds its lower edge, and the last also its upper one.
fn place<T: PartialOrd>(edges: &[T], number: T) -> usize {
    edges.partition_point(|edge| *edge <= number) - usize::from(edges.last() == Some(&number))
}

impl Histogram {
    pub fn add(&mut self, other: &Self) -> Result<(), String> {
        if self.edges != other.edges {
            return Err("has changed its buckets during the run".into());
        }
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        Ok(())
    }

    pub fn write_json(&self, out: &mut String) {
        let [below, inside @ .., above] = &self.counts[..] else { return out.push_str("null") };
        let bucket =
            |(edges, count): (&[String], _)| format!(r#"{{"from":{},"to":{},"count":{count}}}"#, edges[0], edges[1]);
        let buckets: Vec<_> = self.edges.windows(2).zip(inside).map(bucket).collect();
        out.push_str(&format!(r#"{{"below":{below},"buckets":[{}],"above":{above}}}"#, buckets.join(",")));
    }
}
