use async_trait::async_trait;
use weir_core::plan::{Mode, TableName};
use weir_core::rows::{Batch, Field};
use weir_core::value::Type;
use weir_core::{Error, Result};

use crate::{Ledger, LedgerId};

/// One connection to one kind of database. Everything before `begin` runs outside a transaction.
#[async_trait]
pub trait Dialect: Send {
    /// The name under which the table exists: exactly this one, else one in another letter case.
    async fn locate(&mut self, table: &TableName) -> Result<TableName>;

    /// `None` if there is no such table.
    async fn describe(&mut self, table: &TableName) -> Result<Option<Table>>;

    /// Creates the table, and its schema if need be, and marks it as weir's.
    async fn create(&mut self, table: &TableName, fields: &[Field], key: &[String]) -> Result<()>;

    async fn add_column(&mut self, table: &TableName, field: &Field) -> Result<()>;

    /// Changes a column to a type that holds all of its values.
    async fn widen(&mut self, table: &TableName, column: &TableColumn, to: Type) -> Result<()>;

    /// Whether a row meets this condition, which is SQL that all dialects share.
    async fn any_row(&mut self, table: &TableName, condition: &str) -> Result<bool>;

    /// Makes sure that the ledger's table and this row of it are there.
    async fn create_ledger(&mut self, table: &TableName, id: &LedgerId) -> Result<()>;

    /// Starts a transaction that holds this row of the ledger locked.
    async fn begin(&mut self, table: &TableName, id: &LedgerId) -> Result<Ledger>;

    /// `batch` has the columns of `insert`, each already of that column's type or all NULL.
    async fn write(&mut self, insert: &Insert, batch: &Batch) -> Result<()>;

    async fn commit(&mut self, table: &TableName, id: &LedgerId, ledger: &Ledger) -> Result<()>;

    /// Ends the transaction, if there still is one.
    async fn rollback(&mut self) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<TableColumn>,
    pub primary_key: Vec<String>,
    /// weir created it, so weir may add and widen columns.
    pub is_ours: bool,
    /// It is a view, or has rules or row security. Only `INSERT` honours those.
    pub has_rules: bool,
}

#[derive(Clone, Debug)]
pub struct TableColumn {
    pub name: String,
    /// Its type as the table declares it, such as `character varying(40)`.
    pub declared: String,
    /// Its type as a cast names it, without the length to which a cast would cut.
    pub base: String,
    /// What values are converted to. `None` takes any value as it is. Null is a column that weir made
    /// before it had seen a value, and whose type the first one decides.
    pub ty: Option<Type>,
    pub bound: Bound,
}

/// How a column holds less than its weir type does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    None,
    /// A signed integer of fewer than 64 bits.
    Bits(u32),
    Float32,
    /// Text without NUL, and of at most so many characters.
    Chars(Option<usize>),
    /// A time or an interval that is kept to a multiple of so many microseconds.
    Micros(i64),
    /// SQLite turns whatever looks like a number into an integer or a float.
    NumericAffinity,
}

/// Where the columns of a batch go.
#[derive(Clone, Debug)]
pub struct Insert {
    pub table: TableName,
    pub mode: Mode,
    pub columns: Vec<TableColumn>,
    /// Indexes into `columns`.
    pub key: Vec<usize>,
    /// As in [`Table`].
    pub is_ours: bool,
    pub has_rules: bool,
}

impl Insert {
    pub fn column_list(&self) -> String {
        quote_all(self.columns.iter().map(|column| &column.name))
    }

    fn key_list(&self) -> String {
        quote_all(self.key.iter().map(|index| &self.columns[*index].name))
    }

    /// What makes an insert an upsert, in the words that PostgreSQL and SQLite share.
    pub fn on_conflict(&self) -> String {
        let others = self.columns.iter().enumerate().filter(|(index, _)| !self.key.contains(index));
        let updates: Vec<_> = others.map(|(_, column)| format!("{0} = excluded.{0}", quote(&column.name))).collect();
        let key = self.key_list();
        match self.mode {
            Mode::Insert => String::new(),
            Mode::Upsert if updates.is_empty() => format!("ON CONFLICT ({key}) DO NOTHING"),
            Mode::Upsert => format!("ON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", ")),
        }
    }

    pub fn no_unique_key(&self) -> Error {
        let key = self.key_list();
        Error::fail(format!(
            "an upsert needs a primary key or a unique index on its `key` ({key}), and the table has none"
        ))
    }
}

pub fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn quote_all(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// What goes between the brackets of `CREATE TABLE`.
pub fn table_body(fields: &[Field], key: &[String], type_name: fn(Type) -> String) -> String {
    let columns = fields.iter().map(|field| format!("{} {}", quote(&field.name), type_name(field.ty)));
    let key = (!key.is_empty()).then(|| format!("PRIMARY KEY ({})", quote_all(key)));
    columns.chain(key).collect::<Vec<_>>().join(", ")
}
