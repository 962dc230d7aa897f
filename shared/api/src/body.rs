//! Reads each request's body before its route sees it.

use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::TryStreamExt;
use weir_core::limits::{MB, REQUEST_BYTES};

use crate::Problem;

const TIME_TO_SEND: Duration = Duration::from_secs(120);

/// Many clients read no answer until they have sent all, and would see a broken connection in place of the refusal.
const DRAINED_BYTES: usize = 16 * REQUEST_BYTES;

pub async fn read_whole(request: Request, next: Next) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within two minutes");
    let body = tokio::time::timeout(TIME_TO_SEND, read(body)).await.map_err(late)??;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

async fn read(body: Body) -> Result<Vec<u8>, Problem> {
    let (mut chunks, mut kept, mut size) = (body.into_data_stream(), Vec::new(), 0);
    while size <= DRAINED_BYTES
        && let Some(chunk) = chunks.try_next().await.map_err(|_| Problem::malformed("the body broke off"))?
    {
        size += chunk.len();
        if size <= REQUEST_BYTES {
            kept.extend_from_slice(&chunk);
        }
    }
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MB", REQUEST_BYTES / MB));
    if size <= REQUEST_BYTES { Ok(kept) } else { Err(too_large()) }
}
