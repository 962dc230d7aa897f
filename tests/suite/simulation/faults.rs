//! A process, and what can happen to it at each call that it makes.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;
use weir_core::{Error, Result};

use super::world::World;

/// After this, whoever waits for a process takes it for dead.
pub const TIMEOUT: Duration = Duration::from_secs(900);

#[derive(Clone)]
pub struct Process {
    pub world: Arc<World>,
    name: String,
    is_dead: watch::Sender<bool>,
}

impl Process {
    pub fn new(world: &Arc<World>, name: &str) -> Self {
        Self { world: world.clone(), name: world.process_name(name), is_dead: watch::Sender::new(false) }
    }

    /// Starts `work`, which gives `None` if the process is killed. It goes on if nobody waits for it.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<Option<T>> {
        let (mut is_dead, this) = (self.is_dead.subscribe(), self.clone());
        tokio::spawn(async move {
            let done = tokio::select! {
                biased;
                _ = is_dead.wait_for(|is_dead| *is_dead) => None,
                done = work => Some(done),
            };
            this.is_dead.send_replace(true);
            done
        })
    }

    pub fn note(&self, event: impl std::fmt::Display) {
        self.world.note(format!("{} {event}", self.name));
    }

    fn suffers(&self, fault: &str, call: &str) -> bool {
        let strikes = self.world.takes_a_fault();
        if strikes {
            self.note(format_args!("{fault} {call}"));
        }
        strikes
    }

    /// Any instruction: others get their turn, and the process may freeze or die.
    async fn moment(&self, call: &str) {
        sleep(Duration::from_millis(fastrand::u64(..20))).await;
        if self.suffers("freezes", call) {
            sleep(
                TIMEOUT.mul_f64(fastrand::choice([0.01, 0.2, 1.0, 1.0, 1.0, 2.0]).unwrap())
                    + Duration::from_millis(fastrand::u64(..9000)),
            )
            .await;
        }
        if *self.is_dead.borrow() || self.suffers("is killed", call) {
            self.is_dead.send_replace(true);
            std::future::pending().await
        }
    }

    /// A call that may not arrive, or whose reply may not.
    pub async fn call<T>(&self, call: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.moment(&format!("before {call}")).await;
        if self.suffers("cannot reach", call) {
            return Err(Error::retry(format!("{call} is down")));
        }
        let done = work();
        self.moment(&format!("after {call}")).await;
        if self.suffers("loses the reply to", call) { Err(Error::retry(format!("{call} timed out"))) } else { done }
    }

    /// A call that a client library may send again, having lost the reply.
    pub async fn repeatable<T>(&self, call: &str, work: impl Fn() -> T) -> Result<T> {
        let first = self.call(call, || Ok(work())).await?;
        if self.suffers("repeats", call) { self.call(call, || Ok(work())).await } else { Ok(first) }
    }
}
