//! An input as a query: the source's own, or else one over a table that weir fills.

use futures_util::TryStreamExt;
use weir_core::expr::Piece;
use weir_core::json::Part;
use weir_core::plan::{Connection, Origin, Relation, SqlSource, TableName};
use weir_core::records::Selection;
use weir_core::{Error, Result, digest};

use super::Feed;
use crate::call::Call;

/// If a query can give the same rows.
fn own_source(feed: &dyn Feed) -> Option<(&SqlSource, Option<&[Selection]>)> {
    let source = feed.origin().filter(|source| source.incremental.is_none())?;
    let Origin::Sql(sql) = &source.origin else { return None };
    source.fields.iter().flatten().all(|field| field.path.0.len() == 1).then_some((sql, source.fields.as_deref()))
}

impl Call {
    /// The name of the connection that the input's query is for.
    pub fn input_connection(&self, index: usize) -> Result<String> {
        let feed = self.input(index)?.feed.clone();
        match (own_source(&*feed), &self.script.scratch) {
            (Some((sql, _)), _) => Ok(self.name_of(&sql.connection, format!("input {index}"))),
            (None, Some(scratch)) => Ok(self.name_of(scratch, "scratch".into())),
            (None, None) => Err(Error::fail(format!(
                "input {index} is not just the rows of a table or a query; give the step a `scratch` connection, \
                 where weir may keep them in a table"
            ))),
        }
    }

    /// A URL may hold a password, so one that has no name is given the `usual` one.
    fn name_of(&self, connection: &Connection, usual: String) -> String {
        let name = self.script.connections.iter().find(|(_, known)| *known == connection).map(|(name, _)| name.clone());
        let name = name.unwrap_or(usual);
        self.databases.borrow_mut().entry(name.clone()).or_insert_with(|| self.shared().lend(connection.clone()));
        name
    }

    pub fn input_sql(&self, index: usize) -> Result<String> {
        let name = self.input_connection(index)?;
        let known = self.input(index)?.sql.clone();
        let feed = self.input(index)?.feed.clone();
        let sql = match (known, own_source(&*feed)) {
            (Some(known), _) => known,
            (None, Some((sql, fields))) => self.own_sql(&name, sql, fields)?,
            (None, None) => self.fill_table(&name, &*feed).map_err(|error| error.at(format_args!("input {index}")))?,
        };
        Ok(self.input(index)?.sql.insert(sql).clone())
    }

    /// Its values stay bound: they keep their `:name`, which this script's later statements know.
    fn own_sql(&self, name: &str, source: &SqlSource, fields: Option<&[Selection]>) -> Result<String> {
        let mut text = String::new();
        match &source.relation {
            Relation::Table(table) => text = format!("SELECT * FROM {}", self.database(name)?.name(table)),
            Relation::Query(query) => query.0.iter().for_each(|piece| match piece {
                Piece::Written(written) => text += written,
                Piece::Inserted((name, value)) => {
                    text += &format!(":{name}");
                    self.bound.borrow_mut().insert(name.clone(), value.clone());
                }
            }),
        }
        let flavor = source.connection.flavor();
        let column = |field: &Selection| match &field.path.0[0] {
            Part::Key(column) => format!("{} AS {}", flavor.quote(column), flavor.quote(&field.name)),
            _ => flavor.quote(&field.name),
        };
        // Its last line may be a comment, and a script will write after it.
        Ok(match fields.map(|fields| fields.iter().map(column).collect::<Vec<_>>().join(", ")) {
            Some(columns) => format!("SELECT {columns} FROM ({text}\n) AS source"),
            None if text.lines().last().is_some_and(|line| line.contains("--") || line.contains('#')) => text + "\n",
            None => text,
        })
    }

    /// Also drops what earlier epochs of the run have left, having been killed.
    fn fill_table(&self, name: &str, feed: &dyn Feed) -> Result<String> {
        let (run, epoch) = (&self.shared().plan.context.surroundings, self.shared().terms.epoch);
        let prefix = format!("_weir_scratch_{}_", digest(run.as_ref().map_or("", |run| &run.run_id), 5));
        let own = format!("{prefix}{epoch:015}");
        let table = TableName { schema: None, name: format!("{own}_{:08x}", fastrand::u32(..)) };
        self.scratch.borrow_mut().push((name.into(), table.clone()));
        let mut database = self.database(name)?;
        self.wait_for_pipeline(async {
            for name in database.own_tables().await?.into_iter().filter(|it| it.starts_with(&prefix) && *it < own) {
                database.drop_table(&TableName { schema: None, name }).await?;
            }
            let (mut batches, mut has_columns) = (feed.open().await?, false);
            while let Some(batch) = batches.try_next().await? {
                has_columns |= !batch.fields.is_empty();
                if has_columns {
                    database.append(&table, &batch).await?;
                }
            }
            let blank = || Error::fail("it has no rows to tell its columns; give its source `fields`");
            has_columns.then(|| format!("SELECT * FROM {}", database.name(&table))).ok_or_else(blank)
        })
    }
}
