//! `svr-api/db`.

use std::cell::RefMut;

use rquickjs::convert::List;
use rquickjs::{Array, Ctx, Object, Value as Js};
use weir_connectors::{Database, PAGE_ROWS, Page};
use weir_core::limits::MB;
use weir_core::plan::{Ability, Connection, Query, Relation, TableName};
use weir_core::rows::Batch;
use weir_core::space::parse_name;
use weir_core::{Error, Result};

use super::{Failure, Host};
use crate::call::Call;
use crate::values::{Given, to_js};

type Statement<'js> = (String, String, Vec<Js<'js>>);

pub fn furnish<'js>(host: &Host<'js>) -> rquickjs::Result<()> {
    host.add("connect", |call, _, (name,): (String,)| Ok(call.allowed(&name).map(drop)?))?;
    host.add("defaultSchema", |call, _, (name,): (String,)| Ok(call.wait(call.allowed(&name)?.default_schema())?))?;
    host.add("locate", |call, _, (name, schema, table): (String, Option<String>, String)| {
        let mut database = call.allowed(&name)?;
        let (found, flavor) =
            (call.wait(database.locate(&TableName::of(schema, table)))?, database.connection.flavor());
        let column = |name: String| List((flavor.quote(&name), name));
        Ok(found.map(|found| List((found.sql, found.columns.into_iter().map(column).collect::<Vec<_>>()))))
    })?;
    host.add("update", |call, _, statement: Statement<'js>| {
        let query = call.bind(&statement)?;
        Ok(call.wait(call.allowed(&statement.0)?.update(&query))? as f64)
    })?;
    host.add("query", |call, ctx, statement: Statement<'js>| {
        let batches = call.query(&statement.0, call.bind(&statement)?)?;
        Ok(call.objects(ctx, &batches)?)
    })
}

impl Call {
    fn allowed(&self, name: &str) -> Result<RefMut<'_, Database>> {
        self.require(Ability::Db, "a database")?;
        self.database(name)
    }

    /// By its name or its URL.
    pub fn database(&self, name: &str) -> Result<RefMut<'_, Database>> {
        if !self.databases.borrow().contains_key(name) {
            let database = self.shared().lend(self.connection(name)?);
            self.databases.borrow_mut().insert(name.into(), database);
        }
        Ok(RefMut::map(self.databases.borrow_mut(), |all| all.get_mut(name).expect("it was just put there")))
    }

    /// With the session that the script has had, so that its temporary tables are there.
    pub fn take_database(&self, name: &str) -> Result<Database> {
        let mut database = self.database(name)?;
        let fresh = Database::new(database.connection.clone(), &self.shared().plan.context);
        Ok(std::mem::replace(&mut database, fresh))
    }

    fn connection(&self, name: &str) -> Result<Connection> {
        let folder = &self.shared().plan.folder;
        let Ok(name) = parse_name(name) else { return Connection::parse(name, folder).map_err(Error::fail) };
        let missing = || {
            let upper = name.to_uppercase();
            Error::fail(format!(
                "there is no connection `{name}`; run `weir connection set {name} URL`, or set WEIR_CONNECTION_{upper}"
            ))
        };
        let url = self.wait(self.shared().services.connection(&name))?.ok_or_else(missing)?;
        Connection::parse(url.expose(), folder)
            .map_err(|why| Error::fail(why).at(format_args!("the connection `{name}`")))
    }

    fn bind(&self, (name, sql, values): &Statement<'_>) -> Result<Query, Failure> {
        let mut bound = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let unfit = |fault| Error::fail(fault).at(format_args!("value {}", index + 1));
            bound.push(Given::of(value, false)?.constant().map_err(unfit)?);
        }
        Ok(self.allowed(name)?.bind(sql, bound, &self.bound.borrow())?)
    }

    fn query(&self, name: &str, query: Query) -> Result<Vec<Batch>> {
        let (mut batches, mut bytes, limit) = (Vec::new(), 0, self.script.memory);
        let take = async |page: Page| {
            bytes += page.batch.bytes();
            batches.push(page.batch);
            match page.faults.into_values().next() {
                Some(fault) => Err(Error::fail(fault)),
                None if bytes > limit => Err(Error::fail(format!(
                    "the query's rows need more `memory` than the script's {} MB; an input or `setSql` streams them",
                    limit / MB
                ))),
                None => Ok(()),
            }
        };
        self.wait(self.allowed(name)?.read(&Relation::Query(query), None, PAGE_ROWS, take)).map(|()| batches)
    }

    fn objects<'js>(&self, ctx: &Ctx<'js>, batches: &[Batch]) -> rquickjs::Result<Array<'js>> {
        let all = Array::new(ctx.clone())?;
        for (index, (batch, row)) in batches.iter().flat_map(|it| (0..it.len).map(move |row| (it, row))).enumerate() {
            let object = Object::new(ctx.clone())?;
            for (field, column) in batch.fields.iter().zip(&batch.columns) {
                object.set(&*field.name, to_js(ctx, column.get(row), self.zone())?)?;
            }
            all.set(index, object)?;
        }
        Ok(all)
    }
}
