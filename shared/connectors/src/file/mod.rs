//! Files, in a folder or in S3.

mod buckets;
pub mod read;
mod write;

pub use buckets::{Buckets, Listed};
pub use write::{Draft, FileSink, drafts_locally};
