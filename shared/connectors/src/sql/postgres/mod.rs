//! PostgreSQL. It keeps no state in the session, so a pooler in transaction mode can stand between.

mod catalog;
mod connect;
mod copy;

use async_trait::async_trait;
use catalog::{OURS, UNDECIDED, type_name};
use connect::classify;
use copy::Wire;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type as PgType};
use weir_core::limits::LOCK_WAIT;
use weir_core::plan::{Mode, TableName};
use weir_core::redact::Secret;
use weir_core::rows::{Batch, Builder, Field};
use weir_core::value::{Type, Value, Zone};
use weir_core::{Error, Result};

use super::dialect::{Dialect, Insert, Table, TableColumn, quote, table_body};
use super::ledger;
use crate::{Ledger, LedgerId};

/// PostgreSQL would cut a longer name without a word.
const NAME_BYTES: usize = 63;

pub struct Postgres {
    client: Client,
    zone: Zone,
    holds_ledger: bool,
}

impl Drop for Postgres {
    /// A server that waits for a lock does not notice that its client has gone, and would hold the ledger meanwhile.
    fn drop(&mut self) {
        if self.holds_ledger {
            connect::cancel(&self.client);
        }
    }
}

impl Postgres {
    pub async fn connect(url: &Secret, zone: &Zone) -> Result<Self> {
        Ok(Self { client: connect::connect(url).await?, zone: zone.clone(), holds_ledger: false })
    }

    async fn end(&mut self, statement: &str) -> Result<()> {
        self.execute(statement).await.map(|()| self.holds_ledger = false)
    }

    async fn execute(&self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).await.map_err(classify)
    }

    /// Runs DDL as one transaction. Two that create the same thing at once would collide, so they take turns.
    async fn define(&self, sql: &str) -> Result<()> {
        let done =
            self.execute(&format!("{}; SELECT pg_advisory_xact_lock(hashtext('weir')); {sql}; COMMIT", begin())).await;
        if done.is_err() {
            self.execute("ROLLBACK").await?;
        }
        done.map_err(|error| if error.class == weir_core::Class::Reject { Error::fail(error) } else { error })
    }

    /// `CREATE SCHEMA IF NOT EXISTS` needs the right to create one even where it exists.
    async fn create_schema(&self, table: &TableName) -> Result<()> {
        match &table.schema {
            Some(schema) if !catalog::has_schema(&self.client, schema).await? => {
                self.define(&format!("CREATE SCHEMA IF NOT EXISTS {}", quote(schema))).await
            }
            _ => Ok(()),
        }
    }

    /// Sends the rows to a temporary table, and from there to their own. That is the way for an upsert, for
    /// a table with rules, and for types that only the server can make from text.
    async fn write_staged(&self, insert: &Insert, batch: &Batch) -> Result<(), tokio_postgres::Error> {
        let mut numbers = Builder::new(Type::Int, batch.len);
        (0..batch.len).for_each(|row| numbers.push(Value::Int(row as i64)));
        let mut wires: Vec<_> = insert.columns.iter().map(|column| Wire::of(column).unwrap_or(Wire::Text)).collect();
        wires.push(Wire::Int8);
        let columns = [&batch.columns[..], &[numbers.finish()]].concat();

        let list = |indexes: &mut dyn Iterator<Item = usize>, item: &dyn Fn(usize) -> String| {
            indexes.map(item).collect::<Vec<_>>().join(", ")
        };
        let typed = |index: usize| format!("c{index}::{}", insert.columns[index].base);
        let (count, order) = (insert.columns.len(), format!("c{}", insert.columns.len()));
        let definitions = list(&mut (0..=count), &|index| format!("c{index} {}", wires[index].type_name()));
        self.client
            .batch_execute(&format!("CREATE TEMPORARY TABLE _weir_stage ({definitions}) ON COMMIT DROP"))
            .await?;
        copy::send(&self.client, "pg_temp._weir_stage", &columns, &wires, &self.zone).await?;

        let key = list(&mut insert.key.iter().copied(), &typed);
        let rows = match insert.mode {
            Mode::Insert => "pg_temp._weir_stage".into(),
            Mode::Upsert => {
                format!("(SELECT DISTINCT ON ({key}) * FROM pg_temp._weir_stage ORDER BY {key}, {order} DESC) last")
            }
        };
        let (table, names, values) = (qualified(&insert.table), insert.column_list(), list(&mut (0..count), &typed));
        let sql = format!(
            "INSERT INTO {table} ({names}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {rows} ORDER BY {order} {}; \
             DROP TABLE pg_temp._weir_stage",
            insert.on_conflict()
        );
        self.client.batch_execute(&sql).await
    }
}

/// A function that is frozen in mid-transaction must not hold the ledger for longer than the next one waits.
fn begin() -> String {
    let wait = LOCK_WAIT.as_millis();
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = {wait}; \
         SET LOCAL idle_in_transaction_session_timeout = {wait}"
    )
}

fn qualified(table: &TableName) -> String {
    table.schema.iter().chain([&table.name]).map(|name| quote(name)).collect::<Vec<_>>().join(".")
}

fn check_name(name: &str) -> Result<()> {
    if name.len() > NAME_BYTES {
        return Err(Error::fail(format!("the name `{name}` is longer than PostgreSQL's {NAME_BYTES} bytes")));
    }
    Ok(())
}

fn mark_undecided(table: &TableName, field: &Field) -> String {
    let (table, column) = (qualified(table), quote(&field.name));
    if field.ty == Type::Null {
        format!("; COMMENT ON COLUMN {table}.{column} IS '{UNDECIDED}'")
    } else {
        String::new()
    }
}

fn texts(values: &[String]) -> Vec<(&(dyn ToSql + Sync), PgType)> {
    values.iter().map(|value| (value as &(dyn ToSql + Sync), PgType::TEXT)).collect()
}

#[async_trait]
impl Dialect for Postgres {
    async fn locate(&mut self, table: &TableName) -> Result<TableName> {
        table.schema.iter().chain([&table.name]).try_for_each(|name| check_name(name))?;
        catalog::locate(&self.client, table).await
    }

    async fn describe(&mut self, table: &TableName) -> Result<Option<Table>> {
        catalog::describe(&self.client, table).await
    }

    async fn create(&mut self, table: &TableName, fields: &[Field], key: &[String]) -> Result<()> {
        fields.iter().try_for_each(|field| check_name(&field.name))?;
        self.create_schema(table).await?;
        let (name, body) = (qualified(table), table_body(fields, key, type_name));
        let marks: String = fields.iter().map(|field| mark_undecided(table, field)).collect();
        self.define(&format!("CREATE TABLE {name} ({body}); COMMENT ON TABLE {name} IS '{OURS}'{marks}")).await
    }

    async fn add_column(&mut self, table: &TableName, field: &Field) -> Result<()> {
        check_name(&field.name)?;
        let (name, column, mark) = (qualified(table), quote(&field.name), mark_undecided(table, field));
        self.define(&format!("ALTER TABLE {name} ADD COLUMN {column} {}{mark}", type_name(field.ty))).await
    }

    async fn widen(&mut self, table: &TableName, column: &TableColumn, to: Type) -> Result<()> {
        let (table, name, ty) = (qualified(table), quote(&column.name), type_name(to));
        let unmark = if column.ty == Some(Type::Null) {
            format!("; COMMENT ON COLUMN {table}.{name} IS NULL")
        } else {
            String::new()
        };
        // Through text, because a float cast straight to numeric keeps only 15 digits.
        let alter = format!("ALTER TABLE {table} ALTER {name} TYPE {ty} USING {name}::text::{ty}");
        self.define(&format!("SET LOCAL extra_float_digits = 1; {alter}{unmark}")).await
    }

    async fn any_row(&mut self, table: &TableName, condition: &str) -> Result<bool> {
        let sql = format!("SELECT 1 FROM {} WHERE {condition} LIMIT 1", qualified(table));
        Ok(!self.client.query_typed(&sql, &[]).await.map_err(classify)?.is_empty())
    }

    async fn create_ledger(&mut self, table: &TableName, id: &LedgerId) -> Result<()> {
        if self.describe(table).await?.is_none() {
            self.create_schema(table).await?;
            self.define(&ledger::create(&qualified(table))).await?;
        }
        self.execute(&begin()).await?;
        self.client
            .query_typed(&ledger::insert(&qualified(table)), &texts(&ledger::key(id)))
            .await
            .map_err(classify)?;
        self.execute("COMMIT").await
    }

    async fn begin(&mut self, table: &TableName, id: &LedgerId) -> Result<Ledger> {
        self.holds_ledger = true;
        self.execute(&begin()).await?;
        let select = format!("{} FOR UPDATE", ledger::select(&qualified(table)));
        let row = self.client.query_typed_one(&select, &texts(&ledger::key(id))).await;
        ledger::read(
            row.and_then(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?)))
                .map_err(classify)?,
        )
    }

    async fn write(&mut self, insert: &Insert, batch: &Batch) -> Result<()> {
        let written = match insert.columns.iter().map(Wire::of).collect::<Option<Vec<_>>>() {
            Some(wires) if insert.mode == Mode::Insert && !insert.has_rules => {
                let target = format!("{} ({})", qualified(&insert.table), insert.column_list());
                copy::send(&self.client, &target, &batch.columns, &wires, &self.zone).await
            }
            _ => self.write_staged(insert, batch).await,
        };
        written.map_err(|error| match error.code() {
            Some(&SqlState::INVALID_COLUMN_REFERENCE) if insert.mode == Mode::Upsert => insert.no_unique_key(),
            _ => classify(error),
        })
    }

    async fn commit(&mut self, table: &TableName, id: &LedgerId, moved: &Ledger) -> Result<()> {
        let (key, epoch, done, counts) =
            (ledger::key(id), moved.epoch as i64, moved.done as i64, ledger::counts(moved));
        let mut values = texts(&key);
        values.extend([
            (&epoch as _, PgType::INT8),
            (&moved.run as _, PgType::TEXT),
            (&done as _, PgType::INT8),
            (&counts as _, PgType::TEXT),
        ]);
        self.client.query_typed(&ledger::update(&qualified(table)), &values).await.map_err(classify)?;
        self.end("COMMIT").await
    }

    async fn rollback(&mut self) -> Result<()> {
        self.end("ROLLBACK").await
    }
}
