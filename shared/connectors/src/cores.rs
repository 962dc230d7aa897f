//! A thread for each core, for work that keeps one busy and waits for nothing. It starts in the order in which it came.
//!
//! The caller's runtime would start a thread for every block, step and column that is due, and each would keep memory
//! of its own.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::task::JoinHandle;
use weir_core::{Error, Result};

static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Builder::new_current_thread().max_blocking_threads(cores).build().expect("a runtime with no driver opens nothing")
});

pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    POOL.spawn_blocking(work)
}

/// A runtime of one thread has asked for no others, and does the work itself.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::CurrentThread => work(),
        _ => spawn(work).await.map_err(Error::fail)?,
    }
}
