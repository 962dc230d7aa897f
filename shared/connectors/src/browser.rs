//! The names in a database, for somebody who is writing a task.

use async_trait::async_trait;
use weir_core::Result;
use weir_core::plan::AnyConnection;

use crate::mongo::MongoBrowser;
use crate::sql::SqlBrowser;

/// It changes nothing. Each method takes names as those before it give them.
#[async_trait]
pub trait Browser: Send {
    /// Without the database's own, in any order.
    async fn schemas(&mut self) -> Result<Vec<String>>;

    /// With views, in any order.
    async fn tables(&mut self, schema: &str) -> Result<Vec<String>>;

    /// In the table's order.
    async fn columns(&mut self, schema: &str, table: &str) -> Result<Vec<String>>;
}

/// Connects to it.
pub async fn browse(connection: &AnyConnection) -> Result<Box<dyn Browser>> {
    Ok(match connection {
        AnyConnection::Sql(connection) => Box::new(SqlBrowser::open(connection).await?),
        AnyConnection::MongoDb(server) => Box::new(MongoBrowser::open(server).await?),
    })
}
