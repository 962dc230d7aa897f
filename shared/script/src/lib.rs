//! The embedded JavaScript engine, and the scripts that run in it as sources and steps.

mod call;
mod chunk;
mod console;
mod input;
mod modules;
mod output;
mod runner;
pub mod sandbox;
mod source;
mod values;

pub use chunk::Made;
pub use console::{Console, Said};
pub use input::{Batches, Feed};
pub use modules::{DECLARATIONS, MODULES};
pub use runner::{Runner, Services, Terms};
