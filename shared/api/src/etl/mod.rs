//! The protocol of the `etl` command, which `docs/etl.md` describes. Its tasks are stored pipelines.

mod envelope;
mod events;
mod functions;
mod listeners;
mod naming;
mod runs;
mod sources;
mod tasks;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{from_fn, map_request_with_state, map_response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use envelope::Data;
use listeners::Listeners;
use percent_encoding::percent_decode_str;
use weir_engine::Platform;

use crate::access::{Admin, Reader, authenticate};
use crate::{App, Problem, body};

/// Answers everything under `/etl`. A token is part of each path, so the host must not log those.
pub fn etl(platform: Arc<dyn Platform>) -> Router {
    let app = App(platform);
    let routes = Router::new()
        .route("/tasks", get(tasks::list))
        .route("/task", post(tasks::create))
        .route("/task/{id}", get(tasks::show).put(tasks::update).delete(tasks::delete))
        .route("/task/{id}/run", post(tasks::run))
        .route("/task/{id}/stop", post(tasks::stop))
        .route("/task/{id}/events", get(events::listen))
        .route("/datasources", get(sources::list))
        .route("/datasource/{name}", get(sources::ping))
        .route("/datasource/{name}/schemas", get(sources::schemas))
        .route("/datasource/{name}/schema/{schema}/tables", get(sources::tables))
        .route("/datasource/{name}/schema/{schema}/table/{table}/columns", get(sources::columns))
        .route("/functions", get(functions::list))
        .route("/taskgroups", get(async |_: Reader| Data([(); 0])))
        .route("/taskgroup", post(async |_: Admin| Problem::invalid("task groups have no effect, so weir keeps none")))
        .fallback(async || Problem::not_found("weir answers no such request of `etl`; docs/etl.md lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the route does not take this method")
        })
        .layer(Extension(Listeners::default()))
        .with_state(app.clone());
    // A router's own layers come after its routing, and `admit` must come before.
    let admitted = Router::new()
        .fallback_service(routes)
        .layer(map_request_with_state(app, admit))
        .layer(from_fn(body::read_whole))
        .layer(DefaultBodyLimit::disable())
        .layer(map_response(envelope::wrap_failure));
    Router::new().nest_service("/etl", admitted)
}

/// Exchanges the token in the path for its grant, so that no route has it to echo.
async fn admit(State(app): State<App>, mut request: Request) -> Result<Request, Problem> {
    let target = request.uri().path_and_query().map_or("", |it| it.as_str()).trim_start_matches('/');
    let (token, rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
    if token.is_empty() {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "this needs a token: TASK_API=http://HOST:PORT/etl/TOKEN"));
    }
    let grant = authenticate(&app, Some(percent_decode_str(token).decode_utf8_lossy().into())).await?;
    // `etl` doubles the slash if TASK_API ends in one.
    *request.uri_mut() = format!("/{}", rest.trim_start_matches('/')).parse().map_err(Problem::malformed)?;
    request.extensions_mut().insert(grant);
    Ok(request)
}
