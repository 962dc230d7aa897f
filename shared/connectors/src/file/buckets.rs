use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use weir_core::Result;
use weir_core::plan::ObjectName;

use super::Draft;
use crate::Chores;

/// Users' buckets in S3.
#[async_trait]
pub trait Buckets: Send + Sync {
    async fn find(&self, name: &ObjectName) -> Result<Option<Listed>>;

    /// A page of the objects whose keys start with that of `prefix`, and the token of the next page.
    async fn list(&self, prefix: &ObjectName, token: Option<String>) -> Result<(Vec<Listed>, Option<String>)>;

    /// `None` if the object is gone, or no longer has this `etag`.
    async fn read(&self, name: &ObjectName, etag: &str, range: Range<u64>) -> Result<Option<Bytes>>;

    /// Fails at once if there is no such bucket. If the draft is dropped, clearing it away is one of `chores`.
    async fn draft(&self, name: &ObjectName, chores: &Chores) -> Result<Box<dyn Draft>>;
}

pub struct Listed {
    pub key: String,
    pub size: u64,
    pub modified: jiff::Timestamp,
    pub etag: String,
}
