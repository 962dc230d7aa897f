//! The `rows` source: records written in the pipeline file.

use async_trait::async_trait;
use weir_core::json::Scanner;
use weir_core::plan::Plan;
use weir_core::records::{Cells, Decoder, JsonReader, Selection, Syntax};
use weir_core::{Error, Result};

use crate::source::{Page, Source, unseen_fields};

pub struct RowsSource {
    /// `None` once they have been read.
    rows: Option<String>,
    fields: Option<Vec<Selection>>,
    decoder: Decoder,
}

impl RowsSource {
    pub fn open(rows: &str, plan: &Plan) -> Self {
        let fields = plan.source.fields.clone();
        Self { rows: Some(rows.into()), decoder: Decoder::new(fields.as_deref(), None, &plan.context.zone), fields }
    }
}

#[async_trait]
impl Source for RowsSource {
    async fn read(&mut self) -> Result<Page> {
        let (rows, mut cells) = (self.rows.take().unwrap_or_default(), Cells::new(Syntax::Json));
        let mut reader = JsonReader::new(self.fields.as_deref(), &self.decoder);
        let read = reader.records(&mut Scanner::new(&rows), &mut self.decoder, &mut cells);
        read.map_err(|invalid| Error::fail(invalid.cause).at("rows"))?;
        let (batch, faults) = self.decoder.decode(cells)?;
        Ok(Page { batch, faults })
    }

    fn is_done(&self) -> bool {
        self.rows.is_none()
    }

    /// There is only one page, so there is no position between two.
    fn checkpoint(&self) -> String {
        String::new()
    }

    fn warnings(&self) -> Vec<String> {
        unseen_fields(self.fields.as_deref(), &self.decoder)
    }
}
