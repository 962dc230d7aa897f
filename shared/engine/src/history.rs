//! Reads runs and leases out of the Store.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use weir_core::space::Space;
use weir_core::{Error, Result};

use crate::run::Lease;
use crate::{Engine, Key, Order, Report, Run, Ticket, Write, format, keys};

/// A stored value, and the version on which a change to it is conditional.
#[derive(Clone, Default)]
pub(crate) struct Versioned<T> {
    pub version: u64,
    pub value: T,
}

impl<T: Serialize> Versioned<T> {
    pub fn put(&self, key: Key) -> Write {
        Write::Put { key, expected: self.version, body: format::encode(&self.value) }
    }
}

impl Engine {
    pub(crate) async fn read<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<Versioned<T>>> {
        let Some(item) = self.store.get(key).await? else { return Ok(None) };
        Ok(Some(Versioned { version: item.version, value: format::decode(item.body.as_bytes())? }))
    }

    /// A pipeline's lease, and its latest run.
    pub(crate) async fn latest(
        &self,
        space: &Space,
        pipeline: &str,
    ) -> Result<(Versioned<Lease>, Option<Versioned<Run>>)> {
        let Some(lease) = self.read::<Lease>(&keys::pipeline(space, pipeline)).await? else {
            return Ok(Default::default());
        };
        let run = self.read(&keys::run(space, &lease.value.run)).await?;
        Ok((lease, run))
    }

    /// The ticket's run, whatever its epoch now is.
    pub(crate) async fn stored_run(&self, ticket: &Ticket) -> Result<Versioned<Run>> {
        format::check(ticket.format)?;
        let run = self.read(&keys::run(&ticket.space, &ticket.run)).await?;
        run.ok_or_else(|| Error::fail(format!("there is no run {} in the space {}", ticket.run, ticket.space)))
    }

    /// The ticket's run, unless it is under way in a later epoch.
    pub(crate) async fn run(&self, ticket: &Ticket) -> Result<Versioned<Run>> {
        let run = self.stored_run(ticket).await?;
        ticket.check(&run.value).map(|()| run)
    }

    /// Up to `limit` reports of a space, newest first, from before the run `before`.
    pub async fn reports(&self, space: &Space, before: Option<&str>, limit: usize) -> Result<Vec<Report>> {
        /// History outlives the engine's working state, so it must not depend on that.
        #[derive(Deserialize)]
        struct Listed {
            report: Report,
        }
        let items = self.store.list(&keys::runs(space), Order::Descending, before, limit).await?;
        items.iter().map(|item| Ok(format::decode::<Listed>(item.body.as_bytes())?.report)).collect()
    }

    /// Tells this store's rows in a ledger from those of another store that writes to the same database.
    pub(crate) async fn store_id(&self) -> Result<String> {
        loop {
            if let Some(id) = self.read(&keys::store_id()).await? {
                return Ok(id.value);
            }
            let id = Versioned { version: 0, value: keys::new_id(self.host.now()) };
            self.store.commit(vec![id.put(keys::store_id())]).await?;
        }
    }
}
