//! The service on one machine: a task for each pipeline works through its inbox.

use std::collections::HashMap;
use std::fs::File;
use std::future::pending;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Notify;
use weir_core::Result;
use weir_core::plan::{Confinement, Definition, On, Trigger};
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_engine::{Advance, Engine, Platform, Run, Service, Shelf, Stored, Vault};

use crate::{Home, drive, timer};

/// How often a server looks for what other processes have left in the store, and for retries that are due.
const POLL: Duration = Duration::from_secs(1);

pub struct Machine {
    pub home: Home,
    files: Option<PathBuf>,
    admin_token: Option<Secret>,
    /// Set once it serves. Until then it only stores, and leaves the runs to a server or to [`Self::run_next`].
    server: OnceLock<Weak<Self>>,
    bells: Mutex<HashMap<u64, Arc<Notify>>>,
}

impl Machine {
    /// `files` is the folder that stored pipelines may read and write, without any symbolic link in its path.
    pub fn new(home: Home, files: Option<PathBuf>, admin_token: Option<Secret>) -> Arc<Self> {
        Arc::new(Self { home, files, admin_token, server: OnceLock::new(), bells: Mutex::default() })
    }

    /// Continues what was cut short, fires schedules and drives runs, for as long as the runtime lasts.
    pub fn serve(self: &Arc<Self>) -> Result<()> {
        let announced = self.home.announce_server(self.files.as_deref())?;
        self.server.get_or_init(|| Arc::downgrade(self));
        let (tender, clock) = (self.clone(), self.clone());
        tokio::spawn(async move {
            let _announced = announced;
            loop {
                Service(&*tender).tend().await.unwrap_or_else(|error| tracing::warn!("{error}"));
                tokio::time::sleep(POLL).await;
            }
        });
        tokio::spawn(async move { timer::fire_schedules(Service(&*clock)).await });
        Ok(())
    }

    /// Drives the run whose turn it is to its end. False if there is none, or another process has the pipeline.
    pub async fn run_next(&self, id: u64) -> Result<bool> {
        let service = Service(self);
        let Some(lock) = self.try_lock(id).await? else { return Ok(false) };
        let Advance::Started(job, _) = service.advance(id).await? else { return Ok(false) };
        let report = drive(self.engine(), &job, pending()).await?;
        drop(lock);
        // A command that drives a run prints its report.
        if let Some(error) = report.error.as_ref().filter(|_| self.server.get().is_some()) {
            tracing::warn!("the run {} of `{}` has failed: {error}", report.run, report.pipeline);
        }
        service.ended(&job.ticket.space, &job.run()).await.map(|()| true)
    }

    /// `None` while another has it. What is left of a pipeline that is gone needs no lock.
    async fn try_lock(&self, id: u64) -> Result<Option<Option<File>>> {
        let Some((space, name)) = Service(self).address(id).await? else { return Ok(Some(None)) };
        Ok(self.home.try_lock(&space, &name)?.map(Some))
    }

    /// A command clears the inbox of what it has run or deleted, unless a server will.
    async fn tidy(&self, id: u64) -> Result<()> {
        let lock = if self.home.has_server()? { None } else { self.try_lock(id).await? };
        if lock.is_some() { Service(self).tidy(id).await } else { Ok(()) }
    }

    async fn answer(self: Arc<Self>, id: u64, bell: Arc<Notify>) {
        loop {
            bell.notified().await;
            let this = self.clone();
            // In a task of its own, so that not even a panic leaves the pipeline without one.
            match tokio::spawn(async move { this.run_next(id).await }).await {
                Ok(Ok(true)) => bell.notify_one(),
                Ok(Ok(false)) => {}
                Ok(Err(error)) => tracing::warn!("the pipeline {id}: {error}"),
                Err(error) => tracing::warn!("the pipeline {id}: {error}"),
            }
        }
    }
}

#[async_trait]
impl Platform for Machine {
    fn engine(&self) -> &Engine {
        &self.home.engine
    }

    async fn admin_token(&self) -> Result<Option<Secret>> {
        Ok(self.admin_token.clone())
    }

    fn confine(&self, definition: &mut Definition) {
        let [env, buckets] = ["WEIR_ALLOW_ENV", "WEIR_BUCKETS"]
            .map(|list| Confinement::names(&self.engine().host.env(list).unwrap_or_default()));
        (definition.folder, definition.confinement) = (self.files.clone(), Some(Confinement { env, buckets }));
    }

    fn vet(&self, triggers: &[Trigger]) -> Result<Vec<String>> {
        let needs_aws = triggers.iter().any(|trigger| matches!(trigger.on, On::S3 { .. } | On::EventBridge(_)));
        Ok(Vec::from_iter(needs_aws.then(|| "`s3` and `eventbridge` triggers fire only on AWS".into())))
    }

    /// The timer reads the schedules from the store.
    async fn arrange(&self, _: u64, _: Option<&Stored>) -> Result<()> {
        Ok(())
    }

    async fn wake(&self, id: u64) -> Result<()> {
        let Some(server) = self.server.get().and_then(Weak::upgrade) else { return self.tidy(id).await };
        let mut bells = self.bells.lock().unwrap_or_else(PoisonError::into_inner);
        let bell = bells.entry(id).or_insert_with(|| {
            let bell = Arc::<Notify>::default();
            tokio::spawn(server.answer(id, bell.clone()));
            bell
        });
        bell.notify_one();
        Ok(())
    }

    /// A driver looks for the request by itself. This is for a run that has none.
    async fn interrupt(&self, space: &Space, run: &Run) -> Result<()> {
        let Some(_lock) = self.home.try_lock(space, &run.report.pipeline)? else { return Ok(()) };
        Service(self).finish_stopped(space, &run.report.run).await
    }

    async fn vault_names(&self, space: &Space, vault: Vault) -> Result<Vec<String>> {
        let all = Shelf::vault(&*self.engine().store, space, vault).list().await?;
        Ok(all.into_iter().map(|(name, _)| name).collect())
    }

    async fn set_in_vault(&self, space: &Space, vault: Vault, name: &str, value: Option<&str>) -> Result<bool> {
        let shelf = Shelf::vault(&*self.engine().store, space, vault);
        let Some(value) = value else { return shelf.delete(name).await };
        let was_there = shelf.get(name).await?.is_some();
        shelf.set(name, value).await.map(|()| was_there)
    }

    fn longest_wait(&self) -> Option<Duration> {
        None
    }
}
