//! Stored pipelines, and everything that starts them. `docs/triggers.md` says what users can rely on.
//!
//! Whatever asks for a run is first written to the pipeline's inbox, with a receipt by which a second delivery is
//! known. [`Service::advance`] turns the inbox into runs, one at a time, and an entry stays until its run has ended.
//! What must follow from a write (the triggers of a run, the rules of a new version) is posted as news in that very
//! write, and [`Service::relay`] delivers it. So any process may die anywhere, and any step may be done twice.

mod admit;
mod advance;
mod batch;
mod booking;
mod catalog;
mod connections;
mod ending;
mod entry;
mod inbox;
mod need;
mod news;
mod receipt;
mod stop;
mod stored;
mod tokens;
mod triggers;
mod versions;

use std::fmt::{self, Display};
use std::time::Duration;

pub use admit::Asked;
pub use advance::Advance;
use async_trait::async_trait;
pub use batch::{BatchItem, BatchResult};
pub(crate) use booking::{Booking, Served};
pub use catalog::Submitted;
pub use entry::StartedBy;
pub use inbox::{Standing, Waiting};
pub use stored::Stored;
pub use tokens::{Grant, Role, Token};
pub use triggers::Firing;
pub use versions::Version;
use weir_core::mistake::Mistakes;
use weir_core::plan::{Definition, Trigger};
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_core::{Class, Error, Result};

use crate::{Engine, Refusal, Run, Vault};

/// What the service needs from the place where it runs.
#[async_trait]
pub trait Platform: Send + Sync {
    fn engine(&self) -> &Engine;

    /// The token that may do everything, in every space.
    async fn admin_token(&self) -> Result<Option<Secret>>;

    /// Gives a stored pipeline the files, buckets and environment names that the operator allows.
    fn confine(&self, definition: &mut Definition);

    /// Refuses triggers that are not allowed here, and warns of those that will not fire.
    fn vet(&self, triggers: &[Trigger]) -> Result<Vec<String>>;

    /// Makes the pipeline's rules and schedules match its triggers. One that is deleted or disabled has none.
    /// It is called again until it succeeds.
    async fn arrange(&self, id: u64, stored: Option<&Stored>) -> Result<()>;

    /// Sees that [`Service::advance`] is called for the pipeline soon, and drives the run that it starts.
    async fn wake(&self, id: u64) -> Result<()>;

    /// Sees that a run which has been asked to stop comes to its finish soon.
    async fn interrupt(&self, space: &Space, run: &Run) -> Result<()>;

    /// In order.
    async fn vault_names(&self, space: &Space, vault: Vault) -> Result<Vec<String>>;

    /// `None` deletes the name. Gives whether it was there.
    async fn set_in_vault(&self, space: &Space, vault: Vault, name: &str, value: Option<&str>) -> Result<bool>;

    /// How long a request may wait for a run.
    fn longest_wait(&self) -> Option<Duration>;
}

#[derive(Clone, Copy)]
pub struct Service<'a>(pub &'a dyn Platform);

impl<'a> Service<'a> {
    pub fn engine(self) -> &'a Engine {
        self.0.engine()
    }
}

/// Why the service did not do what it was asked.
#[derive(Debug)]
pub enum Denial {
    NotFound(String),
    /// It could be done at another time.
    Conflict(String),
    Invalid(String),
    Mistakes(Mistakes),
    /// No fault of the request.
    Failed(Error),
}

impl Denial {
    /// For work that fails for good only because of what it was given.
    pub fn blaming(blame: fn(String) -> Self) -> impl Fn(Error) -> Self {
        move |error| {
            if error.class == Class::Retry || error.is_of_state { Self::Failed(error) } else { blame(error.message) }
        }
    }
}

impl From<Error> for Denial {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Mistakes> for Denial {
    fn from(mistakes: Mistakes) -> Self {
        Self::Mistakes(mistakes)
    }
}

impl From<Refusal> for Denial {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Mistakes(mistakes) => Self::Mistakes(mistakes),
            Refusal::Other(error) => Self::blaming(Self::Invalid)(error),
        }
    }
}

impl From<Denial> for Error {
    fn from(denial: Denial) -> Self {
        if let Denial::Failed(error) = denial { error } else { Self::fail(denial) }
    }
}

impl Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound(message) | Self::Conflict(message) | Self::Invalid(message) => message.fmt(f),
            Self::Mistakes(mistakes) => mistakes.fmt(f),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Denial {}
