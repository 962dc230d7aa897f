//! Source records become columns here, whatever they were read from.
//!
//! A reader lays out a page of records as [`Cells`]: slices of its own buffer, one list for each column.
//! The [`Decoder`] infers the types that `fields` does not give, and converts a column at a time.

mod cells;
mod decoder;
mod extended;
mod infer;
mod json;
mod notation;
mod original;
mod shape;
pub mod sheet;

pub use cells::{Cells, Syntax};
pub use decoder::Decoder;
pub use infer::Kind;
pub use json::JsonReader;
pub use notation::Notation;
pub use original::{Form, Heading, Originals, unnamed};
pub use shape::Shape;

use crate::json::{Part, Path};
use crate::rows::Field;
use crate::value::Type;

/// The members under which a record is given its `for_each` row, and what is known of its file, if `fields` reads them.
pub const PARENT_MEMBER: &str = "$parent";
pub const FILE_MEMBER: &str = "$file";

/// An entry of `fields`.
#[derive(Clone, Debug)]
pub struct Selection {
    pub name: String,
    pub path: Path,
    pub ty: Option<Type>,
}

impl Selection {
    /// A whole column, under its own name and with its own type.
    pub fn column(name: &str) -> Self {
        Self { name: name.into(), path: Path(vec![Part::Key(name.into())]), ty: None }
    }

    /// Whether it reads what a record is given, and not the record.
    pub fn is_given(&self) -> bool {
        matches!(self.path.0.first(), Some(Part::Key(member)) if [PARENT_MEMBER, FILE_MEMBER].contains(&&**member))
    }

    /// The type of what it reads of its file, if it is `file.path` or the like.
    pub fn file_fact(&self) -> Option<Type> {
        let [Part::Key(owner), Part::Key(fact)] = &self.path.0[..] else { return None };
        let facts = [("path", Type::Text), ("modified", Type::Timestamp), ("line", Type::Int)];
        facts.into_iter().find(|(name, _)| owner == FILE_MEMBER && name == fact).map(|(_, ty)| ty)
    }

    /// What is known of its column before any row is read.
    pub fn declared(&self) -> Field {
        Field::new(&self.name, self.ty.unwrap_or(Type::Null))
    }
}
