//! The modules of `svr-api`. `api.js` has their shape; what reaches outside the engine is here, behind `allow`.

mod db;
mod etl;
mod fs;
mod http;
mod os;

use std::rc::Rc;

use rquickjs::function::{Flat, FromParams};
use rquickjs::{Ctx, Exception, Function, IntoJs, Object, Value as Js};
use weir_core::{Error, Result};

use crate::call::Call;
use crate::sandbox::{install, provide};

pub const MODULES: [&str; 5] = ["svr-api/http", "svr-api/db", "svr-api/fs", "svr-api/etl", "svr-api/os"];

/// For editors.
pub const DECLARATIONS: &str = include_str!("../../weir.d.ts");

/// The engine's own error, or one to throw into it.
pub enum Failure {
    Engine(rquickjs::Error),
    Ours(Error),
}

/// The functions that weir's own JavaScript is given.
pub struct Host<'js> {
    pub object: Object<'js>,
    call: Rc<Call>,
}

/// Provides the modules, and gives the function that makes a data source of a connection's name.
pub fn furnish<'js>(host: &Host<'js>) -> rquickjs::Result<Js<'js>> {
    let ctx = host.object.ctx();
    [http::furnish, db::furnish, fs::furnish, etl::furnish, os::furnish]
        .iter()
        .try_for_each(|furnish| furnish(host))?;
    let made: Object = install(ctx, "api", include_str!("api.js"), host.object.clone())?.get()?;
    made.set("svr-api/etl", install(ctx, "etl", include_str!("etl.js"), host.object.clone())?)?;
    MODULES.iter().try_for_each(|name| provide(ctx, name, made.get(*name)?))?;
    made.get("dataSource")
}

impl<'js> Host<'js> {
    pub fn new(ctx: &Ctx<'js>, call: &Rc<Call>) -> rquickjs::Result<Self> {
        Ok(Self { object: Object::new(ctx.clone())?, call: call.clone() })
    }

    pub fn add<A: FromParams<'js> + 'js, R: IntoJs<'js> + 'js>(
        &self,
        name: &str,
        work: impl Fn(&Call, &Ctx<'js>, A) -> Result<R, Failure> + 'js,
    ) -> rquickjs::Result<()> {
        let call = self.call.clone();
        let function =
            move |ctx: Ctx<'js>, Flat(arguments): Flat<A>| work(&call, &ctx, arguments).map_err(|it| it.thrown(&ctx));
        self.object.set(name, Function::new(self.object.ctx().clone(), function)?)
    }
}

impl Call {
    /// From here on it is kept out of messages.
    pub fn secret(&self, name: &str) -> Result<String> {
        let missing = || {
            let upper = name.to_uppercase();
            Error::fail(format!(
                "there is no secret `{name}`; run `weir secret set {name} -`, or set WEIR_SECRET_{upper}"
            ))
        };
        let secret = self.wait(self.shared().services.secret(name))?.ok_or_else(missing)?;
        self.shared().plan.redactor.learn(secret.expose());
        Ok(secret.expose().into())
    }
}

impl Failure {
    pub fn thrown(self, ctx: &Ctx<'_>) -> rquickjs::Error {
        match self {
            Self::Engine(error) => error,
            Self::Ours(error) => {
                Exception::from_message(ctx.clone(), &error.message).map_or_else(|it| it, Exception::throw)
            }
        }
    }
}

impl From<rquickjs::Error> for Failure {
    fn from(error: rquickjs::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}
