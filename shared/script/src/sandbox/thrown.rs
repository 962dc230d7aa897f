//! Why a script stopped, in words for its author.

use rquickjs::convert::List;
use rquickjs::{Ctx, Error, Function, Object, Result, Value};
use weir_core::limits::MB;
use weir_core::program::Place;

use super::{Limits, Sandbox, Stop, hidden};

#[derive(Clone, Debug)]
pub struct Thrown {
    pub message: String,
    pub place: Option<Place>,
}

/// One of those that `globals.js` returns.
fn helper<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    hidden(ctx).get::<_, Object>("errors")?.get(name)
}

pub fn track<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    // This fails only when memory or time is used up, which the script meets next.
    let _ = helper(&ctx, "track").and_then(|track| track.call::<_, ()>((promise, reason, is_handled)));
}

/// Runs what is left of `async` functions. One that failed with nobody waiting for it may have lost rows.
pub fn settle(ctx: &Ctx<'_>) -> Result<()> {
    ctx.drain_jobs().map_err(|error| error.into_value(ctx).map_or_else(|error| error, |value| ctx.throw(value)))?;
    helper(ctx, "throwUnhandled")?.call(())
}

impl Limits {
    pub fn late(&self) -> String {
        format!("the script ran for longer than its `timeout` of {:?}", self.timeout)
    }
}

impl Sandbox {
    /// A script that has met a limit has failed, even if it went on to its end.
    pub(super) fn judge<T>(&self, ctx: &Ctx<'_>, done: Result<T>) -> std::result::Result<T, Thrown> {
        let stop = self.clock.stopped();
        let (message, stack) = match done {
            Ok(done) if stop.is_none() => return Ok(done),
            Ok(_) => ("the script was stopped".into(), String::new()),
            Err(Error::Exception) => describe(ctx, ctx.catch()).unwrap_or_default(),
            Err(Error::WouldBlock) => ("the script waits for a promise that nothing will settle".into(), String::new()),
            Err(Error::Allocation) => Default::default(),
            Err(other) => (other.to_string(), String::new()),
        };
        let message = match (stop, &*message) {
            (Some(Stop::Late), _) => self.limits.late(),
            (Some(Stop::OutOfMemory), _) | (_, "" | "InternalError: out of memory") => {
                format!("the script needs more `memory` than its {} MB", self.limits.memory / MB)
            }
            (_, "RangeError: Maximum call stack size exceeded") => {
                "the script's calls are nested too deeply for its stack".into()
            }
            (_, "InternalError: string too long") => "the script made a string too long for any `memory`".into(),
            _ => message,
        };
        Err(Thrown { message, place: self.program.locate(&stack) })
    }
}

/// The message and the stack. With no memory left for an error, QuickJS throws `null`, which has neither.
fn describe<'js>(ctx: &Ctx<'js>, thrown: Value<'js>) -> Result<(String, String)> {
    // An error is read without running any code, since time and memory may be used up.
    if let Some(error) = thrown.as_exception() {
        let name = error.get::<_, String>("name").ok().filter(|name| name != "Error");
        let words: Vec<_> = name.into_iter().chain(error.message().filter(|it| !it.is_empty())).collect();
        let message = if words.is_empty() { "Error".into() } else { words.join(": ") };
        return Ok((message, error.stack().unwrap_or_default()));
    }
    helper(ctx, "describe")?.call((thrown,)).map(|List(described)| described)
}
