//! Sources and sinks. They know nothing of runs, segments or stores.

mod backoff;
mod file;
mod http;
mod rows;
mod sink;
mod source;
mod sql;

pub use backoff::Backoff;
pub use sink::{Counts, Destination, Ledger, LedgerId, Notes, Sink};
pub use source::{Page, Source, open_source, source_stamp};
