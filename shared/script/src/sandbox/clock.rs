//! A script's time, and the switch that stops it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// The script stops when this is dropped.
pub struct Leash(#[expect(dead_code, reason = "it is held for its drop")] watch::Sender<()>);

pub struct Clock {
    deadline: Cell<Instant>,
    leash: watch::Receiver<()>,
    is_halted: Cell<bool>,
}

impl Clock {
    pub fn start(timeout: Duration) -> (Self, Leash) {
        let (held, leash) = watch::channel(());
        (Self { deadline: (Instant::now() + timeout).into(), leash, is_halted: false.into() }, Leash(held))
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline.get()
    }

    pub fn must_stop(&self) -> bool {
        self.is_halted.get() || self.is_late() || self.leash.has_changed().is_err()
    }

    /// Stops the script in a way that it cannot catch.
    pub fn halt(&self) {
        self.is_halted.set(true);
    }

    /// Waits for work that the script has asked for. `None` if the script must stop first.
    pub async fn counted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout_at(self.deadline.get().into(), self.leashed(work)).await.ok()?
    }

    /// Waits for the rest of the pipeline, which takes none of the script's time.
    pub async fn uncounted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let began = Instant::now();
        let done = self.leashed(work).await;
        self.deadline.set(self.deadline.get() + began.elapsed());
        done
    }

    async fn leashed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut leash = self.leash.clone();
        tokio::select! {
            biased;
            _ = leash.changed() => None,
            () = std::future::ready(()), if self.must_stop() => None,
            done = work => Some(done),
        }
    }
}
