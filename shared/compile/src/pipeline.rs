//! A pipeline file, with its scripts.

use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Pipeline};
use weir_script::MODULES;

use crate::link::link;

pub fn open(definition: Definition, read_file: impl Fn(&str) -> Result<String, String>) -> Result<Pipeline, Mistakes> {
    Pipeline::open(definition, read_file, Some(|path, text, read| link(path, text, &MODULES, read)))
}
