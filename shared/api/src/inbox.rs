//! Webhooks, and what waits for a run.

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_core::json;
use weir_engine::Waiting;

use crate::access::{Admin, Reader, Runner, Sender};
use crate::input::{self, Path};
use crate::page::{Page, Paging};
use crate::problem::Reply;
use crate::{Problem, Routes};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(post_event))
        .routes(routes!(list_inbox))
        .routes(routes!(retry_entry))
        .routes(routes!(discard_entry))
}

#[derive(Serialize, ToSchema)]
struct Accepted {
    /// Of its entry in the inbox.
    name: String,
}

/// Takes an event: a webhook
///
/// The body is the `event` source's input. Events wait their turn, and each is kept until a run of it succeeds. 409
/// if the pipeline is disabled.
#[utoipa::path(
    post, path = "/pipelines/{pipeline}/events", request_body(content = Value, example = json!({"rows": [{"n": 1}]})),
    params(("Idempotency-Key" = Option<String>, Header, description = "A second event with the same key is dropped, for 8 days")),
    security(("bearer" = []), ("query" = [])),
    responses((status = 202, description = "It is stored", body = Accepted)),
)]
async fn post_event(
    Sender(scope): Sender,
    Path(pipeline): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, Json<Accepted>), Problem> {
    let stored = scope.pipeline(&pipeline).await?;
    let body = if stored.takes_event { input::text(&body, "the event")? } else { "null".into() };
    json::validate(&body).map_err(|error| Problem::malformed(format!("the event is not JSON: {error}")))?;
    let name = scope.service().post_event(&stored, &body, input::idempotency_key(&headers).as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { name })))
}

/// Lists the starts and events that wait for a run, in the order of their turns
#[utoipa::path(get, path = "/pipelines/{pipeline}/inbox", params(Paging), responses((status = 200, description = "A page", body = Page<Waiting>)))]
async fn list_inbox(Reader(scope): Reader, Path(pipeline): Path<String>, paging: Paging) -> Reply<Page<Waiting>> {
    let stored = scope.pipeline(&pipeline).await?;
    let entries = scope.service().inbox(&stored, paging.after_name()?, paging.wanted()).await?;
    Ok(paging.page(entries.into_iter().map(|entry| (entry.cursor.clone(), entry))))
}

/// Tries an event that has failed or is held again, at once
#[utoipa::path(post, path = "/pipelines/{pipeline}/inbox/{name}/retry", responses((status = 200, description = "It is in line", body = Waiting)))]
async fn retry_entry(Runner(scope): Runner, Path((pipeline, name)): Path<(String, String)>) -> Reply<Waiting> {
    Ok(Json(scope.service().retry(&scope.pipeline(&pipeline).await?, &name).await?))
}

/// Drops an event or a start for good
///
/// 409 while its run is under way. For admins.
#[utoipa::path(delete, path = "/pipelines/{pipeline}/inbox/{name}", responses((status = 200, description = "It is dropped", body = Waiting)))]
async fn discard_entry(Admin(scope): Admin, Path((pipeline, name)): Path<(String, String)>) -> Reply<Waiting> {
    Ok(Json(scope.service().discard(&scope.pipeline(&pipeline).await?, &name).await?))
}
