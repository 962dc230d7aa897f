//! Makes a [`Pipeline`] of what a user wrote. Only here is TypeScript read, so only what starts a run carries oxc.

pub mod link;
mod pipeline;
mod task;
mod typescript;

use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Pipeline};

/// `read_file` gives the text of a file that the definition lacks, or why it cannot.
pub fn open(definition: Definition, read_file: impl Fn(&str) -> Result<String, String>) -> Result<Pipeline, Mistakes> {
    if task::is_script(&definition) { task::open(definition, read_file) } else { pipeline::open(definition, read_file) }
}
