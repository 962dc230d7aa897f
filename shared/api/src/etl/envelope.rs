//! The two shapes of an answer.

use axum::Json;
use axum::body::to_bytes;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;

use crate::Problem;

pub struct Data<T>(pub T);

pub type Answer<T> = Result<Data<T>, Problem>;

impl<T: Serialize> IntoResponse for Data<T> {
    fn into_response(self) -> Response {
        Json(json!({"Data": self.0})).into_response()
    }
}

/// Gives a failure the protocol's shape, wherever it arose. With `DEBUG` set, `etl` crashes without a `Stack`.
pub async fn wrap_failure(response: Response) -> Response {
    if !response.status().is_client_error() && !response.status().is_server_error() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.unwrap_or_default();
    let detail = serde_json::from_slice::<Problem>(&body).map_or_else(|_| parts.status.to_string(), |it| it.detail);
    for header in [CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE] {
        parts.headers.remove(header);
    }
    (parts, Data(json!({"Main": detail.lines().collect::<Vec<_>>(), "Stack": []}))).into_response()
}
