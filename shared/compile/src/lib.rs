//! Makes a [`Pipeline`] of what a user wrote. Only here is TypeScript read, so only what starts a run carries oxc.

mod link;
mod task;
mod typescript;

use link::link;
use typescript::NO_EDIT;
use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Pipeline};
use weir_script::MODULES;

/// `read_file` gives the text of a file that the definition lacks, or why it cannot.
pub fn open(definition: Definition, read_file: impl Fn(&str) -> Result<String, String>) -> Result<Pipeline, Mistakes> {
    match task::is_script(&definition) {
        true => task::open(definition, read_file),
        false => {
            Pipeline::open(definition, read_file, Some(|path, text, read| link(path, text, &MODULES, NO_EDIT, read)))
        }
    }
}
