use serde::{Deserialize, Serialize};

use super::{Kind, Syntax};
use crate::limits;
use crate::value::Type;

/// The columns of a source so far. It is saved with the source's position, so types never go back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shape {
    pub(super) columns: Vec<Known>,
    pub(super) has_rows: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Known {
    pub name: String,
    /// By `fields`, or by a file that has types of its own.
    pub declared: Option<Type>,
    pub kind: Kind,
    /// Some record has had it, if only as `null`.
    pub is_seen: bool,
}

impl Known {
    pub fn new(name: &str, declared: Option<Type>) -> Self {
        Self { name: name.into(), declared, kind: Kind::Nothing, is_seen: false }
    }

    pub fn ty(&self) -> Type {
        self.declared.unwrap_or(self.kind.ty())
    }
}

impl Shape {
    /// Past the limit by one, so that decoding fails.
    pub(super) fn add(&mut self, name: &str) -> Option<usize> {
        let index = self.columns.len();
        (index <= limits::COLUMNS).then(|| self.columns.push(Known::new(name, None))).map(|()| index)
    }

    /// The column of each of `names`, which is added if there is none. Names match exactly, else without letter case.
    pub(super) fn place(&mut self, names: &[&str], syntax: Syntax) -> Vec<Option<usize>> {
        let exactly = |(at, name): (usize, &&str)| match self.columns.get(at) {
            Some(known) if known.name == *name => Some(at),
            _ => self.columns.iter().position(|known| known.name == *name),
        };
        let mut places: Vec<_> = names.iter().enumerate().map(exactly).collect();
        let older = if syntax == Syntax::Json { 0 } else { self.columns.len() };
        for (at, name) in names.iter().enumerate() {
            let is_alike = |column: &usize| {
                self.columns[*column].name.to_lowercase() == name.to_lowercase() && !places.contains(&Some(*column))
            };
            places[at] = places[at].or_else(|| (0..older).find(is_alike)).or_else(|| self.add(name));
        }
        places
    }

    /// Takes in what was learned of other rows. Gives the place of each of their columns.
    pub(super) fn merge(&mut self, other: &Self, syntax: Syntax) -> Vec<Option<usize>> {
        let is_aligned = self.columns.iter().map(|it| &it.name).eq(other.columns.iter().map(|it| &it.name));
        let places = match is_aligned {
            true => (0..self.columns.len()).map(Some).collect(),
            false => self.place(&other.columns.iter().map(|it| &*it.name).collect::<Vec<_>>(), syntax),
        };
        for (theirs, ours) in other.columns.iter().zip(&places).filter_map(|(theirs, at)| Some((theirs, (*at)?))) {
            let ours = &mut self.columns[ours];
            (ours.kind, ours.is_seen) = (ours.kind.join(theirs.kind, syntax), ours.is_seen || theirs.is_seen);
            ours.declared = match (ours.declared, theirs.declared) {
                (None | Some(Type::Null), ty) | (ty, None | Some(Type::Null)) => ty.or(ours.declared),
                (Some(one), Some(other)) => Some(one.widest(other).unwrap_or(Type::Text)),
            };
        }
        self.has_rows |= other.has_rows;
        places
    }
}
