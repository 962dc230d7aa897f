//! The `event` source: the records in what started the run.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_core::json::Scanner;
use weir_core::plan::{self, Plan};
use weir_core::records::{Cells, Decoder, JsonReader, Selection, Shape, Syntax};
use weir_core::{Error, Result};

use crate::source::{Page, Source, save, unseen_fields};

pub struct EventSource {
    event: Arc<str>,
    /// Where each record is in it.
    records: Vec<Range<usize>>,
    read: usize,
    has_given_page: bool,
    chunk_size: usize,
    fields: Option<Vec<Selection>>,
    decoder: Decoder,
}

/// The event is part of the definition, so a run that continues has the same one.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    read: usize,
    shape: Shape,
}

impl EventSource {
    pub fn open(
        settings: &plan::EventSource,
        fields: Option<Vec<Selection>>,
        plan: &Plan,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Self> {
        let event = settings.event.clone().unwrap_or_else(|| "null".into());
        let records = if settings.event.is_some() { settings.records_in(&event) } else { Ok(Vec::new()) };
        let place = |record: &str| {
            let start = record.as_ptr().addr() - event.as_ptr().addr();
            start..start + record.len()
        };
        let records = records.map_err(Error::fail)?.into_iter().map(place).collect();
        let (read, shape) = checkpoint.map(|it| (it.read, it.shape)).unzip();
        let decoder = Decoder::new(fields.as_deref(), shape, &plan.context.zone);
        let (has_given_page, chunk_size) = (read.is_some(), plan.chunk_size);
        Ok(Self { event, records, read: read.unwrap_or(0), has_given_page, chunk_size, fields, decoder })
    }
}

#[async_trait]
impl Source for EventSource {
    async fn read(&mut self) -> Result<Page> {
        let mut reader = JsonReader::new(self.fields.as_deref(), &self.decoder);
        let (mut cells, mut bytes) = (Cells::new(Syntax::Json), 0);
        for place in self.records.iter().skip(self.read) {
            let record = reader.record(&mut Scanner::at(&self.event, place.start), &mut self.decoder, &mut cells);
            cells.end_record(record.map_err(|invalid| Error::fail(invalid).at("the event"))?);
            bytes += place.len();
            if Page::is_full(cells.rows(), bytes, self.chunk_size) {
                break;
            }
        }
        let (rows, originals) = (cells.rows(), cells.originals());
        let page = Page::new(self.decoder.decode(cells).map_err(|error| error.at("the event"))?, originals);
        (self.read, self.has_given_page) = (self.read + rows, true);
        Ok(page)
    }

    fn is_done(&self) -> bool {
        self.has_given_page && self.read >= self.records.len()
    }

    fn checkpoint(&self) -> String {
        save(&Checkpoint { read: self.read, shape: self.decoder.shape().clone() })
    }

    fn warnings(&self) -> Vec<String> {
        unseen_fields(self.fields.as_deref(), &self.decoder)
    }

    fn share_read(&self) -> Option<f64> {
        Some(self.read as f64 / self.records.len().max(1) as f64)
    }
}
