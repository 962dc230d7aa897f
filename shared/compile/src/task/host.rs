//! What `expr_builder.js` asks of weir.

use std::collections::BTreeSet;
use std::sync::Arc;

use rquickjs::{Ctx, Exception, Function, Object, Result};
use weir_core::expr::may_read_variable;
use weir_core::mistake::Span;
use weir_core::program::Linked;

pub fn new<'js>(ctx: &Ctx<'js>, linked: &Arc<Linked>, allowed_env: Option<BTreeSet<String>>) -> Result<Object<'js>> {
    let (host, linked) = (Object::new(ctx.clone())?, linked.clone());
    host.set("locate", Function::new(ctx.clone(), move |stack: String| locate(&linked, &stack))?)?;
    let variable = move |ctx: Ctx<'_>, name: String| variable(&ctx, &name, allowed_env.as_ref());
    host.set("variable", Function::new(ctx.clone(), variable)?)?;
    Ok(host)
}

/// As JSON: the innermost of the task's calls in `stack`, and the next one that is on another line.
fn locate(linked: &Linked, stack: &str) -> String {
    let mut places = stack.lines().filter_map(|frame| linked.program.locate(frame)).map(|it| (it.module, it.offset));
    let call = places.next();
    let from = call.and_then(|(module, call)| {
        let between = |at: usize| &linked.sources[module].1[at.min(call)..at.max(call)];
        places.find(|(other, at)| *other != module || between(*at).contains('\n'))
    });
    let written = |(module, offset): (usize, usize)| {
        let (path, text) = &linked.sources[module];
        let span = word(text, offset);
        serde_json::json!([if module == 0 { "" } else { path }, span.start, span.end])
    };
    serde_json::Value::from_iter(call.into_iter().chain(from).map(written)).to_string()
}

/// The name at `offset`.
pub fn word(text: &str, offset: usize) -> Span {
    let rest = &text[offset..];
    offset..offset + rest.find(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).unwrap_or(rest.len())
}

/// A task may read the variables that a pipeline file may.
fn variable(ctx: &Ctx<'_>, name: &str, allowed: Option<&BTreeSet<String>>) -> Result<Option<String>> {
    may_read_variable("task", name, allowed).map_err(|message| Exception::throw_message(ctx, &message))?;
    Ok(std::env::var(name).ok())
}
