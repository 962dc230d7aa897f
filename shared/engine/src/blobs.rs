use async_trait::async_trait;
use bytes::Bytes;
use weir_core::Result;

/// Whatever can grow. A key is a path with `/` between its parts.
#[async_trait]
pub trait Blobs: Send + Sync {
    /// Once it returns, the blob is there whole, also after a power cut.
    async fn put(&self, key: &str, bytes: Bytes) -> Result<()>;

    async fn get(&self, key: &str) -> Result<Option<Bytes>>;

    /// A blob that is not there is no error.
    async fn delete(&self, key: &str) -> Result<()>;

    /// Deletes every blob whose key starts with `folder` and a `/`.
    async fn delete_all(&self, folder: &str) -> Result<()>;
}
