//! What a run's scripts share.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_trait::async_trait;
use weir_connectors::{Access, Database, Fetcher, Scripts, Source};
use weir_core::Result;
use weir_core::plan::{Connection, Plan, Script};
use weir_core::records::Selection;
use weir_core::redact::Secret;

use crate::chunk::Shelves;
use crate::source::ScriptSource;
use crate::{Console, Feed};

/// What a script asks for by a name that only it knows.
#[async_trait]
pub trait Services: Send + Sync {
    async fn secret(&self, name: &str) -> Result<Option<Secret>>;

    /// Its URL.
    async fn connection(&self, name: &str) -> Result<Option<Secret>>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    /// In a preview, how many rows it shows.
    pub preview: Option<usize>,
    pub may_exec: bool,
    pub epoch: u64,
}

/// Its copies share everything.
#[derive(Clone)]
pub struct Runner(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub plan: Arc<Plan>,
    pub services: Box<dyn Services>,
    pub terms: Terms,
    pub console: Console,
    pub shelves: Shelves,
    fetcher: OnceLock<Result<Fetcher>>,
    /// Those that no call is using. A `per: chunk` script would otherwise connect for each chunk.
    idle: Mutex<Vec<Database>>,
}

impl Runner {
    pub fn new(plan: Arc<Plan>, services: Box<dyn Services>, terms: Terms) -> Self {
        let (console, shelves, fetcher, idle) = Default::default();
        Self(Arc::new(Shared { plan, services, terms, console, shelves, fetcher, idle }))
    }

    pub fn console(&self) -> &Console {
        &self.0.console
    }

    /// Starts a `per: run` step on `rows`.
    pub fn step(&self, script: &Arc<Script>, rows: Arc<dyn Feed>, access: &Access) -> Result<Box<dyn Source>> {
        Ok(Box::new(ScriptSource::start(self, script, Some(rows), None, access)?))
    }
}

impl Scripts for Runner {
    fn open(&self, script: &Arc<Script>, fields: Option<Vec<Selection>>, access: &Access) -> Result<Box<dyn Source>> {
        Ok(Box::new(ScriptSource::start(self, script, None, fields, access)?))
    }
}

impl Shared {
    pub fn fetcher(&self) -> Result<&Fetcher> {
        self.fetcher.get_or_init(Fetcher::new).as_ref().map_err(Clone::clone)
    }

    pub fn lend(&self, connection: Connection) -> Database {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        match idle.iter().position(|database| database.connection == connection) {
            Some(at) => idle.swap_remove(at),
            None => Database::new(connection, &self.plan.context),
        }
    }

    pub fn take_back(&self, database: Database) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(database);
    }
}
