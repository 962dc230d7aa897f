//! Gives a script its context and its modules, and calls its entry points. `context.js` has their shape.

use std::rc::Rc;

use rquickjs::convert::List;
use rquickjs::promise::MaybePromise;
use rquickjs::{Ctx, Function, Object};
use weir_core::plan::{Ability, Relation, TableName};
use weir_core::rows::Field;
use weir_core::value::Type;

use super::Call;
use super::rows::ReadOn;
use crate::modules::{self, Failure, Host};
use crate::output::Declared;
use crate::sandbox::{Sandbox, install, settle};
use crate::values::{self, to_js};

pub fn enter<'js>(call: &Rc<Call>, sandbox: &Sandbox, ctx: &Ctx<'js>) -> rquickjs::Result<Option<ReadOn>> {
    values::furnish(ctx)?;
    let host = Host::new(ctx, call)?;
    host.object.set("about", about(call, ctx)?)?;
    host.object.set("dataSource", modules::furnish(&host)?)?;
    host.add("fields", |call, _, (index,): (usize,)| Ok(call.fields(index)?.iter().map(reported).collect::<Vec<_>>()))?;
    host.add("hasNext", |call, _, (index,): (usize,)| Ok(call.filled(index)?.has_row()))?;
    host.add("nextRow", |call, ctx, (index,): (usize,)| call.next_row(ctx, index))?;
    host.add("checkInput", |call, _, (index,): (usize,)| Ok(call.input(index).map(drop)?))?;
    host.add("warn", |call, _, (warning,): (String,)| {
        call.warn(warning);
        Ok(())
    })?;
    host.add("inputConnection", |call, _, (index,): (usize,)| Ok(call.input_connection(index)?))?;
    host.add("inputSql", |call, _, (index,): (usize,)| Ok(call.input_sql(index)?))?;
    host.add("writeRow", |call, _, (row,): (Object<'js>,)| call.write_row(&row))?;
    host.add("declare", |call, _, (fields,): (Vec<Object<'js>>,)| {
        Ok(call.declare(fields.iter().map(Declared::of).collect::<Result<_, _>>()?)?)
    })?;
    host.add("secret", |call, _, (name,): (String,)| {
        call.require(Ability::Secrets, "`getSecret`")?;
        Ok(call.secret(&name)?)
    })?;
    let node = install(ctx, "context", include_str!("context.js"), host.object)?.get::<Object>()?;
    let script = sandbox.main(ctx, &["onProcessFields", "onProcessData"])?;
    node.get::<_, Function>("run")?.call::<_, MaybePromise>((script,))?.finish::<()>()?;
    settle(ctx)?;
    let target: Option<Object> = node.get::<_, Function>("end")?.call(())?;
    target.map(|target| read_on(call, &target).map_err(|failure| failure.thrown(ctx))).transpose()
}

/// Its name, its type's, and its scale.
fn reported(field: &Field) -> List<(String, &'static str, Option<u8>)> {
    let scale = if let Type::Numeric(digits) = field.ty { digits.map(|digits| digits.scale) } else { None };
    List((field.name.clone(), field.ty.name(), scale))
}

fn about<'js>(call: &Call, ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let (about, params, shared) = (Object::new(ctx.clone())?, Object::new(ctx.clone())?, call.shared());
    for (name, value) in &shared.plan.context.params {
        params.set(name, to_js(ctx, value.value(), call.zone())?)?;
    }
    about.set("params", params)?;
    about.set("limit", shared.terms.preview)?;
    about.set("label", &call.script.label)?;
    about.set("file", &call.script.program.modules[0].path)?;
    about.set("inputCount", call.inputs.iter().flatten().count())?;
    // A chunk with no rows is there only to learn the fields.
    let is_idle = call.script.is_per_chunk && !call.filled(0).is_ok_and(|input| input.has_row());
    about.set("isIdle", is_idle).map(|()| about)
}

fn read_on(call: &Call, target: &Object<'_>) -> Result<ReadOn, Failure> {
    call.require(Ability::Db, "reading on from a table or a query")?;
    let (name, schema): (String, Option<String>) = (target.get("connection")?, target.get("schema")?);
    let database = call.take_database(&name)?;
    Ok(match target.get::<_, Option<String>>("sql")? {
        Some(sql) => ReadOn {
            relation: Relation::Query(database.bind(&sql, Vec::new(), &call.bound.borrow())?),
            database,
            schema,
        },
        None => {
            ReadOn { relation: Relation::Table(TableName::of(schema, target.get("table")?)), database, schema: None }
        }
    })
}
