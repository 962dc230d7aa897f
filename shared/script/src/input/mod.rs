//! A script's inputs. Each is opened when it is first asked for, and read a page at a time.

mod sql;

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use weir_connectors::{Access, Page, Source, open};
use weir_core::plan::{self, Plan, Script};
use weir_core::rows::{Batch, Field};
use weir_core::value::Value;
use weir_core::{Error, Result};

use crate::Runner;

/// Rows that can be read from their start, more than once.
#[async_trait]
pub trait Feed: Send + Sync {
    async fn open(&self) -> Result<Box<dyn Source>>;

    /// The source, if these are just its rows.
    fn origin(&self) -> Option<&plan::Source> {
        None
    }
}

/// One of `inputs`.
struct Listed {
    source: plan::Source,
    plan: Arc<Plan>,
    access: Access,
}

pub fn feeds(runner: &Runner, script: &Script, access: &Access) -> impl Iterator<Item = Arc<dyn Feed>> {
    let (plan, access) = (runner.0.plan.clone(), access.patient());
    let listed = move |source| Arc::new(Listed { source, plan: plan.clone(), access: access.clone() }) as _;
    script.inputs.clone().into_iter().map(listed)
}

#[async_trait]
impl Feed for Listed {
    async fn open(&self) -> Result<Box<dyn Source>> {
        open(&self.source, &self.plan, &self.access, None).await
    }

    fn origin(&self) -> Option<&plan::Source> {
        Some(&self.source)
    }
}

/// At least one.
pub struct Batches(pub VecDeque<Batch>);

#[async_trait]
impl Source for Batches {
    async fn read(&mut self) -> Result<Page> {
        Ok(Page { batch: self.0.pop_front().unwrap_or_default(), ..Page::default() })
    }

    fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    fn checkpoint(&self) -> String {
        String::new()
    }
}

/// An input's row has no position among the run's, so one that does not convert cannot be rejected.
pub async fn next_batch(source: &mut dyn Source) -> Result<Option<Batch>> {
    if source.is_done() {
        return Ok(None);
    }
    let page = source.read().await?;
    page.faults.into_values().next().map_or(Ok(Some(page.batch)), |fault| Err(Error::fail(fault)))
}

pub struct Input {
    pub feed: Arc<dyn Feed>,
    source: Option<Box<dyn Source>>,
    batch: Batch,
    /// The place in `batch` of the next row.
    at: usize,
    /// How many rows the script has been given.
    pub read: usize,
    /// What `getSql` has given.
    sql: Option<String>,
}

impl Input {
    pub fn new(feed: Arc<dyn Feed>) -> Self {
        Self { feed, source: None, batch: Batch::default(), at: 0, read: 0, sql: None }
    }

    pub fn has_row(&self) -> bool {
        self.at < self.batch.len
    }

    /// Reads on until it has a row, or there are no more.
    pub async fn fill(&mut self) -> Result<()> {
        let source = match &mut self.source {
            Some(source) => source,
            none => none.insert(self.feed.open().await?),
        };
        while self.at == self.batch.len
            && let Some(batch) = next_batch(&mut **source).await?
        {
            (self.batch, self.at) = (batch, 0);
        }
        Ok(())
    }

    pub fn fields(&self) -> &[Field] {
        &self.batch.fields
    }

    /// Nothing was read that could say which columns there are.
    pub fn is_blank(&self) -> bool {
        self.source.is_some() && self.batch.fields.is_empty() && self.read + self.batch.len == 0
    }

    pub fn next_row(&mut self) -> Option<impl Iterator<Item = Value<'_>>> {
        let row = self.has_row().then_some(self.at)?;
        (self.at, self.read) = (row + 1, self.read + 1);
        Some(self.batch.columns.iter().map(move |column| column.get(row)))
    }

    /// In the row that was last given.
    pub fn last(&self, name: &str) -> Option<Value<'_>> {
        let column = self.batch.fields.iter().position(|field| field.name == name)?;
        Some(self.batch.columns[column].get(self.at.checked_sub(1)?))
    }
}
