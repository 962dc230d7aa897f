//! The server at `WEIR_URL`. Messages give only its origin, since a path may hold a token too.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode};
use url::Url;
use weir_api::Problem;
use weir_core::Error;
use weir_core::error::root_cause;
use weir_core::limits::{MB, REQUEST_BYTES};
use weir_core::redact::Secret;

use crate::exit::Exit;

const TIME_TO_CONNECT: Duration = Duration::from_secs(10);

/// No request waits for a run, but a check may wait for several databases.
const TIME_TO_ANSWER: Duration = Duration::from_secs(300);

/// A page ends at about `REQUEST_BYTES`, unless its one item is larger.
const REPLY_BYTES: usize = 64 * REQUEST_BYTES;

pub struct Remote {
    http: reqwest::Client,
    url: Url,
    token: Secret,
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn is_named() -> bool {
    variable("WEIR_URL").is_some()
}

impl Remote {
    pub fn from_env() -> Result<Option<Self>, Exit> {
        let Some(url) = variable("WEIR_URL") else { return Ok(None) };
        let wrong = |why: &str| Exit::Wrong(why.into());
        let url = Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| wrong("WEIR_URL must be an address like http://127.0.0.1:8640"))?;
        if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
            return Err(wrong("WEIR_URL cannot have a user, a password, `?` or `#`; the token goes in WEIR_TOKEN"));
        }
        let token = variable("WEIR_TOKEN").ok_or_else(|| {
            wrong("WEIR_URL is set, but WEIR_TOKEN is not; set it to a token of that server, or unset WEIR_URL")
        })?;
        if token.contains(char::is_control) {
            return Err(wrong("WEIR_TOKEN has a line break or another control character in it"));
        }
        let http = reqwest::Client::builder()
            .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(TIME_TO_CONNECT)
            .timeout(TIME_TO_ANSWER)
            .build()
            .map_err(|error| Error::fail(format!("cannot set up HTTP: {}", root_cause(&error))))?;
        Ok(Some(Self { http, url, token: Secret::new(token) }))
    }

    pub async fn send(&self, method: Method, target: &str, body: String) -> Result<(StatusCode, Vec<u8>), Error> {
        let address = self.url.as_str().trim_end_matches('/').to_owned() + target;
        let request = self.http.request(method, address).bearer_auth(self.token.expose());
        let request = request.header(CONTENT_TYPE, "application/json").body(body);
        let (mut response, mut reply) = (request.send().await.map_err(|error| self.unreachable(error))?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            reply.extend_from_slice(&chunk);
            if reply.len() > REPLY_BYTES {
                return Err(Error::fail(format!("{} sent more than {} MB", self.shown(), REPLY_BYTES / MB)));
            }
        }
        Ok((response.status(), reply))
    }

    fn shown(&self) -> String {
        format!("{} (WEIR_URL)", self.url.origin().ascii_serialization())
    }

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let what = if error.is_connect() { "cannot connect to" } else { "no answer came from" };
        Error::retry(format!("{what} {}: {}", self.shown(), root_cause(&error.without_url())))
    }

    /// Its body is not shown: whatever sent it may have copied the request's headers into it.
    pub fn strange_reply(&self, status: StatusCode) -> Error {
        let answered = format!("{} answered {status}", self.shown());
        match status.as_u16() {
            300..400 => Error::fail(format!("{answered}; the token follows no redirect, so give the final address")),
            429 | 502..=504 => Error::retry(format!("{answered}; try again")),
            _ => Error::fail(format!("{answered}, but not as weir does; is that the address of a weir server?")),
        }
    }

    pub fn explained(&self, problem: Problem) -> Problem {
        // A shorter one would be found in ordinary words.
        let token = Some(self.token.expose()).filter(|token| token.len() >= 8);
        let detail = token.into_iter().fold(problem.detail, |detail, token| detail.replace(token, "***"));
        match problem.status {
            401 => Problem { detail: format!("{} refused WEIR_TOKEN: {detail}", self.shown()), ..problem },
            _ => Problem { detail, ..problem },
        }
    }
}
