//! The folder that holds weir's state, which only its owner can read.

use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sha2::{Digest, Sha256};
use weir_core::redact::Secret;
use weir_core::space::Space;
use weir_core::{Error, Result};
use weir_engine::{Engine, Host, Job, Refusal, Run, Shelf, Start, Vault};

use crate::{FolderBlobs, SqliteStore};

pub struct Home {
    pub engine: Engine,
    folder: PathBuf,
}

/// A run that this process may drive. The lock is its lease: the system frees it however the process ends.
pub struct Turn {
    pub job: Job,
    _lock: File,
}

impl Home {
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable =
            |error| Error::fail(format!("cannot use {} for weir's state: {error}; set WEIR_HOME", folder.display()));
        private_folder(&folder.join("locks")).map_err(unusable)?;
        let store = Arc::new(SqliteStore::open(&folder.join("store.db"))?);
        Ok(Self {
            engine: Engine {
                host: Arc::new(ThisMachine(store.clone())),
                blobs: Arc::new(FolderBlobs::new(folder)),
                store,
            },
            folder: folder.into(),
        })
    }

    /// Waits while the pipeline runs with other parameters, and then starts it.
    pub async fn start(&self, start: &Start) -> Result<Turn, Refusal> {
        let name =
            u128::from_le_bytes(Sha256::digest(format!("{}#{}", start.space, start.pipeline.name)).as_chunks().0[0]);
        let path = self.folder.join(format!("locks/{name:032x}"));
        let unusable = |error| Error::fail(format!("cannot lock {}: {error}", path.display()));
        let (lock, mut has_waited) = (private_file(&path).map_err(unusable)?, false);
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Turn { job: self.engine.schedule(start).await?, _lock: lock }),
                Err(TryLockError::WouldBlock) => self.engine.refuse_repeat(start).await?,
                Err(TryLockError::Error(error)) => return Err(unusable(error).into()),
            }
            if !std::mem::replace(&mut has_waited, true) {
                tracing::info!("waiting for another run of `{}` to end", start.pipeline.name);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

struct ThisMachine(Arc<SqliteStore>);

#[async_trait]
impl Host for ThisMachine {
    async fn stored(&self, space: &Space, vault: Vault, name: &str) -> Result<Option<Secret>> {
        Ok(Shelf::vault(&*self.0, space, vault).get(name).await?.map(Secret::new))
    }

    fn may_exec(&self) -> bool {
        true
    }

    /// Only the holder of the pipeline's lock asks.
    async fn is_driving(&self, _: &Run) -> Result<bool> {
        Ok(false)
    }
}

pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

pub(crate) fn private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(0o600);
    options.create(true).append(true).open(path)
}
