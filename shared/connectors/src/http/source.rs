//! The `http` source.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use weir_core::plan::{Http, Plan};
use weir_core::records::{Cells, Decoder, JsonReader, Selection, Shape, Syntax};
use weir_core::redact::Redactor;
use weir_core::{Error, Result};

use super::client::Client;
use super::paginator::Paginator;
use super::reply::Reply;
use crate::source::{Page, Source, save, unseen_fields};

pub struct HttpSource {
    client: Client,
    paginator: Paginator,
    http: Http,
    fields: Option<Vec<Selection>>,
    reader: JsonReader,
    decoder: Decoder,
    redactor: Redactor,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    paginator: Paginator,
    shape: Shape,
}

impl HttpSource {
    pub fn open(http: &Http, plan: &Plan, saved: Option<Checkpoint>) -> Result<Self> {
        let (fields, redactor) = (plan.source.fields.clone(), plan.redactor.clone());
        let (paginator, shape) = saved.map(|saved| (saved.paginator, saved.shape)).unzip();
        let decoder = Decoder::new(fields.as_deref(), shape, &plan.context.zone);
        Ok(Self {
            client: Client::new(http, &redactor)?,
            paginator: paginator.unwrap_or_default().with_next(|next| redactor.reveal(next)),
            http: http.clone(),
            reader: JsonReader::new(fields.as_deref(), &decoder),
            fields,
            decoder,
            redactor,
        })
    }

    fn decode(&mut self, reply: &Reply) -> Result<Page, Error> {
        let mut cells = Cells::new(Syntax::Json);
        let records = self.http.records.as_ref();
        let envelope = reply.read_records(records, &mut self.reader, &mut self.decoder, &mut cells, &self.redactor)?;
        let originals = cells.originals();
        let page = Page::new(self.decoder.decode(cells)?, originals);
        self.paginator.advance(&self.http, &envelope, page.batch.len).map(|()| page)
    }
}

#[async_trait]
impl Source for HttpSource {
    async fn read(&mut self) -> Result<Page> {
        let request = self.paginator.request(&self.http)?;
        let place = match self.paginator.pages() {
            0 => request.label(),
            pages => format!("{}, page {}", request.label(), pages + 1),
        };
        let place = self.redactor.redact(&place);
        let reply = self.client.fetch(&request, &place, self.paginator.pages() == 0).await?;
        let mut page = self.decode(&reply).map_err(|error| error.at(&place))?;
        page.faults.iter_mut().for_each(|(row, fault)| *fault = format!("{place}, record {}: {fault}", row + 1));
        Ok(page)
    }

    fn is_done(&self) -> bool {
        self.paginator.is_done()
    }

    fn checkpoint(&self) -> String {
        let paginator = self.paginator.clone().with_next(|next| self.redactor.conceal(next));
        save(&Checkpoint { paginator, shape: self.decoder.shape().clone() })
    }

    fn warnings(&self) -> Vec<String> {
        self.paginator.doubt.clone().into_iter().chain(unseen_fields(self.fields.as_deref(), &self.decoder)).collect()
    }
}
