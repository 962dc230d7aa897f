//! Local CSV and JSON lines, in and out.

mod csv;
mod header;
mod json_lines;
mod pages;
mod sink;
mod source;

pub use sink::FileSink;
pub use source::FileSource;
