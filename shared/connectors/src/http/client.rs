//! Gets one reply: with retries, through redirects, within the limits, and with credentials kept to their origin.

use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use url::Url;
use weir_core::error::root_cause;
use weir_core::limits::{MB, REDIRECTS, REPLY_BYTES};
use weir_core::plan::{Body, Http, Retry};
use weir_core::redact::Redactor;
use weir_core::{Class, Error, Result};

use super::reply::Reply;
use crate::Backoff;

#[derive(Clone)]
pub struct Request {
    pub method: &'static str,
    pub url: Url,
    pub body: Option<Body>,
    /// The `Idempotency-Key` of a request that delivers something.
    pub key: Option<String>,
}

impl Request {
    /// Without the query or a password, where keys are often put.
    pub fn label(&self) -> String {
        format!("{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }

    /// As browsers do: only 307 and 308 repeat a POST.
    fn redirected(&self, status: StatusCode, url: Url) -> Self {
        let is_repeated = matches!(status.as_u16(), 307 | 308) || (status.as_u16() != 303 && self.method != "POST");
        if is_repeated { Self { url, ..self.clone() } } else { Self { method: "GET", url, body: None, key: None } }
    }
}

pub struct Client {
    client: reqwest::Client,
    /// The pipeline's own URL. `headers` and any login in it go to its origin only.
    home: Url,
    headers: HeaderMap,
    timeout: Duration,
    retry: Retry,
    redactor: Redactor,
}

impl Client {
    pub fn new(http: &Http, redactor: &Redactor) -> Result<Self> {
        let mut headers = HeaderMap::new();
        let value = |text: &str| HeaderValue::from_bytes(text.as_bytes()).map_err(Error::fail);
        for (name, text) in &http.headers {
            headers.append(HeaderName::try_from(name).map_err(Error::fail)?, value(text.expose())?);
        }
        if let Some(token) = &http.bearer {
            headers.insert(header::AUTHORIZATION, value(&format!("Bearer {}", token.expose()))?);
        }
        let client = reqwest::Client::builder()
            .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")))
            .default_headers([(header::ACCEPT, HeaderValue::from_static("application/json"))].into_iter().collect())
            // reqwest's own redirects would carry a header such as X-Api-Key to another host.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| Error::fail(format!("cannot set up HTTP: {}", root_cause(&error))))?;
        Ok(Self {
            client,
            home: http.url.clone(),
            headers,
            timeout: http.timeout,
            retry: http.retry,
            redactor: redactor.clone(),
        })
    }

    /// A successful reply. Errors start with `place`.
    pub async fn fetch(&self, request: &Request, place: &str, is_first: bool) -> Result<Reply> {
        let mut backoff = Backoff::new(self.retry);
        loop {
            let (error, asked) = match tokio::time::timeout(self.timeout, self.follow(request.clone())).await {
                Ok(Ok(reply)) if reply.status.is_success() => return Ok(reply),
                // The server has taken the body, and says where the result is.
                Ok(Ok(reply)) if reply.status == StatusCode::SEE_OTHER && request.key.is_some() => return Ok(reply),
                // The token has expired on the way. Asking again is no use, but with a new one the run can go on.
                Ok(Ok(reply)) if reply.status == StatusCode::UNAUTHORIZED && !is_first => {
                    return Err(Error::retry(self.refusal(request, &reply)).at(place));
                }
                Ok(Ok(reply)) => (self.refusal(request, &reply), asked_pause(&reply.headers, SystemTime::now())),
                Ok(Err(error)) => (error, None),
                Err(_) => {
                    (Error::retry(format!("no whole reply came within the `timeout` of {:?}", self.timeout)), None)
                }
            };
            backoff.after(self.redactor.redact_error(error).at(place), asked).await?;
        }
    }

    async fn follow(&self, mut request: Request) -> Result<Reply> {
        for _ in 0..=REDIRECTS {
            let response = self.send(&request).await?;
            let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else { return read(response, request.url).await };
            let url = request.url.join(&String::from_utf8_lossy(location.as_bytes()));
            let url = url.map_err(|error| Error::fail(format!("the redirect leads to no URL: {error}")))?;
            let next = request.redirected(response.status(), url);
            // A GET in its place might succeed, with nothing delivered.
            if next.key != request.key {
                return read(response, request.url).await;
            }
            request = next;
        }
        Err(Error::fail(format!("the server redirected more than {REDIRECTS} times")))
    }

    async fn send(&self, request: &Request) -> Result<Response> {
        let (mut url, is_home) = (request.url.clone(), request.url.origin() == self.home.origin());
        if is_home && url.username().is_empty() {
            let _ = (url.set_username(self.home.username()), url.set_password(self.home.password()));
        }
        let builder = self.client.request(Method::from_bytes(request.method.as_bytes()).map_err(Error::fail)?, url);
        let builder = match &request.body {
            None => builder,
            Some(Body::Json(json)) => builder.header(header::CONTENT_TYPE, "application/json").body(json.to_string()),
            Some(Body::Form(pairs)) => builder
                .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()),
        };
        let builder = request.key.iter().fold(builder, |builder, key| builder.header("idempotency-key", key));
        builder.headers(if is_home { self.headers.clone() } else { HeaderMap::new() }).send().await.map_err(no_reply)
    }

    fn refusal(&self, request: &Request, reply: &Reply) -> Error {
        let is_rate_limit = reply.headers.contains_key(header::RETRY_AFTER) || is_used_up(&reply.headers);
        let class = match reply.status.as_u16() {
            408 | 429 | 500 | 502 | 503 | 504 => Class::Retry,
            403 if is_rate_limit => Class::Retry,
            400 | 404 | 409 | 413 | 422 if request.key.is_some() => Class::Reject,
            _ => Class::Fail,
        };
        Error::new(class, format!("the server answered {}", reply.summary(&self.redactor)))
    }
}

async fn read(mut response: Response, url: Url) -> Result<Reply> {
    let too_large = || Error::fail(format!("the reply is larger than {} MB; ask for smaller pages", REPLY_BYTES / MB));
    let announced = response.content_length().unwrap_or(0) as usize;
    if announced > REPLY_BYTES {
        return Err(too_large());
    }
    let mut body = Vec::with_capacity(announced);
    let cut_off = |error| Error::retry(format!("the reply was cut off: {}", root_cause(&error)));
    while let Some(piece) = response.chunk().await.map_err(cut_off)? {
        if body.len() + piece.len() > REPLY_BYTES {
            return Err(too_large());
        }
        body.extend_from_slice(&piece);
    }
    Ok(Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), url, body })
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

fn is_used_up(headers: &HeaderMap) -> bool {
    headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0")
}

/// `Retry-After` is seconds or a date. `x-ratelimit-reset` is a Unix time at some services and seconds at others.
fn asked_pause(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |then: SystemTime| then.duration_since(now).unwrap_or_default();
    if let Some(after) = text("retry-after") {
        return seconds(after).or_else(|| httpdate::parse_http_date(after).ok().map(until));
    }
    // Some services send the reset time with every reply, also while requests are left.
    let has_requests_left = text("x-ratelimit-remaining").is_some() && !is_used_up(headers);
    let reset = seconds(text("x-ratelimit-reset").filter(|_| !has_requests_left)?)?;
    match reset.as_secs() {
        ..1_000_000_000 => Some(reset),
        1_000_000_000..1_000_000_000_000 => Some(until(SystemTime::UNIX_EPOCH + reset)),
        _ => Some(until(SystemTime::UNIX_EPOCH + reset / 1000)),
    }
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
    }
}
