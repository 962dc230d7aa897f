//! A platform for the service, on which a wake-up can be lost or doubled and whatever drives a run can die.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use weir_core::Result;
use weir_core::plan::{Definition, Pipeline, Trigger};
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_engine::{Advance, Engine, Platform, Run, Service, Stored, Vault};

use super::driver::{Starter, in_process};
use super::faults::Process;
use super::world::World;

pub struct Simulated {
    process: Process,
    engine: Engine,
}

/// Does `work` as a request or an invocation would: in a process of its own.
pub async fn serve<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
    world: &Arc<World>,
    name: &str,
    work: impl FnOnce(Simulated) -> F,
) -> Result<T> {
    in_process(world, name, |process| work(Simulated { engine: process.engine(), process })).await
}

/// Starts the run whose turn it is, and drives it as one machine or as the state machine does.
async fn pump(world: Arc<World>, id: u64) -> Result<()> {
    let advanced = serve(&world, "advance", async move |platform| {
        let Advance::Started(job, definition) = Service(&platform).advance(id).await? else { return Ok(None) };
        if fastrand::bool() {
            let _driving = platform.process.world.drive(&job.run());
            return weir_local::drive(&platform.engine, &job, pending()).await.map(|_| Some(Err(job.run())));
        }
        job.share(&definition).await.map(|()| Some(Ok((job.ticket.clone(), job.run(), definition))))
    });
    let run = match advanced.await? {
        None => return Ok(()),
        Some(Err(ended)) => ended,
        Some(Ok((ticket, run, definition))) => {
            let (_driving, pipeline) = (world.drive(&run), Pipeline::parse(*definition).unwrap());
            Starter { world: world.clone(), pipeline, replay: None }.execute(ticket, run.clone()).await?;
            run
        }
    };
    serve(&world, "ended", async move |platform| Service(&platform).ended(&Space::default(), &run).await).await
}

#[async_trait]
impl Platform for Simulated {
    fn engine(&self) -> &Engine {
        &self.engine
    }

    async fn admin_token(&self) -> Result<Option<Secret>> {
        Ok(None)
    }

    fn confine(&self, definition: &mut Definition) {
        definition.folder = Some("/simulated".into());
    }

    fn vet(&self, _: &[Trigger]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn arrange(&self, id: u64, stored: Option<&Stored>) -> Result<()> {
        let version = stored.filter(|stored| stored.is_enabled).map(|stored| stored.version);
        self.process.repeatable("arrange", || self.process.world.state().arranged.insert(id, version)).await.map(drop)
    }

    async fn wake(&self, id: u64) -> Result<()> {
        self.process.repeatable("wake", || drop(tokio::spawn(pump(self.process.world.clone(), id)))).await
    }

    /// Every stage meets the request by itself.
    async fn interrupt(&self, _: &Space, _: &Run) -> Result<()> {
        Ok(())
    }

    async fn vault_names(&self, _: &Space, _: Vault) -> Result<Vec<String>> {
        unreachable!("no history has secrets")
    }

    async fn set_in_vault(&self, _: &Space, _: Vault, _: &str, _: Option<&str>) -> Result<bool> {
        unreachable!("no history has secrets")
    }

    fn longest_wait(&self) -> Option<Duration> {
        Some(Duration::from_secs(25))
    }
}
