//! Stops a run from outside the process that drives it. The wish is stored in the run, where every stage meets it.

use std::time::Duration;

use weir_core::space::Space;

use super::entry::Entry;
use super::{Denial, Service};
use crate::{Report, Run, Status, Ticket, keys};

/// How long the caller waits for the run to end.
const WAIT: Duration = Duration::from_secs(5);

impl Service<'_> {
    /// Gives the report, which is still `running` if the run takes long to end. One that has ended stays as it is,
    /// except that nothing continues it any more.
    pub async fn stop(self, space: &Space, id: &str) -> Result<Report, Denial> {
        let engine = self.engine();
        let run = loop {
            let mut run = self.run(space, id).await?;
            if run.value.report.waiting && self.withdraw(space, &run.value).await? {
                continue;
            }
            match run.value.report.status {
                Status::Running if run.value.is_stopping => break run.value,
                Status::Running if run.value.has_begun() => run.value.is_stopping = true,
                _ if run.value.is_unfinished() => run.value.abandon("was stopped", engine.now()),
                _ => break run.value,
            }
            if engine.store.commit(vec![run.put(keys::run(space, id))]).await? && !run.value.is_unfinished() {
                engine.clear_away(&Ticket::of(space, &run.value)).await;
            }
        };
        if run.report.status == Status::Running {
            self.0.interrupt(space, id).await?;
        }
        if let Some(stored) = self.named(space, &run.report.pipeline).await? {
            self.nudge(stored.id).await;
        }
        self.wait(space, id, Some(WAIT)).await
    }

    /// Takes the entry that the run was promised to out of the inbox. False if there is none.
    async fn withdraw(self, space: &Space, run: &Run) -> Result<bool, Denial> {
        let Some(served) = &run.served else { return Ok(false) };
        let Some(entry) = self.engine().read::<Entry>(&keys::entry(served.entry.clone())).await? else {
            return Ok(false);
        };
        match self.record(entry.value.pipeline).await?.filter(|stored| stored.value.space == *space) {
            Some(stored) if entry.value.tries == 0 => Ok(self.remove(&stored.value, &entry).await.map(|_| true)?),
            _ => Ok(false),
        }
    }
}
