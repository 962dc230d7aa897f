//! Source records become columns here, whatever they were read from.
//!
//! A reader lays out a page of records as [`Cells`]: slices of its own buffer, one list for each column.
//! The [`Decoder`] infers the types that `fields` does not give, and converts a column at a time.

mod decoder;
mod extended;
mod infer;
mod json;
mod original;

pub use decoder::{Cells, Decoder, Shape, Syntax};
pub use infer::Kind;
pub use json::JsonReader;
pub use original::{Form, Originals};

use crate::json::{Part, Path};
use crate::rows::Field;
use crate::value::Type;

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

    /// What is known of its column before any row is read.
    pub fn declared(&self) -> Field {
        Field::new(&self.name, self.ty.unwrap_or(Type::Null))
    }
}
