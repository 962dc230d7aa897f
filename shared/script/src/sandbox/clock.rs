//! A script's time, and the switch that stops it.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

/// How long a script whose time is up may take to stop by itself, which tells its line.
pub const GRACE: Duration = Duration::from_secs(1);

/// Why a script may not go on, whatever it catches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Late,
    OutOfMemory,
    /// Its rows are not wanted any more, or it has missed some of its input's.
    Halted,
}

/// The script stops when this is dropped.
pub struct Leash(watch::Receiver<Option<Instant>>);

pub struct Clock {
    /// `None` while it stands still.
    deadline: watch::Sender<Option<Instant>>,
    stop: Cell<Option<Stop>>,
}

impl Leash {
    /// Is ready only if the script's time is up and it has not stopped. QuickJS looks at the clock only between
    /// instructions, and not within a call such as `reverse` on a huge array.
    pub async fn broken(&mut self) {
        loop {
            let deadline = *self.0.borrow_and_update();
            let changed = match deadline {
                Some(deadline) => timeout_at(deadline + GRACE, self.0.changed()).await,
                None => Ok(self.0.changed().await),
            };
            match changed {
                Ok(Ok(())) => {}
                Ok(Err(_)) => std::future::pending().await,
                Err(_) => return,
            }
        }
    }
}

impl Clock {
    pub fn start(timeout: Duration) -> (Self, Leash) {
        let (deadline, leash) = watch::channel(Some(Instant::now() + timeout));
        (Self { deadline, stop: None.into() }, Leash(leash))
    }

    pub fn must_stop(&self) -> bool {
        match *self.deadline.borrow() {
            Some(deadline) if Instant::now() >= deadline => self.stop(Stop::Late),
            _ if self.deadline.is_closed() => self.stop(Stop::Halted),
            _ => {}
        }
        self.stopped().is_some()
    }

    /// The first reason stands.
    pub fn stop(&self, why: Stop) {
        self.stop.set(self.stop.get().or(Some(why)));
    }

    pub fn stopped(&self) -> Option<Stop> {
        self.stop.get()
    }

    /// Gives the time that was left.
    pub fn pause(&self) -> Option<Duration> {
        self.deadline.send_replace(None).map(|deadline| deadline - Instant::now())
    }

    /// Waits for work that the script has asked for. `None` if the script must stop first.
    pub async fn counted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let deadline = *self.deadline.borrow();
        let late = OptionFuture::from(deadline.map(sleep_until));
        if !self.must_stop() {
            tokio::select! {
                done = work => return Some(done),
                () = self.deadline.closed() => self.stop(Stop::Halted),
                Some(()) = late => self.stop(Stop::Late),
            }
        }
        None
    }

    /// Waits for the rest of the pipeline, which takes none of the script's time.
    pub async fn uncounted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let left = self.pause();
        let done = self.counted(work).await;
        self.deadline.send_replace(left.map(|left| Instant::now() + left));
        done
    }
}
