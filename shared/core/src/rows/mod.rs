//! Rows, held as Arrow columns from the decoder to the encoder.

mod batch;
mod builder;
mod column;
mod key;
mod lines;
mod saved;

pub use batch::{Batch, Field, Reject, Rows, find_name};
pub use builder::Builder;
pub use column::Column;
pub use key::write_key;
pub use lines::write_json_lines;
pub use saved::SavedRows;

/// One bit for each row.
pub type Mask = arrow_buffer::BooleanBuffer;

/// The rows of a batch that have failed, by index, each with its first fault.
pub type Faults = std::collections::BTreeMap<usize, crate::value::Fault>;

/// Adds the faults of the column `name`, for the rows that have none yet.
pub fn add_faults(faults: &mut Faults, name: &str, new: Faults) {
    for (row, fault) in new {
        faults.entry(row).or_insert_with(|| format!("`{name}`: {fault}"));
    }
}
