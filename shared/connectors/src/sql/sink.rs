//! The `sql` sink.

use async_trait::async_trait;
use weir_core::expr::Context;
use weir_core::plan::{Connection, SqlSink, TableName};
use weir_core::rows::{Batch, Faults};
use weir_core::value::Zone;
use weir_core::wording::counted;
use weir_core::{Error, Result};

use super::dialect::{Dialect, Insert, Purpose, Table};
use super::{connect, fit, table};
use crate::{Ledger, LedgerId, Notes, Sink};

const LEDGER: &str = "_weir_ledger";

/// `sinks` is not empty, and all of them are on one connection.
pub async fn open(mut sinks: Vec<SqlSink>, id: LedgerId, context: &Context) -> Result<Box<dyn Sink>> {
    let mut dialect = connect(&sinks[0].connection, Purpose::Write, context).await?;
    for sink in &mut sinks {
        sink.table = dialect.locate(&sink.table).await?;
    }
    // Whoever may write the sink's table most likely may create tables in its schema too.
    let ledger = TableName { schema: sinks[0].table.schema.clone(), name: LEDGER.into() };
    let outputs = sinks.into_iter().map(|sink| Output { sink, table: None, insert: None }).collect();
    Ok(Box::new(Database { dialect, outputs, ledger, id, has_ledger: false, zone: context.zone.clone() }))
}

/// Whether the sink could take rows like `batch`, and what it would change for them. Changes nothing itself.
pub async fn check(sink: &SqlSink, batch: &Batch, context: &Context) -> Result<Vec<String>> {
    let found = match &sink.connection {
        Connection::Sqlite(path) if !path.exists() => None,
        connection => {
            let mut dialect = connect(connection, Purpose::Read, context).await?;
            let name = dialect.locate(&sink.table).await?;
            dialect.describe(&name).await?
        }
    };
    let mut notes = Vec::new();
    let batch = &found.as_ref().map_or(batch.clone(), |table| table::without_generated(sink, table, batch, &mut notes));
    let foreseen = table::foresee(sink, found, batch).and_then(|(insert, changes)| {
        insert.map(|insert| fit::fit(batch, &insert, &context.zone, &mut Notes::default())).transpose()?;
        Ok([notes, changes].concat())
    });
    foreseen.map_err(|error| error.at(format_args!("table {}", sink.table)))
}

struct Database {
    dialect: Box<dyn Dialect>,
    outputs: Vec<Output>,
    ledger: TableName,
    id: LedgerId,
    has_ledger: bool,
    zone: Zone,
}

struct Output {
    sink: SqlSink,
    /// As it was last seen.
    table: Option<Table>,
    /// For the batch that was last prepared.
    insert: Option<Insert>,
}

impl Database {
    async fn fit(&mut self, output: usize, batch: &Batch, notes: &mut Notes) -> Result<(Batch, Faults)> {
        match (batch.fields.is_empty(), batch.len) {
            (true, 0) => return Ok((batch.clone(), Faults::new())),
            (true, _) => return Err(Error::fail("the rows have no columns; name some in `fields`")),
            _ => table::check_names(&batch.fields)?,
        }
        let found = match self.outputs[output].table.take() {
            Some(table) => table,
            None => self.find_or_create(output, batch, notes).await?,
        };
        let Output { sink, table, insert } = &mut self.outputs[output];
        let batch = &table::without_generated(sink, &found, batch, &mut notes.changes);
        let planned = table::make_room(&mut *self.dialect, sink, table.insert(found), batch, notes).await?;
        fit::fit(batch, insert.insert(planned), &self.zone, notes)
    }

    async fn find_or_create(&mut self, output: usize, batch: &Batch, notes: &mut Notes) -> Result<Table> {
        let sink = self.outputs[output].sink.clone();
        if let Some(table) = self.dialect.describe(&sink.table).await? {
            return Ok(table);
        }
        let ledger = self.begin().await?;
        self.undo().await?;
        match ledger.counts.get(output).filter(|counts| ledger.run == self.id.run && counts.written > 0) {
            None => table::create(&mut *self.dialect, &sink, batch, notes).await,
            // Unless a twin has made it meanwhile, a new table would lack those rows.
            Some(counts) => self.dialect.describe(&sink.table).await?.ok_or_else(|| {
                let rows = counted(counts.written, "row");
                Error::fail(format!(
                    "it is gone, with {rows} that this run wrote; restore it, or start a new run with `--fresh`"
                ))
            }),
        }
    }
}

#[async_trait]
impl Sink for Database {
    async fn prepare(&mut self, output: usize, batch: &Batch, notes: &mut Notes) -> Result<(Batch, Faults)> {
        let fitted = self.fit(output, batch, notes).await;
        fitted.map_err(|error| error.at(format_args!("table {}", self.outputs[output].sink.table)))
    }

    async fn begin(&mut self) -> Result<Ledger> {
        let at_ledger = |error: Error| error.at(format_args!("weir's own table {}", self.ledger));
        if !self.has_ledger {
            self.dialect.create_ledger(&self.ledger, &self.id).await.map_err(at_ledger)?;
            self.has_ledger = true;
        }
        self.dialect.begin(&self.ledger, &self.id).await.map_err(at_ledger)
    }

    async fn write(&mut self, output: usize, batch: &Batch) -> Result<()> {
        let Some(insert) = self.outputs[output].insert.as_ref().filter(|_| batch.len > 0) else { return Ok(()) };
        self.dialect.write(insert, batch).await.map_err(|error| error.at(format_args!("table {}", insert.table)))
    }

    async fn commit(&mut self, ledger: &Ledger) -> Result<()> {
        self.dialect.commit(&self.ledger, &self.id, ledger).await
    }

    async fn undo(&mut self) -> Result<()> {
        self.dialect.rollback().await
    }
}
