//! The service on AWS. Nothing polls: whoever adds to an inbox or ends a run advances it, and a timer covers the rest.

use std::time::Duration;

use async_trait::async_trait;
use jiff::{RoundMode, SignedDuration, TimestampRound, Unit};
use weir_core::plan::{Definition, On, Trigger};
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_core::{Class, Error, Result};
use weir_engine::{Advance, Engine, Platform, Run, Service, Stored, Vault};

use crate::{Stack, driver};

/// API Gateway waits for 30 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[async_trait]
impl Platform for Stack {
    fn engine(&self) -> &Engine {
        &self.engine
    }

    async fn admin_token(&self) -> Result<Option<Secret>> {
        self.secrets.admin_token().await
    }

    fn confine(&self, definition: &mut Definition) {
        (definition.folder, definition.confinement) = (None, Some(self.confinement.clone()));
    }

    fn vet(&self, triggers: &[Trigger]) -> Result<Vec<String>> {
        for trigger in triggers {
            if let On::S3 { bucket, .. } = &trigger.on
                && !self.confinement.buckets.contains(bucket)
            {
                return Err(Error::fail(format!(
                    "the stack has not been given the bucket `{bucket}`; its parameter `Buckets` lists those that \
                     pipelines may use"
                )));
            }
        }
        Ok(Vec::new())
    }

    async fn arrange(&self, id: u64, stored: Option<&Stored>) -> Result<()> {
        let stored = stored.filter(|stored| stored.is_enabled);
        let triggers = stored.map(|stored| &stored.triggers[..]).unwrap_or_default();
        let (rules, schedules) = tokio::join!(self.rules.arrange(id, triggers), self.schedules.arrange(id, stored));
        self.or_later(rules.and(schedules)).await
    }

    async fn wake(&self, id: u64) -> Result<()> {
        let woken = async {
            match Service(self).advance(id).await? {
                Advance::Started(job, definition) => driver::begin(self, &job, &definition).await,
                Advance::Until(moment) => self.schedules.tend_at(moment).await,
                Advance::Busy | Advance::Idle => Ok(()),
            }
        };
        self.or_later(woken.await).await
    }

    async fn interrupt(&self, space: &Space, run: &Run) -> Result<()> {
        driver::interrupt(self, space, run).await
    }

    async fn vault_names(&self, space: &Space, vault: Vault) -> Result<Vec<String>> {
        self.secrets.names(space, vault).await
    }

    async fn set_in_vault(&self, space: &Space, vault: Vault, name: &str, value: Option<&str>) -> Result<bool> {
        self.secrets.set(space, vault, name, value).await
    }

    fn longest_wait(&self) -> Option<Duration> {
        Some(LONGEST_WAIT)
    }
}

impl Stack {
    /// Sets a timer for work that has failed: on a whole minute or hour, so that many failures share one.
    pub(crate) async fn or_later(&self, done: Result<()>) -> Result<()> {
        let Err(error) = &done else { return done };
        let unit = if error.class == Class::Retry { Unit::Minute } else { Unit::Hour };
        let rounding = TimestampRound::new().smallest(unit).mode(RoundMode::Ceil);
        let later = (self.engine.host.now() + SignedDuration::from_secs(30)).round(rounding).map_err(Error::fail)?;
        self.schedules.tend_at(later).await.unwrap_or_else(|error| tracing::error!("cannot set a timer: {error}"));
        done
    }
}
