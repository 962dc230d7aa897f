//! MongoDB as a source. A task reads the documents and writes them as JSON records, and the source makes rows of those.

mod browser;
mod connect;
mod error;
mod mismatch;
mod pager;
mod query;
mod reading;
mod record;
mod source;

pub use browser::MongoBrowser;
pub use source::{MongoSource, decode};
use weir_core::{Error, Result};

/// A future of the driver must be polled to its end, also if whoever waits for it gives up.
fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = tokio::spawn(work);
    async { task.await.map_err(Error::fail)? }
}
