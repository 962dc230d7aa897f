//! Sends one request and reads its reply, within the limits.

use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response};
use tokio::sync::Semaphore;
use weir_core::error::root_cause;
use weir_core::limits::{MB, REPLY_BYTES};
use weir_core::{Error, Result};

use super::reply::Reply;
use super::request::Request;

const LARGE_REPLY: usize = 16 * MB;

/// Its copies share their connections.
#[derive(Clone)]
pub struct Wire(reqwest::Client);

impl Wire {
    pub fn new() -> Result<Self> {
        let client = reqwest::Client::builder()
            .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")))
            .default_headers([(header::ACCEPT, HeaderValue::from_static("application/json"))].into_iter().collect())
            // reqwest's own redirects would carry a header such as X-Api-Key to another host.
            .redirect(reqwest::redirect::Policy::none());
        client.build().map(Self).map_err(|error| Error::fail(format!("cannot set up HTTP: {}", root_cause(&error))))
    }

    /// A reply waits for a permit of `large_replies` before it grows large.
    pub async fn send(&self, request: Request, key: Option<&str>, large_replies: &Semaphore) -> Result<Reply> {
        let mut headers = HeaderMap::new();
        for (name, text) in &request.headers {
            let value = HeaderValue::from_bytes(text.as_bytes()).map_err(Error::fail)?;
            headers.append(HeaderName::try_from(name).map_err(Error::fail)?, value);
        }
        let mut builder =
            self.0.request(Method::from_bytes(request.method.as_bytes()).map_err(Error::fail)?, request.url.clone());
        match (request.body, request.method) {
            (Some((content_type, text)), _) => builder = builder.header(header::CONTENT_TYPE, content_type).body(text),
            // Some servers answer 411 without it.
            (None, "POST" | "PUT" | "PATCH") => builder = builder.header(header::CONTENT_LENGTH, 0),
            (None, _) => {}
        }
        let builder = key.iter().fold(builder, |builder, key| builder.header("idempotency-key", *key));
        let mut response = builder.headers(headers).send().await.map_err(no_reply)?;
        let (body, headers) = (read(&mut response, large_replies).await?, std::mem::take(response.headers_mut()));
        Ok(Reply {
            status: response.status(),
            headers,
            url: request.url,
            home: request.home,
            body: body.into(),
            place: String::new(),
            is_skipped: false,
        })
    }
}

async fn read(response: &mut Response, large_replies: &Semaphore) -> Result<Vec<u8>> {
    let too_large = || Error::fail(format!("the reply is larger than {} MB; ask for smaller pages", REPLY_BYTES / MB));
    let announced = response.content_length().unwrap_or(0) as usize;
    if announced > REPLY_BYTES {
        return Err(too_large());
    }
    let (mut body, mut permit) = (Vec::with_capacity(announced.min(LARGE_REPLY)), None);
    let cut_off = |error| Error::retry(format!("the reply was cut off: {}", root_cause(&error)));
    while let Some(piece) = response.chunk().await.map_err(cut_off)? {
        match body.len() + piece.len() {
            size if size > REPLY_BYTES => return Err(too_large()),
            size if size > LARGE_REPLY && permit.is_none() => permit = large_replies.acquire().await.ok(),
            _ => {}
        }
        body.extend_from_slice(&piece);
    }
    Ok(body)
}

fn no_reply(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = root_cause(&error);
    match error.is_connect() {
        // A certificate does not mend itself between attempts.
        true if cause.contains("certificate") => Error::fail(format!("cannot connect: {cause}")),
        true => Error::retry(format!("cannot connect: {cause}")),
        false if error.is_builder() => Error::fail(cause),
        false => Error::retry(format!("no reply: {cause}")),
    }
}

pub fn is_used_up(headers: &HeaderMap) -> bool {
    headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0")
}

/// `Retry-After` is seconds or a date. `x-ratelimit-reset` is a Unix time at some services and seconds at others.
/// A time that has passed, as it has if our clock is ahead, asks for nothing: all attempts would be spent at once.
pub fn asked_pause(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |then: SystemTime| then.duration_since(now).unwrap_or_default();
    let after =
        text("retry-after").and_then(|it| seconds(it).or_else(|| httpdate::parse_http_date(it).ok().map(until)));
    // Some services send the reset time with every reply, also while requests are left.
    let has_requests_left = text("x-ratelimit-remaining").is_some() && !is_used_up(headers);
    let reset = text("x-ratelimit-reset").filter(|_| !has_requests_left).and_then(seconds);
    let reset = reset.map(|reset| match reset.as_secs() {
        ..1_000_000_000 => reset,
        1_000_000_000..1_000_000_000_000 => until(SystemTime::UNIX_EPOCH + reset),
        _ => until(SystemTime::UNIX_EPOCH + reset / 1000),
    });
    after.or(reset).filter(|pause| !pause.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_can_ask_for_a_pause_in_several_ways() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_709_971_500);
        let pause = |headers: &[(&'static str, &'static str)]| {
            let headers =
                headers.iter().map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
            asked_pause(&headers.collect(), now).map(|pause| pause.as_secs())
        };
        assert_eq!(pause(&[("retry-after", "7")]), Some(7));
        assert_eq!(pause(&[("retry-after", "Sat, 09 Mar 2024 08:05:30 GMT")]), Some(30));
        assert_eq!(pause(&[("x-ratelimit-reset", "1709971560")]), Some(60));
        assert_eq!(pause(&[("x-ratelimit-reset", "1709971560000")]), Some(60));
        assert_eq!(pause(&[("x-ratelimit-reset", "12"), ("x-ratelimit-remaining", "0")]), Some(12));
        assert_eq!(pause(&[("x-ratelimit-reset", "12"), ("x-ratelimit-remaining", "4")]), None);
        assert_eq!(pause(&[("retry-after", "-1")]), None);
        assert_eq!(pause(&[("retry-after", "soon"), ("x-ratelimit-reset", "12")]), Some(12));
        assert_eq!(pause(&[("x-ratelimit-reset", "1709971499")]), None);
    }
}
