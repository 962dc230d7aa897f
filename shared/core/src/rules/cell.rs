//! The condition in a cell of a decision table.

use std::ops::{Bound, RangeBounds};

/// In a list, `None` is NULL.
#[derive(Clone, Debug, PartialEq)]
pub enum Test<T> {
    OneOf(Vec<Option<T>>),
    NoneOf(Vec<Option<T>>),
    Range(Bound<T>, Bound<T>),
}

impl<T> Test<T> {
    pub fn values(&self) -> Vec<&T> {
        match self {
            Self::OneOf(list) | Self::NoneOf(list) => list.iter().flatten().collect(),
            Self::Range(low, high) => [low, high].into_iter().filter_map(value_of).collect(),
        }
    }

    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> Test<U> {
        let mut all = |list: &[Option<T>]| list.iter().map(|item| item.as_ref().map(&mut f)).collect();
        match self {
            Self::OneOf(list) => Test::OneOf(all(list)),
            Self::NoneOf(list) => Test::NoneOf(all(list)),
            Self::Range(low, high) => Test::Range(low.as_ref().map(&mut f), high.as_ref().map(&mut f)),
        }
    }
}

impl Test<usize> {
    /// As in an expression, NULL is neither equal nor unequal to a value.
    pub fn holds(&self, value: Option<usize>) -> bool {
        match self {
            Self::OneOf(list) => list.contains(&value),
            Self::NoneOf(list) => value.is_some() && !list.contains(&value),
            Self::Range(low, high) => value.is_some_and(|value| (*low, *high).contains(&value)),
        }
    }

    pub fn is_backwards(&self) -> bool {
        matches!(self, Self::Range(low, high) if value_of(low).zip(value_of(high)).is_some_and(|(low, high)| low > high))
    }
}

fn value_of<T>(bound: &Bound<T>) -> Option<&T> {
    match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    }
}

/// `None` holds for any value. `cell` has been trimmed.
pub fn parse(cell: &str) -> Result<Option<Test<String>>, String> {
    use Bound::{Excluded, Included, Unbounded};
    let after = |signs: &[&str]| signs.iter().find_map(|sign| cell.strip_prefix(sign));
    let inside = cell.strip_prefix(['[', '(']).and_then(|rest| rest.strip_suffix([']', ')']));
    Ok(Some(match cell {
        "" | "-" => return Ok(None),
        _ if let Some((low, high)) = inside.and_then(|inside| inside.split_once("..")) => {
            Test::Range(end(low, cell.starts_with('['))?, end(high, cell.ends_with(']'))?)
        }
        _ if let Some(rest) = after(&["!=", "<>", "≠"]) => Test::NoneOf(list(rest)?),
        _ if let Some(rest) = after(&[">=", "≥"]) => Test::Range(Included(one(rest)?), Unbounded),
        _ if let Some(rest) = after(&["<=", "≤"]) => Test::Range(Unbounded, Included(one(rest)?)),
        _ if let Some(rest) = after(&[">"]) => Test::Range(Excluded(one(rest)?), Unbounded),
        _ if let Some(rest) = after(&["<"]) => Test::Range(Unbounded, Excluded(one(rest)?)),
        _ => Test::OneOf(list(after(&["==", "="]).unwrap_or(cell))?),
    }))
}

fn end(text: &str, is_included: bool) -> Result<Bound<String>, String> {
    match text.trim() {
        "" => Ok(Bound::Unbounded),
        text => one(text).map(if is_included { Bound::Included } else { Bound::Excluded }),
    }
}

fn one(text: &str) -> Result<String, String> {
    match &list(text)?[..] {
        [Some(value)] => Ok(value.clone()),
        [None] => Err("nothing is greater or less than NULL".into()),
        _ => Err("expected one value to compare with; a number has a point and no commas".into()),
    }
}

/// A value in quotes may have commas, and is never NULL.
fn list(mut text: &str) -> Result<Vec<Option<String>>, String> {
    let mut items = Vec::new();
    loop {
        text = text.trim_start();
        let quoted = text.chars().next().filter(|c| matches!(c, '\'' | '"')).and_then(|c| text[1..].split_once(c));
        let (item, rest) = quoted.unwrap_or_else(|| text.split_at(text.find(',').unwrap_or(text.len())));
        items.push(match item.trim_end() {
            _ if quoted.is_some() => Some(item.into()),
            "" => return Err("a value is missing here".into()),
            "NULL" => None,
            item => Some(item.into()),
        });
        text = match rest.trim_start() {
            "" => return Ok(items),
            rest => rest.strip_prefix(',').ok_or("expected a comma after the closing quote")?,
        };
    }
}
