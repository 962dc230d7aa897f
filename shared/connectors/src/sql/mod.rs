//! Databases as sources, sinks and dictionaries. What they all share is here; what differs is behind [`Dialect`].

mod address;
mod bound;
mod dialect;
mod dictionary;
mod fit;
mod gather;
mod ledger;
mod mysql;
mod postgres;
pub mod sink;
mod source;
mod sqlite;
mod statement;
mod table;
mod tls;
mod view;

use dialect::{Dialect, Purpose};
pub use dictionary::TableDictionary;
pub use source::SqlSource;
use weir_core::Result;
use weir_core::expr::Context;
use weir_core::plan::Connection;

async fn connect(connection: &Connection, purpose: Purpose, context: &Context) -> Result<Box<dyn Dialect>> {
    Ok(match connection {
        Connection::Postgres(server) => Box::new(postgres::Postgres::connect(server, &context.zone).await?),
        Connection::MySql(server) => Box::new(mysql::MySql::connect(server, purpose, context).await?),
        Connection::Sqlite(path) => Box::new(sqlite::Sqlite::open(path, purpose, &context.zone).await?),
    })
}
