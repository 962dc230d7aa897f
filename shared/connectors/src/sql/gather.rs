//! Gathers a statement's rows into pages of columns.

use tokio::sync::mpsc;
use weir_core::limits::{MB, RECORD_BYTES};
use weir_core::rows::{Batch, Builder, Faults, Field};
use weir_core::value::{Value, Zone};
use weir_core::{Error, Result};

use super::cell::{Pick, Record, convert, spelled};
use super::dialect::Dialect;
use super::key::KeyPart;
use super::statement::Statement;
use crate::source::{PAGE_BYTES, PAGE_ROWS, Page};

/// What to make of a statement's cells.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub picks: Vec<Pick>,
    /// The cells of the key to continue from.
    pub key: Vec<usize>,
    pub zone: Zone,
}

impl Layout {
    pub fn fields(&self) -> Vec<Field> {
        self.picks.iter().map(|pick| pick.field.clone()).collect()
    }

    /// Runs `statement`, and gives each page to `take`.
    pub async fn read(
        &self,
        dialect: &mut dyn Dialect,
        statement: &Statement,
        mut take: impl FnMut(Page),
    ) -> Result<()> {
        let (pages, mut gathered) = mpsc::channel(1);
        let take_all = async {
            while let Some(Gathered { page, .. }) = gathered.recv().await {
                take(page);
            }
        };
        let (last, ()) = tokio::join!(dialect.read(statement, Gatherer::new(self, PAGE_ROWS), pages), take_all);
        last.map(take)
    }
}

/// How many rows `statement` gives. It should have a `LIMIT`.
pub async fn count_rows(dialect: &mut dyn Dialect, statement: &Statement) -> Result<usize> {
    let mut rows = 0;
    Layout::default().read(dialect, statement, |page| rows += page.batch.len).await.map(|()| rows)
}

/// A page that others follow, and the key of its last row.
pub struct Gathered {
    pub page: Page,
    pub key: Vec<KeyPart>,
}

pub type Pages = mpsc::Sender<Gathered>;

pub fn abandoned<T>(_: T) -> Error {
    Error::fail("nobody reads these rows any more")
}

pub struct Gatherer {
    layout: Layout,
    chunk_size: usize,
    columns: Vec<Builder>,
    faults: Faults,
    rows: usize,
    bytes: usize,
    scratch: [String; 2],
}

impl Gatherer {
    pub fn new(layout: &Layout, chunk_size: usize) -> Self {
        let (columns, layout) =
            (layout.picks.iter().map(|pick| Builder::new(pick.field.ty, 0)).collect(), layout.clone());
        Self { layout, chunk_size, columns, faults: Faults::new(), rows: 0, bytes: 0, scratch: Default::default() }
    }

    /// Gives the page once it is full.
    #[inline]
    pub fn add(&mut self, record: &impl Record) -> Option<Gathered> {
        let ([for_cell, for_cast], mut bytes) = (&mut self.scratch, 0);
        for (pick, column) in self.layout.picks.iter().zip(&mut self.columns) {
            let value = match record.cell(pick.cell, for_cell) {
                Ok(value) => convert(value, pick, &self.layout.zone, for_cast),
                Err(unfit) => spelled(*unfit, pick, for_cast),
            };
            bytes += match value {
                Ok(Value::Text(text) | Value::Json(text)) => text.len(),
                Ok(Value::Blob(blob)) => blob.len(),
                _ => size_of::<u64>(),
            };
            let too_large = || format!("the record is larger than {} MB", RECORD_BYTES / MB);
            match value.and_then(|value| if bytes > RECORD_BYTES { Err(too_large()) } else { Ok(value) }) {
                Ok(value) => column.push(value),
                Err(fault) => {
                    column.push(Value::Null);
                    self.faults.entry(self.rows).or_insert_with(|| format!("`{}`: {fault}", pick.field.name));
                }
            }
        }
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes.min(RECORD_BYTES));
        let is_enough = self.rows >= PAGE_ROWS || self.bytes >= MB;
        (self.bytes >= PAGE_BYTES || (is_enough && self.rows.is_multiple_of(self.chunk_size))).then(|| {
            let key = self.layout.key.iter().map(|cell| KeyPart::of(record.cell(*cell, &mut String::new()))).collect();
            Gathered { key, page: self.page() }
        })
    }

    /// The rows since the last page.
    pub fn page(&mut self) -> Page {
        let len = std::mem::take(&mut self.rows);
        let next = |(column, pick): (&mut Builder, &Pick)| std::mem::replace(column, Builder::new(pick.field.ty, len));
        let columns = self.columns.iter_mut().zip(&self.layout.picks).map(next).map(Builder::finish).collect();
        self.bytes = 0;
        Page { batch: Batch { fields: self.layout.fields(), columns, len }, faults: std::mem::take(&mut self.faults) }
    }
}
