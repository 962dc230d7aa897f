//! The parts of a request, each with a problem document for when it is wrong.

use std::borrow::Cow;
use std::error::Error;

use axum::extract::{self, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use encoding_rs::UTF_8;
use serde::de::DeserializeOwned;
use weir_core::json;
use weir_core::redact::mask_credentials;
use weir_core::wording::excerpt;

use crate::Problem;

pub struct Path<T>(pub T);

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|_| Problem::not_found("there is nothing at this address"))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = extract::Query::try_from_uri(&parts.uri)
            .map_err(|error| Problem::malformed(format!("the query: {}", error.source().unwrap_or(&error))));
        query.map(|query| Self(query.0))
    }
}

/// UTF-8, or what its byte-order mark says.
pub fn text<'a>(bytes: &'a [u8], what: &str) -> Result<Cow<'a, str>, Problem> {
    match UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Problem::malformed(format!("{what} is not UTF-8 text"))),
    }
}

/// Whatever the content type says. No body is an empty object.
pub fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let text = text(body, "the body")?;
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let text = json::validate(text).map_err(|error| Problem::malformed(format!("the body is not JSON: {error}")))?;
    // serde would take a list for a struct.
    if !text.starts_with('{') {
        return Err(Problem::invalid("the body must be a JSON object"));
    }
    let unfit = |error: serde_json::Error| mask_credentials(&excerpt(&error.to_string(), 500));
    serde_json::from_str(text).map_err(|error| Problem::invalid(format!("the body: {}", unfit(error))))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<Cow<'a, str>> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
}

/// Of any bytes, two that differ stay different.
pub fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    headers.get("idempotency-key").filter(|key| !key.is_empty()).map(hex::encode)
}
