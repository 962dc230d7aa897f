//! Who listens to each task, and how far its runs have been told.
//!
//! One version of `etl` listens only after it has started a run, which may have ended by then. Another listens first,
//! and must not be told of the run before. So an ending is kept for a moment, and only if nobody has heard it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

/// How long an ending that nobody heard is kept for the next listener.
const REPLAY: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Listeners(Arc<Mutex<HashMap<u64, Audience>>>);

#[derive(Default)]
struct Audience {
    listeners: usize,
    /// The end of the last run that one of them was told of.
    told_until: Timestamp,
}

/// It counts until it is dropped.
pub struct Listener {
    all: Listeners,
    task: u64,
    /// A run that had ended by then is not for it.
    pub since: Timestamp,
}

impl Listeners {
    pub fn join(&self, task: u64, now: Timestamp) -> Listener {
        let (mut audiences, recently) = (self.audiences(), now - REPLAY);
        audiences.retain(|_, audience| audience.listeners > 0 || audience.told_until > recently);
        let audience = audiences.entry(task).or_default();
        let since = if audience.listeners == 0 { audience.told_until.max(recently) } else { now };
        audience.listeners += 1;
        Listener { all: self.clone(), task, since }
    }

    fn audiences(&self) -> MutexGuard<'_, HashMap<u64, Audience>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener {
    pub fn was_told(self, ended_at: Timestamp) {
        self.all.audiences().entry(self.task).and_modify(|it| it.told_until = it.told_until.max(ended_at));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.all.audiences().entry(self.task).and_modify(|audience| audience.listeners -= 1);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::Listeners;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn only_the_first_listener_of_a_task_looks_back_and_only_a_little() {
        let all = Listeners::default();

        let listeners = [all.join(1, at(100)), all.join(1, at(101)), all.join(2, at(101))];

        assert_eq!(listeners.each_ref().map(|listener| listener.since), [at(95), at(101), at(96)]);
    }

    #[test]
    fn an_ending_is_kept_until_somebody_has_been_told() {
        let all = Listeners::default();

        drop(all.join(1, at(100)));
        let told = all.join(1, at(101));
        assert_eq!(told.since, at(96));
        told.was_told(at(99));

        assert_eq!(all.join(1, at(102)).since, at(99));
    }

    #[test]
    fn a_task_that_nobody_listens_to_is_forgotten() {
        let all = Listeners::default();
        all.join(1, at(100)).was_told(at(100));

        let _other = all.join(2, at(106));

        assert_eq!(all.audiences().keys().collect::<Vec<_>>(), [&2]);
    }
}
