//! A run's threads for work that keeps a core busy and waits for nothing: one for each core.
//!
//! The caller's runtime would start one for every block, step and column that is due, and each would keep memory of its
//! own. One set for the whole process would let a slow step hold up other runs.

use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::task::JoinHandle;
use weir_core::{Error, Result};

/// Its copies share the threads, which end once the last is dropped and their work is done.
#[derive(Clone)]
pub struct Cores(Arc<Pool>);

struct Pool {
    runtime: Option<Runtime>,
    threads: usize,
}

impl Default for Cores {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = Builder::new_current_thread().max_blocking_threads(threads).build();
        Self(Pool { runtime: Some(runtime.expect("a runtime with no driver opens nothing")), threads }.into())
    }
}

impl Cores {
    pub fn count(&self) -> usize {
        self.0.threads
    }

    /// Starts `work` once all that came before it has started.
    pub(crate) fn spawn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.0.runtime.as_ref().expect("only dropping takes it").spawn_blocking(work)
    }

    /// For work that the caller waits for anyway. So a runtime of one thread does it itself.
    pub async fn compute<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        match Handle::current().runtime_flavor() {
            RuntimeFlavor::CurrentThread => work(),
            _ => self.spawn(work).await.map_err(Error::fail)?,
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{RwLock, mpsc};

    use super::*;

    #[test]
    fn a_busy_run_holds_up_its_own_work_and_no_other() {
        static GATE: RwLock<()> = RwLock::new(());
        let (busy, other, _closed) = (Cores::default(), Cores::default(), GATE.write());
        let (sender, done) = mpsc::channel();
        (0..1024).for_each(|_| drop(busy.spawn(|| drop(GATE.read()))));
        for (cores, name) in [(&busy, "busy"), (&other, "other")] {
            let sender = sender.clone();
            cores.spawn(move || sender.send(name));
        }
        assert_eq!(done.recv(), Ok("other"));
    }
}
