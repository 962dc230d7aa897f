use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::{Scanned, Scanner, elements, members};
use crate::wording::listed;

/// `items[0].sku`. With no parts it is the whole value, written `$`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    Key(String),
    /// From 0, or from the end if negative.
    Index(i64),
}

impl Path {
    /// The byte offset in `text` where the value starts. Reads no further than it must, so of two members
    /// with one name it finds the first.
    pub fn locate(&self, text: &str) -> Scanned<Option<usize>> {
        let mut scanner = Scanner::new(text);
        for part in &self.0 {
            match (part, scanner.peek()?) {
                (Part::Key(name), b'{') if scanner.seek(name)? => {}
                (Part::Index(index), b'[') => {
                    let mut starts = Vec::new();
                    scanner.array(|scanner| {
                        starts.push(scanner.offset());
                        scanner.value().map(drop)
                    })?;
                    let Some(start) = nth(&starts, *index) else { return Ok(None) };
                    scanner = Scanner::at(text, start);
                }
                _ => return Ok(None),
            }
        }
        scanner.peek().map(|_| Some(scanner.offset()))
    }

    /// The value in valid JSON. `None` if it is missing.
    pub fn get<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.0.iter().try_fold(text.trim_ascii(), |text, part| match part {
            Part::Key(name) => Part::member(text, name),
            Part::Index(index) => Part::element(text, *index),
        })
    }

    /// The paths of the arrays in valid JSON that are not inside another array.
    pub fn of_arrays(text: &str) -> Vec<Self> {
        if text.starts_with('[') {
            return vec![Self::default()];
        }
        let within = |(key, value): (String, &str)| {
            let under_key = move |Self(rest)| Self([vec![Part::Key(key.clone())], rest].concat());
            Self::of_arrays(value).into_iter().map(under_key)
        };
        members(text).into_iter().flat_map(within).collect()
    }

    /// What to write for `records`, in JSON that has these `arrays`.
    pub fn advice(arrays: &[Self]) -> String {
        match arrays {
            [] => "it has no arrays (`records: $` takes it as one record)".into(),
            [whole] if whole.0.is_empty() => "it is an array itself, so leave `records` out".into(),
            arrays => format!("its arrays are at {}", listed(arrays)),
        }
    }
}

impl Part {
    /// The member `name` of valid JSON. Of two with that name it is the last, as in a source's records.
    pub fn member<'a>(text: &'a str, name: &str) -> Option<&'a str> {
        let (mut scanner, mut found) = (Scanner::new(text), None);
        if scanner.peek().ok()? == b'{' {
            let note = |scanner: &mut Scanner<'a>, is_it: bool| {
                scanner.value().map(|value| found = is_it.then_some(value).or(found))
            };
            scanner.object(|key| key == name, note).ok()?;
        }
        found
    }

    /// The element at `index` of valid JSON.
    pub fn element(text: &str, index: i64) -> Option<&str> {
        nth(&elements(text), index)
    }
}

fn nth<T: Copy>(items: &[T], index: i64) -> Option<T> {
    let index = if index < 0 { index + items.len() as i64 } else { index };
    items.get(usize::try_from(index).ok()?).copied()
}

impl Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("$");
        }
        for (index, part) in self.0.iter().enumerate() {
            let dot = if index > 0 { "." } else { "" };
            match part {
                Part::Index(index) => write!(f, "[{index}]")?,
                Part::Key(name) if crate::expr::is_bare_name(name) => write!(f, "{dot}{name}")?,
                Part::Key(name) => write!(f, "{dot}`{}`", name.replace('`', "``"))?,
            }
        }
        Ok(())
    }
}
