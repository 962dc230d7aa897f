//! When a run's next request may leave: after the pause that a server asked for, and in step with `rate_limit`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedMutexGuard, Semaphore};
use weir_core::{Class, Error, Result};

use super::{micros, now};

/// A timer fires a little late. So much of that is made up for, or a high rate could never be reached.
const LATENESS: u64 = 5000;

/// What one invocation passes on to the next. Instants are microseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Times {
    paused_until: u64,
    /// For each server and rate, when the next request is due.
    slots: BTreeMap<String, u64>,
    /// The attempts that have failed, of each request that was left to wait.
    attempts: BTreeMap<String, u32>,
}

impl Times {
    /// For a run that is continued. Its requests have all their attempts again.
    pub fn afresh(self) -> Self {
        Self { attempts: BTreeMap::new(), ..self }
    }
}

pub struct Traffic {
    times: Mutex<Times>,
    /// When the earliest request that was left to wait is due.
    wakes_at: Mutex<Option<u64>>,
    /// Requests under one rate queue up, in the order in which they came.
    queues: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>,
    /// Large replies are read one at a time, so that `parallel` does not multiply the limit on their size.
    pub(super) large_replies: Semaphore,
}

/// A rate, and the name of those who share it.
pub(super) struct Pace {
    pub name: String,
    pub gap: Duration,
}

/// The head of a queue. The next request waits until this has been taken or dropped.
pub(super) struct Slot<'a> {
    traffic: &'a Traffic,
    queue: Option<(&'a Pace, OwnedMutexGuard<()>)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Traffic {
    pub fn new(times: Times) -> Self {
        Self { times: times.into(), wakes_at: None.into(), queues: Mutex::default(), large_replies: Semaphore::new(1) }
    }

    pub fn times(&self) -> Times {
        lock(&self.times).clone()
    }

    /// After an error of class `Wait`, how long it is until the work can go on.
    pub fn wait(&self) -> Duration {
        let due = lock(&self.wakes_at).unwrap_or(0).max(lock(&self.times).paused_until);
        Duration::from_micros(due.saturating_sub(now()))
    }

    pub(super) fn pause(&self, pause: Duration) {
        let mut times = lock(&self.times);
        times.paused_until = times.paused_until.max(now() + micros(pause));
    }

    pub(super) async fn queue_up<'a>(&'a self, pace: Option<&'a Pace>) -> Slot<'a> {
        let queue = match pace.map(|pace| (pace, lock(&self.queues).entry(pace.name.clone()).or_default().clone())) {
            Some((pace, queue)) => Some((pace, queue.lock_owned().await)),
            None => None,
        };
        Slot { traffic: self, queue }
    }

    pub(super) fn take_attempts(&self, request: impl FnOnce() -> String) -> u32 {
        let attempts = &mut lock(&self.times).attempts;
        if attempts.is_empty() { 0 } else { attempts.remove(&request()).unwrap_or(0) }
    }

    pub(super) fn keep_attempts(&self, request: String, attempts: u32) {
        lock(&self.times).attempts.extend((attempts > 0).then_some((request, attempts)));
    }
}

impl Slot<'_> {
    fn due(&self) -> u64 {
        let (times, pace) = (lock(&self.traffic.times), self.queue.as_ref().map(|(pace, _)| pace));
        pace.and_then(|pace| times.slots.get(&pace.name)).map_or(0, |slot| *slot).max(times.paused_until)
    }

    pub fn is_due(&self) -> bool {
        self.due() <= now()
    }

    /// Until its request may leave, unless that takes more than `patience`.
    pub async fn wait(&self, patience: Duration) -> Result<()> {
        loop {
            let due = self.due();
            match Duration::from_micros(due.saturating_sub(now())) {
                Duration::ZERO => return Ok(()),
                wait if wait <= patience => tokio::time::sleep(wait).await,
                wait => {
                    let mut wakes_at = lock(&self.traffic.wakes_at);
                    *wakes_at = Some(wakes_at.map_or(due, |earlier| earlier.min(due)));
                    return Err(Error::new(Class::Wait, format!("the next request is due in {wait:.0?}")));
                }
            }
        }
    }

    pub fn take(self) {
        let Some((pace, _)) = &self.queue else { return };
        let mut times = lock(&self.traffic.times);
        let slot = times.slots.entry(pace.name.clone()).or_default();
        *slot = (*slot).max(now() - LATENESS) + micros(pace.gap);
    }
}
