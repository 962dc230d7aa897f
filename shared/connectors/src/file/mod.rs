//! Local CSV and JSON lines, in and out.

mod header;
mod json_lines;
mod pages;
mod sink;
mod source;

pub use header::cell_of;
pub use sink::FileSink;
pub use source::FileSource;
