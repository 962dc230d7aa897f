//! Schemas, tables and columns, from a database's catalog.

use async_trait::async_trait;
use weir_core::Result;
use weir_core::expr::{Constant, Context};
use weir_core::plan::{Connection, TableName};
use weir_core::sql::Flavor;

use super::connect;
use super::dialect::{Dialect, Purpose};
use super::statement::Statement;
use crate::Browser;

pub struct SqlBrowser(Box<dyn Dialect>);

impl SqlBrowser {
    pub async fn open(connection: &Connection) -> Result<Self> {
        connect(connection, Purpose::Read, &Context::default()).await.map(Self)
    }
}

#[async_trait]
impl Browser for SqlBrowser {
    async fn schemas(&mut self) -> Result<Vec<String>> {
        let flavor = self.0.flavor();
        let sql = match flavor {
            Flavor::Postgres => {
                "SELECT nspname::text FROM pg_namespace \
                 WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')"
            }
            Flavor::MySql => {
                "SELECT schema_name FROM information_schema.schemata \
                 WHERE schema_name NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')"
            }
            // Any file opens, and only reading it tells whether it is a database.
            Flavor::Sqlite => "SELECT 'main' FROM (SELECT count(*) FROM sqlite_schema)",
        };
        Ok(self.0.query(&Statement::new(flavor, sql)).await?.concat())
    }

    async fn tables(&mut self, schema: &str) -> Result<Vec<String>> {
        let flavor = self.0.flavor();
        let in_schema = |sql| Statement::new(flavor, sql).then(|it| it.mark(&Constant::text(schema)));
        let statement = match flavor {
            Flavor::Postgres => in_schema(
                "SELECT relname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace \
                 WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname::text =",
            ),
            Flavor::MySql => in_schema("SELECT table_name FROM information_schema.tables WHERE table_schema ="),
            Flavor::Sqlite => Statement::new(
                flavor,
                "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'",
            ),
        };
        Ok(self.0.query(&statement).await?.concat())
    }

    async fn columns(&mut self, schema: &str, table: &str) -> Result<Vec<String>> {
        let schema = (self.0.flavor() != Flavor::Sqlite).then(|| schema.into());
        let found = self.0.describe(&TableName { schema, name: table.into() }).await?;
        Ok(found.into_iter().flat_map(|table| table.columns).map(|column| column.name).collect())
    }
}
