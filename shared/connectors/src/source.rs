use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use weir_core::plan::{Origin, Plan};
use weir_core::records::{Decoder, Selection};
use weir_core::rows::{Batch, Faults};
use weir_core::{Error, Result};

use crate::file::FileSource;
use crate::http::HttpSource;
use crate::rows::RowsSource;

/// Consecutive source rows. The end of a page closes a chunk.
pub struct Page {
    pub batch: Batch,
    /// The rows that could not be read or converted. They are still in the batch.
    pub faults: Faults,
}

/// Checkpoint in, rows out.
///
/// A source gives at least one page, which may be empty. From page to page, columns are only added or
/// widened. A source opened from a checkpoint gives the pages that would have followed it.
#[async_trait]
pub trait Source: Send {
    /// The next page. A source retries by itself; after an error, its checkpoint is where it was.
    async fn read(&mut self) -> Result<Page>;

    /// Whether the last page has been read.
    fn is_done(&self) -> bool;

    /// The position after the last page read. It holds no secret.
    fn checkpoint(&self) -> String;

    /// What the user should know, once it is done.
    fn warnings(&self) -> Vec<String>;

    /// How much has been read, from 0 to 1, if that can be known.
    fn share_read(&self) -> Option<f64> {
        None
    }
}

pub async fn open_source(plan: &Plan, checkpoint: Option<&str>) -> Result<Box<dyn Source>> {
    Ok(match &plan.source.origin {
        Origin::Http(http) => Box::new(HttpSource::open(http, plan, restore(checkpoint)?)?),
        Origin::File(file) => Box::new(FileSource::open(file, plan, restore(checkpoint)?).await?),
        Origin::Rows(rows) => Box::new(RowsSource::open(rows, plan)),
    })
}

/// Differs once the source is no longer the one that a run began to read, where that can be told.
pub fn source_stamp(plan: &Plan) -> Option<String> {
    let Origin::File(file) = &plan.source.origin else { return None };
    let about = std::fs::metadata(file.path.as_ref()?).ok()?;
    Some(save(&(about.len(), about.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok())))
}

pub(crate) fn save(checkpoint: &impl Serialize) -> String {
    serde_json::to_string(checkpoint).expect("a checkpoint is plain data")
}

fn restore<T: DeserializeOwned>(checkpoint: Option<&str>) -> Result<Option<T>> {
    let damaged = |error| Error::fail(format!("the source's saved position is damaged: {error}"));
    checkpoint.map(serde_json::from_str).transpose().map_err(damaged)
}

/// A path that no record has is most often a misspelling.
pub(crate) fn unseen_fields(fields: Option<&[Selection]>, decoder: &Decoder) -> Vec<String> {
    let warning = |field: &Selection| format!("no record has `{}`, so the column `{}` is NULL", field.path, field.name);
    decoder.unseen().filter_map(|index| fields?.get(index).map(warning)).collect()
}
