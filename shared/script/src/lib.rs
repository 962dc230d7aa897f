//! The embedded JavaScript engine.

mod program;
pub mod sandbox;

pub use program::{Module, Place, Program};
