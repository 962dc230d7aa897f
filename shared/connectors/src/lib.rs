//! Sources, sinks and dictionaries. They know nothing of runs, segments or stores.

mod access;
mod backoff;
mod browser;
mod cores;
mod dataset;
mod destination;
mod dictionary;
mod event;
mod fence;
mod file;
mod http;
mod incremental;
mod ledger;
mod mongo;
mod replay;
mod rows;
mod sink;
mod source;
mod sql;

pub use access::{Access, Locker, Remembered, Scripts, Storage};
pub use backoff::Backoff;
pub use browser::{Browser, browse};
pub use cores::Cores;
pub use dataset::Snapshot;
pub use destination::{Destination, check_sink, file_sizes};
pub use dictionary::Dictionary;
pub use fence::reach;
pub use file::read::decision_table;
pub use file::{Buckets, Draft, Listed, drafts_locally};
pub use http::{Fetch, Fetched, Fetcher, Times, Traffic, post_json};
pub use ledger::{Counts, Ledger, LedgerId};
pub use replay::{Provenance, Rereader};
pub use rows::read_json;
pub use sink::{Courier, Notes, Parcel, Sink};
pub use source::{Harvest, PAGE_ROWS, Page, Source, open, open_source, source_columns, source_stamp};
pub use sql::{Database, Located, lookup_warnings};
