//! Source records become columns here, whatever they were read from.
//!
//! A reader lays out a page of records as [`Cells`]: slices of its own buffer, one list for each column.
//! The [`Decoder`] infers the types that `fields` does not give, and converts a column at a time.

mod decoder;
mod infer;
mod json;

pub use decoder::{Cells, Decoder, Shape, Syntax};
pub use json::JsonReader;

use crate::json::Path;
use crate::value::Type;

/// An entry of `fields`.
#[derive(Clone, Debug)]
pub struct Selection {
    pub name: String,
    pub path: Path,
    pub ty: Option<Type>,
}
