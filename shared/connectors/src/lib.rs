//! Sources, sinks and dictionaries. They know nothing of runs, segments or stores.

mod backoff;
mod dictionary;
mod file;
mod http;
mod rows;
mod sink;
mod source;
mod sql;

pub use backoff::Backoff;
pub use dictionary::Dictionary;
pub use sink::{Counts, Destination, Ledger, LedgerId, Notes, Sink, check_sink};
pub use source::{Page, Source, open_source, source_columns, source_stamp};
pub use sql::lookup_warnings;
