//! Web APIs as sources and sinks.

mod client;
mod paginator;
mod reply;
mod sink;
mod source;

pub use sink::{HttpSink, post_json};
pub use source::HttpSource;
