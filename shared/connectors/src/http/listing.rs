//! The pages of one request.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use weir_core::json::{Scanned, Scanner};
use weir_core::limits::{REMARKS, REPLY_VALUES, VALUE_BYTES};
use weir_core::plan::{self, Plan};
use weir_core::records::{Cells, Decoder, JsonReader, Selection, Shape, Syntax};
use weir_core::rows::Batch;
use weir_core::wording::grouped;
use weir_core::{Class, Error, Result};

use super::client::Client;
use super::paginator::Paginator;
use super::records::Envelope;
use super::reply::Reply;
use super::request::Call;
use crate::Access;
use crate::file::read::{Task, read_reply};
use crate::source::{Page, Vars, unseen_fields};

/// What all the listings of a source share.
pub struct Api {
    pub settings: Arc<plan::HttpSource>,
    pub client: Client,
}

pub struct Listing {
    pub api: Arc<Api>,
    /// Its `for_each` row.
    pub parent: Batch,
    pub paginator: Paginator,
}

impl Api {
    pub fn open(settings: &Arc<plan::HttpSource>, plan: &Plan, access: &Access, is_resumed: bool) -> Result<Arc<Self>> {
        let mut client = Client::new(&settings.http, plan, access)?;
        client.trusted = settings.trusted_origins();
        client.has_answered.store(is_resumed, Relaxed);
        Ok(Self { settings: settings.clone(), client }.into())
    }
}

impl Listing {
    pub async fn fetch(&self) -> Result<Reply> {
        let turn = self.paginator.turn(self.api.settings.paginate.as_ref())?;
        let fetched = self.api.client.fetch(&Call { row: self.parent.clone(), turn, ..Call::default() }).await;
        // No row has been read that could be rejected.
        fetched.map_err(|error| if error.class == Class::Reject { Error::fail(error) } else { error })
    }

    /// Moves past a reply, and gives what `set_vars` makes of it if it is the last.
    pub fn read<'a>(
        &mut self,
        reply: &'a Reply,
        on_record: impl FnMut(&mut Scanner<'a>) -> Scanned<()>,
    ) -> Result<Vars> {
        self.pass(&Envelope::open(reply, self.api.settings.records.as_ref(), &self.api.client.redactor, on_record)?)
    }

    /// The same, once its records have been counted.
    pub fn pass(&mut self, page: &Envelope<'_>) -> Result<Vars> {
        let (Api { settings, client }, reply) = (&*self.api, page.reply);
        let origins = [&settings.allow_origins[..], std::slice::from_ref(&reply.home)].concat();
        let quoting = |error| Error::fail(format!("{error}. The server answered {}", client.summary(reply)));
        self.paginator.advance(settings.paginate.as_ref(), page, &origins).map_err(quoting)?;
        if !self.paginator.is_done() || reply.is_skipped {
            return Ok(Vars::new());
        }
        let facts = reply.facts(settings.set_vars.iter().map(|(_, expr)| expr));
        let value = |(name, expr): &(String, _)| match client.evaluator.text(expr, &facts) {
            Ok(Some(text)) if text.len() > VALUE_BYTES => {
                Err(Error::fail(format!("`set_vars`: `{name}` is larger than {} KB", VALUE_BYTES / 1024)))
            }
            text => text.map(|text| (name.clone(), text)).map_err(|error| Error::fail(error).at("`set_vars`")),
        };
        settings.set_vars.iter().map(value).collect()
    }
}

/// Makes pages of records. Their columns only grow.
pub struct Columns {
    fields: Option<Vec<Selection>>,
    reader: JsonReader,
    decoder: Decoder,
    /// If the replies are not JSON.
    task: Option<Arc<Task>>,
    warnings: BTreeSet<String>,
}

/// The records of one reply, as they are passed over.
pub struct Tray<'c, 'a> {
    columns: &'c mut Columns,
    cells: Cells<'a>,
    is_overfull: bool,
}

impl Columns {
    pub fn new(source: &plan::Source, plan: &Plan, shape: Option<Shape>) -> Self {
        let (fields, task) = (source.fields.clone(), Task::of(source, plan));
        let notation = source.reading().map(|reading| &reading.notation);
        let decoder = Decoder::new(fields.as_deref(), shape, &plan.context.zone).with_notation(notation);
        Self { reader: JsonReader::new(fields.as_deref(), &decoder), fields, decoder, task, warnings: BTreeSet::new() }
    }

    /// The page of a reply that is not JSON. `parent` is its `for_each` row, as JSON.
    pub fn of_file(&mut self, reply: &Reply, parent: &str) -> Result<Page> {
        let Some(task) = self.task.as_ref().filter(|_| !reply.has_no_records()) else { return self.tray().page("") };
        let (page, warnings) = read_reply(task, (&reply.place, &reply.body), parent, &mut self.decoder)?;
        self.warnings.extend(warnings.into_iter().take(REMARKS.saturating_sub(self.warnings.len())));
        Ok(page)
    }

    pub fn tray<'a>(&mut self) -> Tray<'_, 'a> {
        Tray { columns: self, cells: Cells::new(Syntax::Json), is_overfull: false }
    }

    pub fn shape(&self) -> Shape {
        self.decoder.shape().clone()
    }

    pub fn warnings(&self) -> Vec<String> {
        // A header has every field.
        let fields = self.fields.as_deref().filter(|_| self.task.as_ref().is_none_or(|it| it.reading.format.is_json()));
        self.warnings.iter().cloned().chain(unseen_fields(fields, &self.decoder)).collect()
    }
}

impl<'a> Tray<'_, 'a> {
    pub fn take(&mut self, scanner: &mut Scanner<'a>) -> Scanned<()> {
        let Columns { reader, decoder, .. } = &mut *self.columns;
        // A record's own text and place are kept too, and count as two more values.
        self.is_overfull |= self.cells.rows() * (decoder.width() + 2) > REPLY_VALUES;
        match self.is_overfull {
            true => scanner.value().map(drop),
            false => reader.record(scanner, decoder, &mut self.cells).map(|record| self.cells.end_record(record)),
        }
    }

    pub fn page(self, place: &str) -> Result<Page> {
        if self.is_overfull {
            let limit = grouped(REPLY_VALUES as u64);
            return Err(Error::fail(format!("the reply has more than {limit} values; ask for smaller pages")).at(place));
        }
        let originals = self.cells.originals();
        let mut page = Page::new(self.columns.decoder.decode(self.cells).map_err(|error| error.at(place))?, originals);
        page.faults.iter_mut().for_each(|(row, fault)| *fault = format!("{place}, record {}: {fault}", row + 1));
        Ok(page)
    }
}
